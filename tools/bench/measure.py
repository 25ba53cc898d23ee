"""Timing programs, and comparing contenders that take turns."""

import contextlib
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar
from unittest import mock

import psutil

from jostle.jobs.presentation.text import grid
from jostle.store.errors import JostleError

JOSTLE = (sys.executable, "-P", "-m", "jostle")
MEGABYTE = 10**6

T = TypeVar("T")


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu: float
    """CPU seconds of all the program's threads and children."""
    memory: int
    """Peak resident bytes."""


def timed(command: Sequence[str | Path], folder: Path, **variables: str) -> Usage:
    """Runs a program in `folder`, with none of the user's proxies or jostle's files.

    A small process starts it, because Linux counts a program's peak memory from that of whatever started it.
    """
    return apart(partial(_timed, command, folder, variables))


def _timed(command: Sequence[str | Path], folder: Path, variables: dict[str, str]) -> Usage:
    hidden = ("_PROXY", "JOSTLE_DB", "JOSTLE_CONFIG")
    environment = {name: value for name, value in os.environ.items() if not name.upper().endswith(hidden)} | variables
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        try:
            _, status, used = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        finally:
            process.kill()
        seconds = time.perf_counter() - start
        if process.returncode:
            log.seek(0)
            raise JostleError(f"A contender failed:\n{log.read().decode(errors='replace')[-2000:]}")
    maxrss_unit = 1 if sys.platform == "darwin" else 1024  # macOS counts bytes, and Linux kibibytes
    return Usage(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss * maxrss_unit)


@contextlib.contextmanager
def resident(pid: int) -> Iterator[list[int]]:
    """Gathers the resident bytes of a process and its descendants together, twice a second."""
    samples = [0]
    over = threading.Event()

    def sample() -> None:
        while not over.wait(0.5):
            with contextlib.suppress(psutil.Error):
                root = psutil.Process(pid)
                samples.append(sum(process.memory_info().rss for process in (root, *root.children(recursive=True))))

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield samples
    finally:
        over.set()


def apart(work: Callable[[], T], variables: Mapping[str, str] | None = None) -> T:
    """Runs `work` in a fresh process, so that nothing which another contender loaded is in its memory."""
    with (
        mock.patch.dict(os.environ, variables or {}),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        return pool.submit(work).result()


def spread(values: Sequence[float], style: str = ".2f") -> str:
    """Formats the median, and the range over the rounds."""
    if len(values) == 1:
        return f"{values[0]:{style}}"
    return f"{statistics.median(values):{style}} ({min(values):{style}} to {max(values):{style}})"


def ratios(top: Sequence[float], bottom: Sequence[float]) -> str:
    """Each ratio is taken within one round."""
    return spread([a / b for a, b in zip(top, bottom, strict=True)])


def show(title: str, header: Sequence[str], rows: Mapping[str, Sequence[str]]) -> None:
    table = grid(("", *header), ([name, *cells] for name, cells in rows.items()))
    print(f"\n{title}\n{table}", flush=True)
