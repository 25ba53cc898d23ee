"""`jostle bench`: the benchmarks by name."""

import platform
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from jostle.engine.local import machine
from jostle.jobs.options import choose_names
from jostle.store.errors import InputError
from jostle.tools.bench import api, fidelity, growth, local, step

BANK_SLOTS, QUERY_SLOTS = (4, 16, 32, 64), (2, 4, 8)
"""llama.cpp's kernels favour 4 rows and multiples of 16, and fewer slots compute a shared prefix fewer times."""
REAL_MODELS = ("smol", "smol360m", "smol1.7b")


@dataclass(frozen=True)
class Choices:
    rounds: int
    prompts: int
    gguf: Path | None
    slots: Sequence[int]
    jobs: int


def _fidelity(chosen: Choices) -> None:
    fidelity.run([chosen.gguf] if chosen.gguf else [local.built_in(name) for name in REAL_MODELS])


BENCHMARKS: dict[str, Callable[[Choices], None]] = {
    "start": lambda chosen: growth.start(chosen.rounds),
    "api": lambda chosen: api.cpu(chosen.rounds),
    "throughput": lambda chosen: api.throughput(chosen.rounds),
    "limits": lambda chosen: api.limits(chosen.rounds),
    "local": lambda chosen: local.bank(chosen.gguf, chosen.prompts, chosen.slots or BANK_SLOTS, chosen.rounds),
    "step": lambda chosen: step.run(chosen.gguf or local.shape(), chosen.rounds),
    "fidelity": _fidelity,
    "ecp": lambda chosen: local.queries(chosen.gguf, chosen.prompts, chosen.slots or QUERY_SLOTS, chosen.rounds),
    "loops": lambda chosen: local.loops(chosen.gguf, chosen.rounds),
    "growth": lambda chosen: growth.jobs(chosen.jobs, chosen.rounds),
}


def run(names: Sequence[str], chosen: Choices) -> None:
    names = choose_names("bench", ",".join(names) or "all", BENCHMARKS)
    if chosen.gguf and not chosen.gguf.is_file():
        raise InputError(f"There is no file at {chosen.gguf}.")
    libraries = ", ".join(f"{name} {version(name)}" for name in ("llama-cpp-python", "duckdb", "aiohttp"))
    print(f"{len(machine.inspect().cpus)} cores of {_processor()}; Python {platform.python_version()}, {libraries}")
    print(f"Rounds: {chosen.rounds}. Each figure is their median, and then their range.", flush=True)
    for name in names:
        BENCHMARKS[name](chosen)


def _processor() -> str:
    with suppress(OSError):
        if found := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M):
            return found[1]
    return platform.machine()
