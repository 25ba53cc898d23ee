"""Writing a database for a moment, outside a run."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from duckdb import DuckDBPyConnection

from jostle.jobs.studies import VIEWS
from jostle.store import schema
from jostle.store.writer import transaction
from jostle.tools import lock, reader


@contextlib.contextmanager
def writing(database: Path, command: str) -> Iterator[DuckDBPyConnection]:
    """One transaction: all of it is stored, or none."""
    with lock.exclusive(database, command), open_patiently(database) as db, transaction(db):
        yield db


def open_patiently(database: Path) -> DuckDBPyConnection:
    deadline = time.monotonic() + reader.PATIENCE
    while True:
        try:
            return schema.open_for_writing(database, VIEWS)
        except schema.Busy:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)  # a reader has the file for a moment
