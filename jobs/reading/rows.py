"""The one reader of tables: JSON, JSON Lines, CSV, TSV and xlsx, told apart by their content."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from jostle.jobs.reading import grids
from jostle.jobs.reading.columns import recognise
from jostle.jobs.reading.text import decode, read_bytes
from jostle.store.errors import InputError

MAX_BYTES = 256 << 20
MAX_NESTING = 32
_MISSING = re.compile(r"nan|n/a|<na>|null|-?inf|(?-i:-?Infinity)|#[a-z/0]{3,6}[!?]?", re.I)
_SURROGATE = re.compile("[\ud800-\udfff]")
_BEGINS_AS_JSON = re.compile(r"\s*(\{|\[\s*[\[{\]\"])")
_VISIBLE = re.compile(r"\S")


@dataclass(frozen=True)
class Row:
    path: Path
    place: str
    """Where it is in the file, such as "line 3". It is empty for values that come from no file."""
    cells: Mapping[str, Any]
    """The known columns, by their names in `columns.NAMES`."""
    others: Mapping[str, Any]
    """The other columns, by the file's own names."""
    decimal_comma: bool = False
    """Semicolons separate the cells, as they do where 3,5 is a number."""

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, {self.place}: {cause}" if self.place else cause)

    def get(self, column: str) -> str | None:
        """Returns the cell's text, or None if it is absent or blank."""
        value = self.cells.get(column)
        if isinstance(value, list | dict):
            raise self.error(f"`{column}` must be text or a number, not a list or an object")
        if isinstance(value, grids.Spoiled):
            raise self.error(f"`{column}` {value.cause}")
        if value is None:
            return None
        return self.verbatim(column).replace("\r\n", "\n").strip() or None

    def verbatim(self, column: str) -> str:
        if _SURROGATE.search(text := str(self.cells[column])):
            raise self.error(f"`{column}` holds half of a character (a lone surrogate)")
        return text

    def value(self, column: str) -> str:
        """Returns the cell's text, and refuses the mark that a program leaves for a missing value, such as NaN."""
        if _MISSING.fullmatch(text := self[column]):
            raise self.error(f"`{column}` is {text}, which stands for a missing value")
        return text

    def name(self, column: str) -> str:
        """Returns the text by which rows are matched, so that １２ is 12, and so is the 12.0 of a data frame."""
        text = " ".join(unicodedata.normalize("NFKC", self.value(column)).replace("\u200b", "").split())
        return text[:-2] if text.endswith(".0") and re.fullmatch("[0-9]+", text[:-2]) else text

    def __getitem__(self, column: str) -> str:
        if (text := self.get(column)) is not None:
            return text
        if column in self.cells:
            raise self.error(f"`{column}` is empty")
        raise self.error(f"there is no `{column}` column; it has: {', '.join([*self.cells, *self.others])[:200]}")


def read_rows(path: Path) -> list[Row]:
    """Returns every row that holds anything, and refuses a file with none."""
    data = read_bytes(path, MAX_BYTES)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path}: an old or encrypted Excel file; save it as plain .xlsx or CSV")
    semicolons = False
    if data.startswith(b"PK\x03\x04"):
        records = grids.workbook(path, data)
    else:
        text = decode(path, data)
        if _BEGINS_AS_JSON.match(text) or path.suffix.lower() in (".json", ".jsonl"):
            records = _json(path, text)
        else:
            records, semicolons = grids.delimited(path, text)
    rows = []
    for place, record in records:
        try:
            names = _recognise(tuple(record))
        except ValueError as error:
            raise InputError(f"{path}, {place}: {error}") from error
        cells = {column: record.pop(name) for column, name in names.items()}
        rows.append(Row(path, place, cells, record, semicolons))
    if not rows:
        raise InputError(f"{path}: holds no rows")
    return rows


_recognise = lru_cache(64)(recognise)


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same key twice")
    return result


def _json(path: Path, text: str) -> grids.Records:
    """Reads objects one after another, or an array of them, which an object may wrap."""
    for line, value in _json_values(path, text):
        array = _array_of_rows(value)
        if array is None:
            rows = [(f"line {line}", value)]
        else:
            where = "" if line == 1 else f" of the array on line {line}"
            rows = [(f"row {number}{where}", row) for number, row in enumerate(array, 1)]
        for place, row in rows:
            if not isinstance(row, dict):
                raise InputError(f'{path}, {place}: a row must be an object, such as {{"question": "..."}}')
            yield place, row


def _json_values(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    """Yields each top-level value with its first line. Math23K's objects take several lines each."""
    # Decimals stay text, so that 0.1 is exactly a tenth.
    decoder = json.JSONDecoder(parse_float=str, parse_constant=lambda _: None, object_pairs_hook=_no_repeats)
    line, start, end = 1, 0, 0
    while following := _VISIBLE.search(text, end):
        line += text.count("\n", start, following.start())
        start = following.start()
        try:
            value, end = decoder.raw_decode(text, start)
            brackets = text.count("[", start, end) + text.count("{", start, end)
            if brackets >= MAX_NESTING and _too_deep(value):
                raise RecursionError
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from error
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}") from error
        except RecursionError:
            raise InputError(f"{path}, line {line}: nested more than {MAX_NESTING} deep") from None
        yield line, value


def _array_of_rows(value: object) -> list[Any] | None:
    """An object counts as a wrapper if it has one array, and no column but perhaps an id or a model's name."""
    if isinstance(value, dict):
        arrays = [member for member in value.values() if isinstance(member, list)]
        if len(arrays) == 1 and recognise(value).keys() <= {"id", "model"}:
            return arrays[0]
    return value if isinstance(value, list) else None


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        members: list[object] = []
        for container in level:
            if isinstance(container, list | dict):
                members += container.values() if isinstance(container, dict) else container
        level = members
        if not level:
            return False
    return True
