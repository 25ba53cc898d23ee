"""`jostle bench`: the benchmarks by name."""

import platform
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from jostle.engine.local import machine
from jostle.engine.local.kernels import build as kernels
from jostle.jobs.options import choose_names
from jostle.store.errors import InputError
from jostle.tools.bench import api, fidelity, growth, local, step

BANK_SLOTS, AVX2_BANK_SLOTS, QUERY_SLOTS = (16, 32), (16,), (2,)
"""llama.cpp's kernels favour 4 rows and multiples of 16, and fewer slots compute a shared prefix fewer times.
With AVX2 alone a turn takes ten minutes, so only one number is tried."""
REAL_MODELS = ("smol", "smol360m", "smol1.7b")


@dataclass(frozen=True)
class Choices:
    rounds: int | None
    prompts: int
    gguf: Path | None
    slots: Sequence[int]
    jobs: int


@dataclass(frozen=True)
class Benchmark:
    run: Callable[[Choices, int], None]
    rounds: int = 3
    """A long benchmark has one, so that all of them together take under two hours."""


def _local(chosen: Choices, rounds: int) -> None:
    usual = AVX2_BANK_SLOTS if kernels.chosen() == "avx2" else BANK_SLOTS
    local.bank(chosen.gguf, chosen.prompts, chosen.slots or usual, rounds)


def _ecp(chosen: Choices, rounds: int) -> None:
    local.queries(chosen.gguf, chosen.prompts, chosen.slots or QUERY_SLOTS, rounds)


def _fidelity(chosen: Choices, _rounds: int) -> None:
    fidelity.run([chosen.gguf] if chosen.gguf else [local.built_in(name) for name in REAL_MODELS])


BENCHMARKS = {
    "start": Benchmark(lambda _, rounds: growth.start(rounds)),
    "api": Benchmark(lambda _, rounds: api.cpu(rounds)),
    "throughput": Benchmark(lambda _, rounds: api.throughput(rounds)),
    "limits": Benchmark(lambda _, rounds: api.limits(rounds), rounds=1),
    "growth": Benchmark(lambda chosen, rounds: growth.jobs(chosen.jobs, rounds), rounds=1),
    "local": Benchmark(_local, rounds=1),
    "step": Benchmark(lambda chosen, rounds: step.run(chosen.gguf or local.shape(), rounds)),
    "fidelity": Benchmark(_fidelity, rounds=1),
    "ecp": Benchmark(_ecp, rounds=1),
    "loops": Benchmark(lambda chosen, rounds: local.loops(chosen.gguf, rounds), rounds=1),
}


def run(names: Sequence[str], chosen: Choices) -> None:
    names = choose_names("bench", ",".join(names) or "all", BENCHMARKS)
    if chosen.gguf and not chosen.gguf.is_file():
        raise InputError(f"There is no file at {chosen.gguf}.")
    libraries = ", ".join(f"{name} {version(name)}" for name in ("llama-cpp-python", "duckdb", "aiohttp"))
    print(f"{len(machine.inspect().cpus)} cores of {_processor()}; Python {platform.python_version()}, {libraries}")
    print("Each figure is the median of its rounds, and then their range.", flush=True)
    for name in names:
        benchmark, start = BENCHMARKS[name], time.monotonic()
        rounds = chosen.rounds or benchmark.rounds
        benchmark.run(chosen, rounds)
        print(f"{name}: rounds {rounds}, minutes {(time.monotonic() - start) / 60:.1f}", flush=True)


def _processor() -> str:
    with suppress(OSError):
        if found := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M):
            return found[1]
    return platform.machine()
