"""Trying a model on a few tokens when it is loaded, to learn how it can be run and what to call the build."""

import hashlib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

import llama_cpp

from jostle.engine.local import kernels, llama
from jostle.engine.local.llama import Context, Weights
from jostle.engine.local.slots import Chunk, Slots
from jostle.store.records import digest

_TOKENS = range(40, 53)


@dataclass(frozen=True)
class Probe:
    served: str
    """The build's name. Machines that arrive at the same name give the same replies."""
    why_unbatched: str | None
    """Why sequences must run one at a time, if they must."""


def probe(weights: Weights) -> Probe:
    with weights.packing():
        alone = _last_logits(weights, [[Chunk(0, _TOKENS[:-1], False)], [Chunk(0, _TOKENS[-1:], True)]])
    why_unbatched = _why_unbatched(weights, alone)
    # The logits are part of the name, so a compiler or a processor that broke the kernels' rules would show.
    build = [hashlib.sha256(alone).hexdigest()]
    if why_unbatched:
        build.append(llama.features())
    engine = f"jostle kernels {kernels.VERSION} on llama-cpp-python {llama_cpp.__version__}"
    return Probe(f"{engine} build {digest(build)[:8]}", why_unbatched)


def _why_unbatched(weights: Weights, alone: bytes) -> str | None:
    if weights.recurrent:
        return "it is recurrent"
    if weights.device.foreign:
        return f"jostle has no kernel for its {', '.join(weights.device.foreign)}"
    mixed = [
        [Chunk(0, _TOKENS[6:8], False), Chunk(1, _TOKENS[:5], False)],
        [Chunk(0, _TOKENS[:1], True), Chunk(1, _TOKENS[5:], True)],
    ]
    if _last_logits(weights, mixed) != alone:
        return "its logits changed with the batch in a trial"
    return None


def _last_logits(weights: Weights, calls: Sequence[Sequence[Chunk]]) -> bytes:
    with closing(Context(weights, slots=len(calls[0]), cells=llama.MAX_ROWS)) as context:
        slots = Slots(context)
        for chunks in calls:
            logits = slots.feed(chunks)
        return logits[-1:].tobytes()
