"""Keeping one served version behind each model, so that no pair spans two.

Vendors replace a model behind its name, and the local engine may change with a release. A later version is a model
of its own: its identity names the version, so it has its own requests and its own rows in every view.

A cluster's machines may differ, so there other builds of the same engine join the current one. Each problem then keeps
to one of them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from jostle.engine.backend import ModelStopped
from jostle.store.records import digest, now
from jostle.store.store import Store

Choice = Literal["old", "new"]
Event = tuple[str, str]
"""`chosen`, `joined` or `seen`, and a version."""


def history_sql(identity: Mapping[str, object]) -> str:
    return f"SELECT event, served FROM raw_versions WHERE model = '{digest(identity)}' ORDER BY number"


def _engine(served: str | None) -> str:
    """A local reply is served by "ENGINE build DIGEST". For any other this is empty."""
    return (served or "").rpartition(" build ")[0]


@dataclass
class Versions:
    base: Mapping[str, object]
    """The identity under which the first version is stored."""
    events: list[Event]

    @classmethod
    async def load(cls, store: Store, base: Mapping[str, object], choice: Choice | None = None) -> Self:
        """`choice` settles a change that has been seen, and does nothing otherwise."""
        events: Sequence[Event] = await store.read(lambda db: db.execute(history_sql(base)).fetchall())
        versions = cls(base, list(events))
        if choice and versions.newcomer and versions.current:
            versions._record(store, "chosen", versions.newcomer if choice == "new" else versions.current)
            await store.writer.flush()
        return versions

    @property
    def current(self) -> str | None:
        return next((served for event, served in reversed(self.events) if event == "chosen"), None)

    @property
    def newcomer(self) -> str | None:
        """Another version, about which the user has not chosen yet."""
        return self.events[-1][1] if self.events and self.events[-1][0] == "seen" else None

    @property
    def joined(self) -> set[str]:
        """Of any edition. Each problem keeps to one build, so a spare name here lets no pair span two."""
        return {served for event, served in self.events if event == "joined"}

    def identity(self, served: str | None) -> Mapping[str, object]:
        return self.base if not self.events or served == self.events[0][1] else {**self.base, "served": served}

    def observe(self, store: Store, served: str, *, may_join: bool = False) -> bool:
        """Whether a reply from `served` belongs with the model's others. What is learnt joins the next commit."""
        if not self.events:
            self._record(store, "chosen", served)
        elif served not in (self.current, self.newcomer, *self.joined):
            joins = may_join and _engine(served) == _engine(self.current)
            self._record(store, "joined" if joins else "seen", served)
        return served == self.current or served in self.joined

    def objection(self) -> ModelStopped:
        if _engine(self.current) == _engine(self.newcomer):
            remedy = (
                "Add --served new to start over with the new one, beside the old results, "
                "or --served old once the old one is back."
            )
        else:
            remedy = (
                "Another release of jostle began this run, and its arithmetic differs. Add --served new to the command "
                "below to ask everything again; the old results are kept beside the new. Or, to finish the old run, "
                "install the release that began it (CHANGELOG.md names it) and add --served old."
            )
        return ModelStopped(
            f"it was {self.current!r} and is now {self.newcomer!r}, and no pair may span two versions. {remedy}"
        )

    def _record(self, store: Store, event: str, served: str) -> None:
        self.events.append((event, served))
        store.writer.stage({"raw_versions": (digest(self.base), len(self.events), event, served, now())})
