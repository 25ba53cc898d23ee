"""`jostle bench`: the benchmarks by name."""

import platform
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from jostle.engine.local import machine
from jostle.jobs.study import choices
from jostle.store.errors import InputError
from jostle.tools.bench import api, fidelity, growth, local, step

BANK_SLOTS, QUERY_SLOTS = (4, 16, 32, 64), (2, 4, 8)
"""llama.cpp's kernels favour 4 rows and multiples of 16, and fewer slots compute a shared prefix fewer times."""
REAL_MODELS = ("smol", "smol360m", "smol1.7b")


def run(names: Sequence[str], gguf: Path | None, prompts: int, slots: Sequence[int], jobs: int, rounds: int) -> None:
    suite: dict[str, Callable[[int], None]] = {
        "start": growth.start,
        "api": api.cpu,
        "throughput": api.throughput,
        "limits": api.limits,
        "local": lambda rounds: local.bank(gguf, prompts, slots or BANK_SLOTS, rounds),
        "step": lambda rounds: step.run(gguf or local.shape(), rounds),
        "fidelity": lambda _: fidelity.run([gguf] if gguf else [local.built_in(name) for name in REAL_MODELS]),
        "ecp": lambda rounds: local.queries(gguf, prompts, slots or QUERY_SLOTS, rounds),
        "loops": lambda rounds: local.loops(gguf, rounds),
        "growth": lambda rounds: growth.jobs(jobs, rounds),
    }
    chosen = choices("bench", ",".join(names) or "all", suite)
    if gguf and not gguf.is_file():
        raise InputError(f"There is no file at {gguf}.")
    libraries = ", ".join(f"{name} {version(name)}" for name in ("llama-cpp-python", "duckdb", "aiohttp"))
    print(f"{len(machine.inspect().cpus)} cores of {_processor()}; Python {platform.python_version()}, {libraries}")
    print(f"Rounds: {rounds}. Each figure is their median, and then their range.", flush=True)
    for name in chosen:
        suite[name](rounds)


def _processor() -> str:
    with suppress(OSError):
        if found := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M):
            return found[1]
    return platform.machine()
