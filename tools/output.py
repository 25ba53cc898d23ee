"""Writing files and rows for other programs."""

import contextlib
import csv
import io
import os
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
    if out.resolve() == database.path.resolve() or re.search(r"\.duckdb(\.wal|\.lock|\.receipt)?$", out.name):
        raise InputError(f"{out} is a database's name; choose another.")
    if out.exists() and _is_input(out, database):
        raise InputError(f"{out} is one of the study's own files, and would be lost; choose another name.")
    try:
        with tempfile.TemporaryDirectory(dir=out.parent, prefix=".jostle-") as folder:
            draft = Path(folder) / out.name
            yield draft
            draft.replace(out)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}.") from error


def _is_input(file: Path, database: Database) -> bool:
    """Says whether it is a kind of file that jostle only reads, or one that a stored run was given."""
    beside_database = {Path(f"{database.path.resolve()}.{suffix}") for suffix in ("wal", "lock", "receipt")}
    beside_database.add(database.path.resolve().with_suffix(".log"))
    if file.suffix.lower() in (".toml", ".gguf") or file.name == ".env" or file.resolve() in beside_database:
        return True
    records = database.rows("SELECT command AS text FROM raw_commands UNION SELECT details::VARCHAR FROM settings")
    name = re.compile(rf"(?<![\w.-]){re.escape(file.name)}(?![\w.-])", re.IGNORECASE)
    words = {word for record in records for word in re.split(r"[\s='\"]+", record["text"])}
    is_linked = any(os.path.isfile(word) and file.samefile(word) for word in words)
    return is_linked or any(name.search(record["text"]) for record in records)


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
