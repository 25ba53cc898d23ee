"""How many workers a model gets, and each one's cores, batch and memory."""

import math
from dataclasses import dataclass

from jostle.engine.catalogue import LocalSpec
from jostle.engine.local.machine import Machine
from jostle.store.errors import InputError

WIDTH = 64
MAX_THREADS = 8
"""A worker's threads wait for each other after every operation, so many cores are split among several."""
_OVERHEAD = 300 << 20
_LEAST_CACHE = 1 << 30


@dataclass(frozen=True)
class Placement:
    cpus: tuple[int, ...]
    """Empty where the worker is not pinned."""
    threads: int
    width: int
    memory: int
    """Bytes for its KV cache."""


def place(spec: LocalSpec, machine: Machine, file_size: int, requests: int) -> list[Placement]:
    cores = len(machine.cpus)
    if (spec.workers or 1) * (spec.threads or 1) > cores:
        raise InputError(
            f"{spec.workers or 1} workers of {spec.threads or 1} threads need a physical core for each thread, "
            f"and {cores} are allowed here. Lower `workers` or `threads`."
        )
    # The file is either mapped once for all, or repacked in each worker. A fifth is left to the user.
    free = machine.memory * 4 // 5 - file_size
    private = file_size + _OVERHEAD
    wanted = cores // spec.threads if spec.threads else math.ceil(cores / MAX_THREADS)
    workers = spec.workers or max(1, min(wanted, free // (private + _LEAST_CACHE)))
    memory = max(free // workers - private, _LEAST_CACHE // 2)
    width = min(spec.batch or WIDTH, math.ceil(requests / workers))
    used = workers * spec.threads if spec.threads else cores
    shares = [machine.cpus[used * i // workers : used * (i + 1) // workers] for i in range(workers)]
    return [Placement(share if machine.can_pin else (), len(share), width, memory) for share in shares]
