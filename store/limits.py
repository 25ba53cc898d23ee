"""Keeping a query from taking too much of a run's process.

DuckDB's own memory limit covers a whole instance, so a query that reached it would fail the run's commits too. A query
therefore spills at a limit of its own, and what cannot spill is watched from outside.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

import duckdb
import psutil

from jostle.store import schema
from jostle.store.errors import InputError

SPILL_BYTES = 32 << 20
"""Beyond this, a query's joins, groups and sorts go through a folder beside the database."""
MAX_GROWTH_BYTES = 400 << 20
"""A reader's query may make the process this much larger."""
_EVICTION_BYTES = 16 << 20
"""Each time that the process has grown by so much, all that can go to the disk is sent there."""
_POLL_SECONDS = 0.02


@contextlib.contextmanager
def evicting(db: duckdb.DuckDBPyConnection, on_poll: Callable[[int], None] = lambda _: None) -> Iterator[None]:
    """Keeps DuckDB's memory small meanwhile. `on_poll` gets the bytes by which the process has grown."""
    finished, process = threading.Event(), psutil.Process()

    def watch(probe: duckdb.DuckDBPyConnection, before: int) -> None:
        lowest = before  # since the last eviction. The process also shrinks when a checkpoint frees the indexes
        while not finished.wait(_POLL_SECONDS):
            size = process.memory_info().rss
            if size > lowest + _EVICTION_BYTES:
                schema.evict(probe)
                lowest = size = process.memory_info().rss
            lowest = min(lowest, size)
            on_poll(size - before)

    with db.cursor() as probe:
        watcher = threading.Thread(target=watch, args=(probe, process.memory_info().rss))
        watcher.start()
        try:
            yield
        finally:
            finished.set()
            watcher.join()


@contextlib.contextmanager
def watched(db: duckdb.DuckDBPyConnection, seconds: float) -> Iterator[None]:
    """Interrupts `db` once it has taken too long or too much memory, and then raises InputError."""
    deadline = time.monotonic() + seconds
    exceeded: list[str] = []

    def check(growth: int) -> None:
        if time.monotonic() > deadline:
            exceeded.append(f"{seconds:g} seconds")
        elif growth > MAX_GROWTH_BYTES:
            exceeded.append(f"{MAX_GROWTH_BYTES >> 20} MiB of memory")
        if exceeded:
            db.interrupt()

    with evicting(db, check):
        try:
            yield
        except duckdb.InterruptException as error:
            limit = f": during a run it may take {exceeded[0]}" if exceeded else ""
            raise InputError(f"The query was stopped{limit}.") from error
