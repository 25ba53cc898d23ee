"""Writing files and rows for other programs."""

import contextlib
import csv
import io
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import orjson

from jostle.jobs.presentation.text import printable
from jostle.jobs.reading.cells import guard
from jostle.store.database import Database
from jostle.store.errors import InputError
from jostle.store.query import ResultSet


@contextlib.contextmanager
def replacing(out: Path, database: Database) -> Iterator[Path]:
    """Gives a path to write to, which becomes `out` only when it is whole."""
    if out.resolve() == database.path.resolve() or re.search(r"\.duckdb(\.wal)?$", out.name):
        raise InputError(f"{out} is a database's name; choose another.")
    try:
        with tempfile.TemporaryDirectory(dir=out.parent, prefix=".jostle-") as folder:
            draft = Path(folder) / out.name
            yield draft
            draft.replace(out)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}.") from error


def as_text(value: object) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _as_csv(result: ResultSet) -> str:
    def cell(value: object) -> str:
        if value is None:
            return ""
        return guard(value) if isinstance(value, str) else as_text(value)

    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in (result.columns, *result.rows))
    return text.getvalue()


def write_csv(result: ResultSet, out: Path) -> None:
    """The file begins with the mark by which Excel knows UTF-8."""
    out.write_bytes(_as_csv(result).encode("utf-8-sig"))


def print_csv(result: ResultSet, *, for_excel: bool = False) -> None:
    text = _as_csv(result)
    if sys.stdout.isatty():
        text = printable(text.replace("\r\n", "\n"))
    elif for_excel:
        text = "\ufeff" + text
    sys.stdout.write(text)
