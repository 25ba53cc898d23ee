"""Feeding a context so that a sequence's logits are the same bits whatever else is in the batch.

llama.cpp picks its kernels by the shape of a call, and they round differently. Quantised matrix products take rows
four at a time and handle a remainder another way, and use yet another kernel below eight rows; attention changes
kernel at 64 tokens of one sequence. So every call here has a multiple of 4 rows, at least 8, and fewer than 64 from
any one sequence, with filler where needed. Each token's cache entry is then a function of the tokens before it alone,
and so any prefix that one slot holds can serve any other.
"""

import platform
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from jostle.engine.local.llama import Context, Logits, Weights

CHUNK, _LAST_CHUNK = 48, 56
"""Prompt tokens to a call. Each call reads all the weights, so a few left over join the one before."""
SLACK = 8
"""Room that filler needs beyond a sequence's end."""
_FILLER = 0
_IS_X86 = platform.machine() == "x86_64"


def padded(rows: int) -> int:
    """x86 kernels take 16 rows at once in less time than 12 rows in fours."""
    fours = max(8, -(-rows // 4) * 4)
    return fours + 4 if _IS_X86 and fours % 16 == 12 else fours


def common(a: Sequence[int], b: Sequence[int]) -> int:
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


class Slots:
    """With a context of one slot nothing is padded or reused: each sequence really is alone."""

    def __init__(self, context: Context, alive: Callable[[], None] = lambda: None) -> None:
        self.context = context
        self._alive = alive
        self._shared = context.slots > 1
        self._prompts: list[list[int]] = [[] for _ in range(context.slots)]
        self._lengths = [0] * context.slots

    def load(self, slot: int, prompt: list[int]) -> int:
        """Makes the slot hold exactly `prompt`. Returns how many of its tokens were computed already."""
        known = [common(held, prompt) for held in self._prompts] if self._shared else [0]
        donor = max(range(len(known)), key=known.__getitem__)
        # A copy moves a whole stream, which takes about as long as computing a token or two.
        if known[donor] > known[slot] + 2:
            self.context.copy(donor, slot)
        else:
            donor = slot
        self.context.keep(slot, known[donor])
        end = known[donor]
        while (start := end) < len(prompt):
            end = len(prompt) if len(prompt) - start <= _LAST_CHUNK and self._shared else start + CHUNK
            tokens = prompt[start:end]
            if self._shared:
                tokens += [_FILLER] * (padded(len(tokens)) - len(tokens))
            self.context.feed([(token, start + i, slot) for i, token in enumerate(tokens)])
            self._alive()
        if self._shared:
            self.context.keep(slot, len(prompt))
        self._prompts[slot], self._lengths[slot] = prompt, len(prompt)
        return known[donor]

    def advance(self, tokens: Mapping[int, int]) -> Logits:
        """Appends a token to each of these slots, and returns logits that are indexed by slot.

        llama.cpp splits a batch at any gap in its slots, so idle ones are fed filler too.
        """
        width = padded(max(tokens) + 1) if self._shared else 1
        logits = self.context.predict([(tokens.get(slot, _FILLER), self._lengths[slot], slot) for slot in range(width)])
        for slot in range(width):
            if slot in tokens:
                self._lengths[slot] += 1
            else:
                self.context.keep(slot, self._lengths[slot])
        return logits

    def release(self, slot: int) -> None:
        """Drops the reply, and keeps the prompt for whoever shares it."""
        if self._shared:
            self._lengths[slot] = len(self._prompts[slot])
            self.context.keep(slot, self._lengths[slot])

    def move(self, source: int, target: int) -> None:
        self.context.copy(source, target)
        self._prompts[target], self._lengths[target] = self._prompts[source], self._lengths[source]
        self.release(source)


def independent(weights: Weights, threads: int, alive: Callable[[], None]) -> bool:
    """Whether the rule above holds for this model on this build, tried on one sequence fed in two ways.

    It is a fact about llama.cpp's kernels, which differ between processors and kinds of model.
    """
    if weights.recurrent:
        return False
    prompt = list(range(40, 60))

    def logits(width: int, slot: int, splits: Sequence[int]) -> Logits:
        slots = Slots(Context(weights, width, 256, threads), alive)
        try:
            for split in splits:
                slots.load(slot, prompt[:split])
            return np.array(slots.advance({other: 70 + other - slot for other in range(slot, width)})[slot])
        finally:
            slots.context.close()

    return np.array_equal(logits(8, 7, [20]), logits(20, 1, [7, 20]))
