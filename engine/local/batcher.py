"""Continuous batching. Each step is one call, with a row for every reply under way and prompt rows to fill it up."""

import time
from collections import deque
from collections.abc import Callable

from jostle.engine.backend import Activity
from jostle.engine.local.llama import MAX_ROWS, Context, Weights
from jostle.engine.local.sequence import Sequence
from jostle.engine.local.slots import Chunk, Prefix, Slots, common

BATCH_CACHE = 3 << 30
"""The most bytes of KV cache that a batch takes. By then a step's time goes on the cache, so width gains little."""
_HEADROOM = 48
"""Cells that are kept free for each reply under way when a new sequence is let in."""
_WORTH_WAITING = 8
"""A sequence waits for a prompt that is still being read, if that spares it this many tokens."""


class Batcher:
    def __init__(
        self,
        weights: Weights,
        ends: Callable[[int], bool],
        *,
        width: int,
        memory: int,
        batched: bool = True,
        entering: Callable[[Sequence], None] = lambda _: None,
    ) -> None:
        """`memory` bounds the KV cache, in bytes. Unless `batched`, each sequence runs alone in an empty cache.

        `ends` says whether a token ends a reply. `entering` is called whenever a sequence is given a slot.
        """
        self._ends = ends
        self._entering = entering
        self._batched = batched
        self.memory_limit = memory // weights.bytes_per_token
        """The longest sequence that there is memory for."""
        width = width if batched else 1
        longest = min(self.memory_limit, weights.trained_length)
        self._batch_cells = min(min(memory, BATCH_CACHE) // weights.bytes_per_token, width * longest)
        self._slots = Slots(Context(weights, width, max(self._batch_cells, longest, MAX_ROWS)))
        self._free = deque(range(width))
        """The slot that has been free for longest is first. Each still holds its last prompt, for others to share."""
        self._running: dict[int, Sequence] = {}
        """The sequence in each busy slot, the oldest first."""
        self.waiting: deque[Sequence] = deque()
        self.activity = Activity()

    @property
    def idle(self) -> bool:
        return not self._running and not self.waiting

    def close(self) -> None:
        self._slots.context.close()

    def step(self) -> list[Sequence]:
        """Runs one batch, and returns the sequences that finished. Raises NotFinite."""
        self._make_room()
        self._admit()
        chunks = self._chunks()
        logits = self._slots.feed(chunks)
        moment = time.monotonic()
        self.activity.rows += sum(len(chunk.tokens) for chunk in chunks)
        self.activity.tokens += len(logits)
        finished = []
        slots_with_logits = [chunk.slot for chunk in chunks if chunk.wants_logits]
        for slot, row in zip(slots_with_logits, logits, strict=True):
            sequence = self._running[slot]
            token = sequence.choose(row)
            sequence.append(token, moment, ends=self._ends(token))
            if sequence.finish_reason:
                self._release(slot, keep=len(sequence.prompt) if self._batched else 0)
                self.activity.finished += 1
                self.activity.finished_tokens += len(sequence.output)
                finished.append(sequence)
        return finished

    def _unread(self, slot: int) -> int:
        """Returns how many tokens of the slot's sequence are not in the cache yet."""
        return len(self._running[slot].tokens) - len(self._slots.tokens[slot])

    def _total_unread(self) -> int:
        return sum(map(self._unread, self._running))

    def _chunks(self) -> list[Chunk]:
        """Chooses the next batch's tokens. Replies go first, so that a long prompt holds none of them up."""
        chunks = []
        room = MAX_ROWS
        for slot in sorted(self._running, key=lambda slot: self._unread(slot) > 1):
            start = len(self._slots.tokens[slot])
            count = min(self._unread(slot), room)
            if count:
                tokens = self._running[slot].tokens[start : start + count]
                chunks.append(Chunk(slot, tokens, wants_logits=count == self._unread(slot)))
                room -= count
        return chunks

    def _release(self, slot: int, keep: int) -> None:
        del self._running[slot]
        self._slots.keep(slot, keep)
        self._free.append(slot)

    def _evict_until_fits(self, count: int, spare: int | None = None) -> bool:
        """Evicts the prompts of free slots, other than `spare`, until the unread tokens and `count` more cells fit.

        Returns whether they fit in the end.
        """
        needed = self._total_unread() + count
        for slot in self._free:
            if self._slots.cells_in_use + needed <= self._batch_cells:
                break
            if slot != spare:
                self._slots.keep(slot, 0)
        return self._slots.cells_in_use + needed <= self._batch_cells

    def _make_room(self) -> None:
        """Preempts the newest sequences when replies outgrow the cache. Recomputed later, they give the same logits."""
        while not self._evict_until_fits(0) and len(self._running) > 1:
            newest = next(reversed(self._running))
            self.waiting.appendleft(self._running[newest])
            self._release(newest, keep=0)

    def _admit(self) -> None:
        for sequence in list(self.waiting):
            if not self._free or self._total_unread() >= MAX_ROWS:
                return
            if self._running and any(each.alone for each in (sequence, *self._running.values())):
                return
            # Its last token is always fed, for its logits.
            prefix = self._slots.longest_prefix(sequence.tokens[:-1])
            if self._pending_prefix_length(sequence) >= prefix.length + _WORTH_WAITING:
                continue
            needed = len(sequence.tokens) - prefix.length + _HEADROOM * (len(self._running) + 1)
            if not self._evict_until_fits(needed, spare=prefix.slot) and self._running:
                return
            self._start(sequence, prefix)

    def _pending_prefix_length(self, sequence: Sequence) -> int:
        """Returns the length of the longest prefix that the sequence shares with a prompt that is still being read."""
        reading = (other for other in self._running.values() if not other.output)
        return max((common(other.prompt, sequence.tokens[:-1]) for other in reading), default=0)

    def _start(self, sequence: Sequence, prefix: Prefix) -> None:
        self._entering(sequence)
        self.waiting.remove(sequence)
        slot = self._free.popleft()
        self._slots.start(slot, prefix)
        self._running[slot] = sequence
        self._evict_until_fits(0)  # the slot that gave the prefix was spared until now
        if not sequence.times:
            sequence.times.append(time.monotonic())
            sequence.reused = prefix.length
            self.activity.started += 1
