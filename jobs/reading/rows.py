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
_SPACE = re.compile(r"\s*")


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    """0 for values that come from no file."""
    cells: Mapping[str, Any]
    """By the names in `columns.NAMES`."""
    others: Mapping[str, Any]
    """The rest, by the file's own names."""
    decimal_comma: bool = False
    """Semicolons separate the cells, as they do where 3,5 is a number."""

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {cause}" if self.line else cause)

    def get(self, column: str) -> str | None:
        """The cell's text, or None if it is absent or blank."""
        value = self.cells.get(column)
        if isinstance(value, list | dict):
            raise self.error(f"`{column}` must be text or a number, not a list or an object")
        if isinstance(value, grids.Spoiled):
            raise self.error(f"`{column}` {value.cause}")
        return None if value is None else self.verbatim(column).replace("\r\n", "\n").strip() or None

    def verbatim(self, column: str) -> str:
        if _SURROGATE.search(text := str(self.cells[column])):
            raise self.error(f"`{column}` holds half of a character (a lone surrogate)")
        return text

    def value(self, column: str) -> str:
        """Text that must mean something, unlike the mark that a program leaves for a missing value."""
        if _MISSING.fullmatch(text := self[column]):
            raise self.error(f"`{column}` is {text}, which stands for a missing value")
        return text

    def name(self, column: str) -> str:
        """Text by which rows are matched, so that １２ is 12, and so is the 12.0 of a data frame."""
        text = " ".join(unicodedata.normalize("NFKC", self.value(column)).replace("\u200b", "").split())
        return text[:-2] if text.endswith(".0") and re.fullmatch("[0-9]+", text[:-2]) else text

    def __getitem__(self, column: str) -> str:
        if (text := self.get(column)) is not None:
            return text
        if column in self.cells:
            raise self.error(f"`{column}` is empty")
        raise self.error(f"there is no `{column}` column; it has: {', '.join([*self.cells, *self.others])[:200]}")


def read_rows(path: Path) -> list[Row]:
    """Every row that holds anything. At least one."""
    data = read_bytes(path, MAX_BYTES)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path}: an old or encrypted Excel file; save it as plain .xlsx or CSV")
    semicolons = False
    if data.startswith(b"PK\x03\x04"):
        records = grids.workbook(path, data)
    elif re.match(r"\s*(\{|\[\s*[\[{\]\"])", text := decode(path, data)) or path.suffix.lower() in (".json", ".jsonl"):
        records = _json(path, text)
    else:
        records, semicolons = grids.delimited(path, text)
    rows = []
    for line, record in records:
        try:
            names = _recognise(tuple(record))
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}") from error
        cells = {column: record.pop(name) for column, name in names.items()}
        rows.append(Row(path, line, cells, record, semicolons))
    if not rows:
        raise InputError(f"{path}: holds no rows")
    return rows


_recognise = lru_cache(64)(recognise)


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same key twice")
    return result


def _json(path: Path, text: str) -> grids.Records:
    """Objects one after another, on one line each or not; or an array of them, which an object may wrap."""
    # Decimals stay text, so that 0.1 is exactly a tenth.
    decoder = json.JSONDecoder(parse_float=str, parse_constant=lambda _: None, object_pairs_hook=_no_repeats)
    line, counted = 1, 0

    def skip(position: int) -> int:
        return _SPACE.match(text, position).end()  # type: ignore[union-attr]  # it matches everywhere

    def value_at(position: int) -> tuple[Any, int]:
        nonlocal line, counted
        line, counted = line + text.count("\n", counted, position), position
        try:
            value, end = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from error
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}") from error
        except RecursionError:
            value, end = None, -1
        brackets = text.count("[", position, end) + text.count("{", position, end)
        if end < 0 or (brackets >= MAX_NESTING and _too_deep(value)):
            raise InputError(f"{path}, line {line}: nested more than {MAX_NESTING} deep")
        return value, skip(end)

    def values() -> Iterator[Any]:
        position = skip(0)
        while position < len(text):
            if text[position] != "[":
                value, position = value_at(position)
                lists = [v for v in value.values() if isinstance(v, list)] if isinstance(value, dict) else []
                yield from lists[0] if len(lists) == 1 and not recognise(value).keys() - {"id", "model"} else [value]
                continue
            position = skip(position + 1)
            while not text.startswith("]", position):
                value, position = value_at(position)
                yield value
                if text.startswith(",", position):
                    position = skip(position + 1)
                elif not text.startswith("]", position):
                    raise InputError(f"{path}, line {line}: not valid JSON: a comma or ] must follow this row")
            position = skip(position + 1)

    for value in values():
        if not isinstance(value, dict):
            raise InputError(f'{path}, line {line}: a row must be an object, such as {{"question": "..."}}')
        yield line, value


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [v for c in level if isinstance(c, list | dict) for v in (c.values() if isinstance(c, dict) else c)]
        if not level:
            return False
    return True
