"""Refusing names that differ only in case or spaces, since they would split one thing's results in two."""

from collections.abc import Callable, Iterable

from jostle.store.errors import InputError


def _folded(name: str) -> str:
    return "".join(name.casefold().split())


class Names:
    """The names of one kind of thing, such as models, that have been used so far."""

    def __init__(self, noun: str, known: Iterable[str] = ()) -> None:
        self._noun = noun
        self._known = set(known)
        self._spellings = {_folded(name): name for name in sorted(self._known)}

    def add(self, name: str, error: Callable[[str], InputError] = InputError) -> None:
        if name in self._known:
            return
        other = self._spellings.setdefault(_folded(name), name)
        if other != name:
            raise error(
                f"the {self._noun} {name!r} differs from {other!r} only in case or spaces. Write the two alike if they "
                "are one, and otherwise rename one."
            )
        self._known.add(name)
