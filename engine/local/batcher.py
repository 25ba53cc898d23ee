"""Continuous batching: fill the free slots, decode one token for all, hand back what finished."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from jostle.engine.local.llama import Context, Logits, Weights
from jostle.engine.local.loops import Loops
from jostle.engine.local.slots import SLACK, Slots, independent, padded

_USUAL_PROMPT = 240
"""Tokens of prompt that a slot has room for at first. A longer one makes the slots grow."""


@dataclass
class Sequence:
    key: str
    prompt: list[int]
    max_tokens: int
    temperature: float = 0.0
    alone: bool = False
    """Runs with no other, so that a crash can be laid at its door."""
    stop_loops: bool = False

    output: list[int] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    """When it entered a slot, and then when each token came."""
    reused: int = 0
    finish_reason: str | None = None

    def __post_init__(self) -> None:
        self._random = np.random.Generator(np.random.PCG64(int(self.key, 16)))
        self.loops = Loops() if self.stop_loops else None

    @property
    def length(self) -> int:
        return len(self.prompt) + self.max_tokens

    def choose(self, logits: Logits) -> int:
        """Greedy, or a draw from the whole distribution: no top-k, top-p or penalty."""
        if not self.temperature:
            return int(logits.argmax())
        cumulative = np.exp((logits.astype(np.float64) - logits.max()) / self.temperature).cumsum()
        return int(cumulative.searchsorted(self._random.random() * cumulative[-1], side="right"))


class Batcher:
    def __init__(
        self,
        weights: Weights,
        ends: Callable[[int], bool],
        *,
        width: int,
        threads: int,
        memory: int,
        alive: Callable[[], None] = lambda: None,
        entering: Callable[[Sequence], None] = lambda _: None,
    ) -> None:
        """`memory` bounds the KV cache, in bytes. `alive` is called after each call to llama.cpp."""
        self.shared = independent(weights, threads, alive)
        self._weights, self._ends, self._threads = weights, ends, threads
        self._alive, self._entering = alive, entering
        self._width = width if self.shared else 1
        self._room = memory // weights.bytes_per_token
        self.memory_limit = self._room // (padded(1) if self.shared else 1) // 256 * 256 - SLACK
        """The longest sequence that there is memory for."""
        self.waiting: deque[Sequence] = deque()
        self._running: dict[int, Sequence] = {}
        self._slots: Slots | None = None

    @property
    def idle(self) -> bool:
        return not self._running and not self.waiting

    def step(self) -> list[Sequence]:
        self._refill()
        assert self._slots
        self._close_gaps(self._slots)
        # A prompt's last token is fed here and not with the rest, so that every logit comes from this one call.
        logits = self._slots.advance({slot: (s.output or s.prompt)[-1] for slot, s in self._running.items()})
        self._alive()
        moment = time.monotonic()
        finished = []
        for slot, sequence in list(self._running.items()):
            sequence.output.append(sequence.choose(logits[slot]))
            sequence.times.append(moment)
            if self._ends(sequence.output[-1]):
                sequence.finish_reason = "stop"
            elif len(sequence.output) == sequence.max_tokens:
                sequence.finish_reason = "length"
            elif sequence.loops and sequence.loops.closed_by(sequence.output[-1]):
                sequence.finish_reason = "repeating"
            else:
                continue
            finished.append(self._running.pop(slot))
            self._slots.release(slot)
        return finished

    def _refill(self) -> None:
        while self.waiting:
            sequence = self.waiting[0]
            if self._running and any(s.alone for s in (sequence, *self._running.values())):
                return
            if not self._slots or sequence.length + SLACK > self._slots.context.length:
                if self._running:
                    return
                self._entering(sequence)
                self._slots = self._allocate()
            if len(self._running) == min(self._width, self._slots.context.slots):
                return
            slot = self._lowest_free()
            self._entering(self.waiting.popleft())
            sequence.times.append(time.monotonic())
            sequence.reused = self._slots.load(slot, sequence.prompt[:-1])
            self._running[slot] = sequence

    def _allocate(self) -> Slots:
        """Slots long enough for all that wait, and as many as memory allows."""
        spare = 2 if self._slots else 1.25  # growing empties the batch, so it had better be rare
        wanted = max(s.max_tokens + max(int(spare * len(s.prompt)), _USUAL_PROMPT) for s in self.waiting)
        length = -(-(min(wanted, self.memory_limit) + SLACK) // 256) * 256
        fitting = (n for n in range(padded(self._width), 0, -1) if n == padded(n) and n * length <= self._room)
        count = next(fitting) if self.shared else 1
        self.close()
        return Slots(Context(self._weights, count, length, self._threads), self._alive)

    def _close_gaps(self, slots: Slots) -> None:
        """Every slot below the highest in use costs a row, so a thinning batch is moved down."""
        while padded(max(self._running) + 1) > padded(len(self._running)):
            source, target = max(self._running), self._lowest_free()
            slots.move(source, target)
            self._running[target] = self._running.pop(source)

    def _lowest_free(self) -> int:
        return next(slot for slot in range(self._width) if slot not in self._running)

    def close(self) -> None:
        if self._slots:
            self._slots.context.close()
            self._slots = None
