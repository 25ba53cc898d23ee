"""The cores and the memory that this process may use."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Machine:
    cpus: tuple[int, ...]
    """One logical CPU of each physical core, with those of one socket together."""
    can_pin: bool
    memory: int
    """Free bytes."""


def inspect(root: Path = Path("/")) -> Machine:
    memory = int(psutil.virtual_memory().available)
    if not hasattr(os, "sched_getaffinity"):
        return Machine(tuple(range(psutil.cpu_count(logical=False) or 1)), can_pin=False, memory=memory)
    cores: dict[tuple[str, str], int] = {}  # the first logical CPU of each physical core
    for cpu in sorted(os.sched_getaffinity(0)):
        topology = root / f"sys/devices/system/cpu/cpu{cpu}/topology"
        siblings = _read(topology / "thread_siblings_list") or str(cpu)
        socket = _read(topology / "physical_package_id")
        cores.setdefault((socket, siblings), cpu)
    cpus = [cores[core] for core in sorted(cores, key=lambda core: (core[0], cores[core]))]

    # A container may see every core and all the memory, and be allowed a part.
    allowed = len(cpus)
    for group in _control_groups(root):
        quota, _, period = _read(group / "cpu.max").partition(" ")
        if quota.isdigit():
            allowed = min(allowed, math.ceil(int(quota) / int(period)))
        limit = _read(group / "memory.max")
        if limit.isdigit():
            usage = dict(line.split() for line in _read(group / "memory.stat").splitlines())
            memory = min(memory, int(limit) - int(usage.get("anon", "0")))
    # Under a quota the cores are shared with other containers, which would all pin to the first few.
    return Machine(tuple(cpus[:allowed]), can_pin=allowed == len(cpus), memory=memory)


def _control_groups(root: Path) -> Iterator[Path]:
    for line in _read(root / "proc/self/cgroup").splitlines():
        if line.startswith("0::"):
            own = Path(line[3:].lstrip("/"))
            yield from (root / "sys/fs/cgroup" / group for group in (own, *own.parents))


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
