"""Users' SQL. The rest of its confinement is the instance's configuration, in `schema`."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import duckdb

from jostle.store.errors import InputError

MAX_CHARACTERS = 256 << 20
"""The largest result that a run holds in its memory for a reader."""

ViewRow: TypeAlias = dict[str, Any]
"""One row of a query's result, by the names of its columns."""


@dataclass(frozen=True)
class ResultSet:
    columns: list[str]
    rows: list[Any]

    def dicts(self) -> list[ViewRow]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


def select(db: duckdb.DuckDBPyConnection, statements: Sequence[str], seconds: float | None = None) -> list[ResultSet]:
    """Runs each statement, which must be exactly one SELECT, in one snapshot. The caller then closes `db`.

    With a limit in `seconds`, the size is limited too.
    """
    timer = threading.Timer(seconds or 0, db.interrupt)
    tables = []
    try:
        db.execute("BEGIN TRANSACTION READ ONLY")
        if seconds:
            timer.start()
        for sql in statements:
            parsed = db.extract_statements(sql)
            if [statement.type for statement in parsed] != [duckdb.StatementType.SELECT]:
                raise InputError("Give exactly one SELECT statement: the database is read-only here.")
            result = db.execute(parsed[0])
            tables.append(
                ResultSet(_distinct([column[0] for column in result.description]), _fetch(result, bool(seconds)))
            )
    except duckdb.InterruptException as error:
        raise InputError(f"The query was stopped: during a run it may take {seconds} seconds.") from error
    except duckdb.Error as error:
        raise InputError(str(error)) from error
    finally:
        timer.cancel()
    return tables


def _fetch(result: duckdb.DuckDBPyConnection, bounded: bool) -> list[Any]:
    """Fetches in pages, between which other threads get their turn."""
    rows: list[Any] = []
    size = 0
    while page := result.fetchmany(256):
        if bounded:
            size += len(repr(page)) + 64 * len(page)
        if size > MAX_CHARACTERS:
            raise InputError(
                f"The result is over {MAX_CHARACTERS >> 20} MiB, too much to take during a run. Add a LIMIT."
            )
        rows += page
    return rows


def rows_of(result: duckdb.DuckDBPyConnection) -> Iterator[Any]:
    """Yields a result's rows without holding them all."""
    while page := result.fetchmany(2048):
        yield from page


def _distinct(names: list[str]) -> list[str]:
    """A join may repeat a column's name, and a JSON object would keep only one of them."""
    result: list[str] = []
    for name in names:
        while name in result:
            name += "_1"
        result.append(name)
    return result


def literal(text: str) -> str:
    """Quotes text as an SQL string, since a statement that goes through the socket has no parameters."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"
