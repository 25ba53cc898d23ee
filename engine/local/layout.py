"""How many workers a model gets, and each one's cores, batch and memory."""

import math
from dataclasses import dataclass

from jostle.engine.catalogue import LocalSpec
from jostle.engine.local.machine import Machine
from jostle.store.errors import InputError

WIDTH = 64
MAX_THREADS = 8
"""A worker's threads share out one operation at a time, so many cores are split among several workers."""
OVERHEAD = 400 << 20
"""A worker's own memory beside its KV cache: Python, the tokenizer, activations and logits."""
_LEAST_CACHE = 1 << 30
"""Bytes of KV cache. If each worker would get less than this, fewer workers do better."""


@dataclass(frozen=True)
class Placement:
    cpus: tuple[int, ...]
    """Empty where the worker is not pinned."""
    threads: int
    width: int
    """The most sequences in one batch."""
    memory: int
    """Bytes for its KV cache."""


def place(spec: LocalSpec, machine: Machine, weights_size: int, requests: int) -> list[Placement]:
    """The workers take at most half of the free memory, their one copy of the weights included.

    Weights that leave too little of that half are left out of it. They are a mapped file, which the system can drop
    from memory whenever another program needs the room.
    """
    cores = len(machine.cpus)
    if (spec.workers or 1) * (spec.threads or 1) > cores:
        raise InputError(
            f"{spec.workers or 1} workers of {spec.threads or 1} threads need a physical core for each thread, "
            f"and {cores} are allowed here. Lower `workers` or `threads`."
        )
    half = machine.memory // 2
    room = max(half - weights_size, min(half, OVERHEAD + _LEAST_CACHE // 2))
    workers_by_cores = cores // spec.threads if spec.threads else math.ceil(cores / MAX_THREADS)
    workers_by_memory = room // (OVERHEAD + _LEAST_CACHE)
    workers = spec.workers or max(1, min(workers_by_cores, workers_by_memory))
    memory = max(room // workers - OVERHEAD, room // workers // 8)
    width = min(spec.batch or WIDTH, math.ceil(requests / workers))
    used = workers * spec.threads if spec.threads else cores
    shares = [machine.cpus[used * i // workers : used * (i + 1) // workers] for i in range(workers)]
    return [Placement(share if machine.can_pin else (), len(share), width, memory) for share in shares]
