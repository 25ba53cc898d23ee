"""Ending a query that takes too much of a run's process.

DuckDB's own memory limit covers a whole instance, so a query that reached it would fail the run's commits too. A query
therefore spills at a limit of its own, and what cannot spill is watched from outside.
"""

import contextlib
import threading
import time
from collections.abc import Iterator

import duckdb
import psutil

from jostle.store import schema
from jostle.store.errors import InputError

MAX_GROWTH_BYTES = 400 << 20
"""A query may make the process this much larger."""
_EVICTION_BYTES = 64 << 20
"""Each time that the process has grown by so much, all that can go to the disk is sent there."""
_POLL_SECONDS = 0.02


@contextlib.contextmanager
def watched(db: duckdb.DuckDBPyConnection, seconds: float) -> Iterator[None]:
    """Interrupts `db` once it has taken too long or too much memory, and then raises InputError."""
    finished, process = threading.Event(), psutil.Process()
    deadline = time.monotonic() + seconds
    exceeded: list[str] = []

    def watch(probe: duckdb.DuckDBPyConnection, before: int) -> None:
        evicted_at = before
        while not finished.wait(_POLL_SECONDS):
            if process.memory_info().rss > evicted_at + _EVICTION_BYTES:
                schema.evict(probe)
                evicted_at = process.memory_info().rss
            if time.monotonic() > deadline:
                exceeded.append(f"{seconds:g} seconds")
            elif process.memory_info().rss > before + MAX_GROWTH_BYTES:
                exceeded.append(f"{MAX_GROWTH_BYTES >> 20} MiB of memory")
            if exceeded:
                db.interrupt()

    with db.cursor() as probe:
        watcher = threading.Thread(target=watch, args=(probe, process.memory_info().rss))
        watcher.start()
        try:
            yield
        except duckdb.InterruptException as error:
            limit = f": during a run it may take {exceeded[0]}" if exceeded else ""
            raise InputError(f"The query was stopped{limit}.") from error
        finally:
            finished.set()
            watcher.join()
