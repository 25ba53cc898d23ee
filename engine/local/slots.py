"""The tokens that each slot of a context holds, and the cells of the cache that they take together.

A token's cell depends on the tokens before it and on nothing else, so any prefix that one slot holds can serve another.
"""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from jostle.engine.local.llama import Context, Logits, Row


class Prefix(NamedTuple):
    length: int
    slot: int


class Chunk(NamedTuple):
    """Tokens to append to a slot."""

    slot: int
    tokens: Sequence[int]
    wants_logits: bool
    """Whether logits are wanted after its last token."""


def common(a: Sequence[int], b: Sequence[int]) -> int:
    """Returns the length of the prefix that `a` and `b` share."""
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


class Slots:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.tokens: list[list[int]] = [[] for _ in range(context.slots)]
        # llama.cpp does not say how full its cache is. So cells are numbered here, and their holders are counted.
        self._cells: list[list[int]] = [[] for _ in range(context.slots)]
        self._holders: Counter[int] = Counter()
        self._serials = itertools.count()

    @property
    def cells_in_use(self) -> int:
        return len(self._holders)

    def longest_prefix(self, tokens: Sequence[int]) -> Prefix:
        intact = [slot for slot, held in enumerate(self.tokens) if held and self.context.has_start(slot)]
        prefixes = (Prefix(common(self.tokens[slot], tokens), slot) for slot in intact)
        return max(prefixes, default=Prefix(0, 0))

    def start(self, slot: int, prefix: Prefix) -> None:
        """Makes the slot hold just the prefix."""
        if prefix.slot == slot:
            self.keep(slot, prefix.length)
            return
        self.keep(slot, 0)
        if prefix.length:
            self.context.share(prefix.slot, slot, prefix.length)
            self.tokens[slot] = self.tokens[prefix.slot][: prefix.length]
            self._cells[slot] = self._cells[prefix.slot][: prefix.length]
            self._holders.update(self._cells[slot])

    def keep(self, slot: int, length: int) -> None:
        """Forgets all but the slot's first `length` tokens."""
        if length >= len(self.tokens[slot]):
            return
        for cell in self._cells[slot][length:]:
            self._holders[cell] -= 1
            if not self._holders[cell]:
                del self._holders[cell]
        del self.tokens[slot][length:], self._cells[slot][length:]
        if self._holders:
            self.context.keep(slot, length)
        else:
            self.context.clear()

    def feed(self, chunks: Sequence[Chunk]) -> Logits:
        """Makes one call to llama.cpp, and returns logits for each chunk that wants them."""
        rows: list[Row] = []
        for slot, tokens, wants_logits in chunks:
            rows += [Row(token, position, slot) for position, token in enumerate(tokens, len(self.tokens[slot]))]
            rows[-1] = rows[-1]._replace(wants_logits=wants_logits)
            cells = list(itertools.islice(self._serials, len(tokens)))
            self.tokens[slot] += tokens
            self._cells[slot] += cells
            self._holders.update(cells)
        return self.context.feed(rows)
