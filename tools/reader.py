"""Reading a database, whether or not a run is writing it.

DuckDB lets no second process open a file that is being written, so during a run the daemon answers instead.
Rows pass through JSON either way, and so come out the same.
"""

import contextlib
import socket
import time
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import orjson

from jostle.jobs.studies import VIEWS
from jostle.store import schema
from jostle.store.errors import InputError
from jostle.store.query import Table, select
from jostle.tools import lock

PATIENCE = 30.0
"""Seconds to wait for another process to let go of the file."""
QUERY_SECONDS = 60.0


def encode(value: object) -> bytes:
    def plain(item: Any) -> object:
        return float(item) if isinstance(item, Decimal) else str(item)

    try:
        return orjson.dumps(value, default=plain, option=orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError as error:
        raise InputError(f"The result cannot be written as JSON ({error}); cast the column to VARCHAR.") from error


def answer(db: duckdb.DuckDBPyConnection, statements: Sequence[str], seconds: float | None = None) -> bytes:
    try:
        return encode({"tables": select(db, statements, seconds)})
    except InputError as error:
        return encode({"error": str(error)})


def query(database: Path, *statements: str, spill: bool = False) -> list[Table]:
    """The statements all see the database at one moment. The lock's holder may `spill`, to use disk and not memory."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            encoded = ask_daemon(database, {"select": statements}) or _read_file(database, statements, spill)
        except schema.Busy:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)  # a daemon is starting or ending
            continue
        if "error" in (reply := orjson.loads(encoded)):
            raise InputError(reply["error"])
        return [Table(**table) for table in reply["tables"]]


def ask_daemon(database: Path, request: object) -> bytes | None:
    if not (address := lock.holder(database).get("socket")):
        return None
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(QUERY_SECONDS + PATIENCE)
            connection.connect(address)
            connection.sendall(encode(request) + b"\n")
            with connection.makefile("rb") as stream:
                line = stream.readline()
    except OSError:
        return None
    return line if line.endswith(b"\n") else None


def _read_file(database: Path, statements: Sequence[str], spill: bool) -> bytes:
    if not database.exists():
        raise InputError(f"There is no database at {database} yet. Start a run, or name one with --db.")
    if spill:  # where that fails, as on a full disk, the answer matters more than the memory
        with contextlib.suppress(InputError, duckdb.Error), schema.connect(database, read_only=True) as db:
            if schema.is_current(db, database, VIEWS):
                schema.spill(db)
                return encode({"tables": select(db, statements)})
    with schema.connect(database, read_only=True) as db:
        if schema.is_current(db, database, VIEWS):
            return answer(db, statements)
    with schema.open_for_writing(database, VIEWS) as db:
        return answer(db, statements)
