"""Users' SQL. The rest of its confinement is the instance's configuration, in `schema`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, TypeAlias

import duckdb

from jostle.store import limits
from jostle.store.errors import InputError

MAX_CHARACTERS = 256 << 20
"""The largest result that a run holds in its memory for a reader."""

ViewRow: TypeAlias = dict[str, Any]
"""One row of a query's result, by the names of its columns."""
Parameters: TypeAlias = Sequence[Any] | Mapping[str, Any] | None
"""The values of a statement's ? or $name."""


@dataclass(frozen=True)
class ResultSet:
    columns: list[str]
    rows: list[Any]
    types: Sequence[str] = ()
    """DuckDB's name for each column's type."""

    def dicts(self) -> list[ViewRow]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


def select(
    db: duckdb.DuckDBPyConnection,
    statements: Sequence[str],
    seconds: float | None = None,
    *,
    spill_bytes: int = limits.SPILL_BYTES,
    parameters: Parameters = None,
) -> list[ResultSet]:
    """Runs each statement, which must be exactly one SELECT, in one snapshot. The caller then closes `db`.

    A query that runs beside a writer gets `seconds`. Its memory and the size of its result are then limited too.
    """
    results = []
    try:
        db.execute(f"SET operator_memory_limit = '{spill_bytes}B'; BEGIN TRANSACTION READ ONLY")
        with limits.watched(db, seconds) if seconds else nullcontext():
            for sql in statements:
                parsed = db.extract_statements(sql)
                if [statement.type for statement in parsed] != [duckdb.StatementType.SELECT]:
                    raise InputError("Give exactly one SELECT statement: the database is read-only here.")
                result = db.execute(parsed[0], parameters)
                columns = _distinct([column[0] for column in result.description])
                types = [str(column[1]) for column in result.description]
                results.append(ResultSet(columns, _fetch(result, bounded=bool(seconds)), types))
    except duckdb.OutOfMemoryException as error:
        raise InputError("The query needs more memory than one query may have. Narrow it, or add a LIMIT.") from error
    except duckdb.Error as error:
        raise InputError(str(error)) from error
    return results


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
    """Quotes text as an SQL string."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"
