"""Writing a view, or a query's rows, for other programs."""

import contextlib
import csv
import io
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import duckdb
import orjson

from jostle.jobs.reading.cells import guard
from jostle.store.errors import InputError
from jostle.store.query import Table
from jostle.tools import reader
from jostle.tools.terminal import as_text, grid, printable, say

_FORMATS = ("jsonl", "csv", "parquet")


def export(database: Path, view: str, out: Path | None, style: str | None) -> None:
    style = style or (out.suffix.lower().lstrip(".") if out else "jsonl")
    if style not in _FORMATS:
        raise InputError(f"{out}: end the name in .jsonl, .csv or .parquet, or give --format.")
    if style == "parquet" and not out:
        raise InputError("Parquet needs a file: --out FILE.")
    [views] = reader.query(database, "SELECT view_name FROM duckdb_views() WHERE NOT internal ORDER BY 1")
    if view not in (names := [name for (name,) in views.rows if not name.startswith("raw_")]):
        raise InputError(f"There is no view named {view!r}. The views are: {', '.join(names)}.")
    described, table = reader.query(database, *statements(view))
    columns = types(described)
    if not out:
        mark = "" if sys.stdout.isatty() else "\ufeff"  # by which Excel knows UTF-8
        sys.stdout.write(mark + as_csv(table, not mark) if style == "csv" else as_jsonl(table, columns).decode())
        return
    with replacing(out, database) as draft:
        if style == "parquet":
            _parquet(table, columns, draft)
        else:
            draft.write_bytes(as_csv(table).encode("utf-8-sig") if style == "csv" else as_jsonl(table, columns))
    say(f"Wrote {len(table.rows)} rows to {out}.")


def statements(view: str) -> tuple[str, str]:
    return f'DESCRIBE "{view}"', f'FROM "{view}" ORDER BY ALL'


def types(described: Table) -> dict[str, str]:
    return {name: type_ for name, type_, *_ in described.rows}


@contextlib.contextmanager
def replacing(out: Path, database: Path) -> Iterator[Path]:
    """A path to write, which becomes `out` only when it is whole."""
    if out.resolve() == database.resolve() or re.search(r"\.duckdb(\.wal)?$", out.name):
        raise InputError(f"{out} is a database's name; choose another.")
    try:
        with tempfile.TemporaryDirectory(dir=out.parent, prefix=".jostle-") as folder:
            yield Path(folder) / out.name
            (Path(folder) / out.name).replace(out)
    except (OSError, duckdb.IOException) as error:
        raise InputError(f"{out} cannot be written: {getattr(error, 'strerror', error)}.") from error


def as_csv(table: Table, for_terminal: bool = False) -> str:
    def cell(value: object) -> str:
        return "" if value is None else guard(value) if isinstance(value, str) else as_text(value)

    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in (table.columns, *table.rows))
    return printable(text.getvalue().replace("\r\n", "\n")) if for_terminal else text.getvalue()


def as_jsonl(table: Table, types: dict[str, str]) -> bytes:
    """A JSON column is an object, and not its text."""
    nested = [name for name, type_ in types.items() if type_ == "JSON"]
    rows = (row | {name: orjson.Fragment(row[name]) for name in nested if row[name]} for row in table.dicts())
    return b"".join(orjson.dumps(row) + b"\n" for row in rows)


def _parquet(table: Table, types: dict[str, str], out: Path) -> None:
    """The database's own instance may touch no file, so one in memory does the writing."""
    lines = out.with_name("rows.jsonl")
    lines.write_bytes(data := as_jsonl(table, types))
    longest = max(map(len, data.splitlines()), default=0)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        rows = db.read_json(str(lines), columns=types, format="newline_delimited", maximum_object_size=longest + 2**24)
        rows.write_parquet(str(out), compression="zstd")


def print_rows(table: Table, style: str) -> None:
    if style == "json":
        print(orjson.dumps(table.dicts()).decode())
    elif style == "csv":
        sys.stdout.write(as_csv(table, sys.stdout.isatty()))
    else:
        rows = [["NULL" if value is None else as_text(value) for value in row] for row in table.rows]
        print(grid(table.columns, rows, left=len(table.columns)))
