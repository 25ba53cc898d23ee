"""The tables by name, and their rows as text."""

import re
import tomllib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from jostle.store.errors import InputError
from jostle.store.query import Table, literal
from jostle.store.records import Setting
from jostle.tools import reader

_FORMATS: dict[str, Callable[[Any], str]] = {
    "text": str,
    "list": ", ".join,
    "word": str,
    "count": lambda n: f"{n:.0f}",
    "number": lambda x: f"{x:.2f}",
    "small": lambda x: f"{x:.3g}",
    "percent": lambda x: f"{100 * x:.1f}",
    "points": lambda x: f"{100 * x:+.1f}".replace("-0.0", "+0.0"),
    "p": lambda p: "<.001" if p < 0.001 else f"{p:.3f}",
    "whole": lambda x: f"{100 * x:.0f}",
}


@dataclass(frozen=True)
class Block:
    heading: str
    rows: list[list[str]]
    remarks: list[str]
    data: list[dict[str, Any]]
    """The view's own row behind each of `rows`."""


@dataclass(frozen=True)
class Shown:
    name: str
    title: str
    note: str
    header: list[str]
    left: int
    """So many of the first columns are text, and the rest figures."""
    blocks: list[Block]

    @property
    def data(self) -> list[dict[str, Any]]:
        return [row for block in self.blocks for row in block.data]


@cache
def definitions() -> dict[str, dict[str, Any]]:
    """A column is [SQL, format, English, Chinese]. Two values make an interval, or with the format `whole`, a pair."""
    files = sorted(Path(__file__).parent.glob("[0-9]*.toml"))
    return {name: table for file in files for name, table in tomllib.loads(file.read_text("utf-8")).items()}


@cache
def _chinese() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("words.toml").read_text("utf-8"))


def word(text: str, language: str) -> str:
    """The views' own words, such as a verdict. `{}` in an entry stands for any text. Others stay."""
    if language != "zh":
        return text
    if text in _chinese():
        return _chinese()[text]
    for english, chinese in _chinese().items():
        if english.count("{}") == 1 and (found := re.fullmatch(re.escape(english).replace(r"\{\}", "(.+)"), text)):
            return chinese.format(found[1])
    return text


def statement(name: str, setting: Setting | None = None) -> str:
    if name not in definitions():
        raise InputError(f"There is no table named {name!r}. The tables are: {', '.join(definitions())}.")
    table = definitions()[name]
    columns = [
        table.get("heading", "''"),
        table.get("remark", "NULL"),
        "t",
        *(column[0] for column in table["columns"]),
    ]
    where = "true"
    if setting and not table.get("whole_database"):
        where = f"study = {literal(setting.study)} AND setting = {literal(setting.name)}"
    return f"SELECT {', '.join(columns)} FROM {table.get('from', name)} t WHERE {where}"


def fetch(
    database: Path, names: Sequence[str], setting: Setting | None = None, language: str = "en", *, spill: bool = False
) -> list[Shown]:
    """Those that have rows. A table of conclusions is never shown without the gates."""
    if "gates" not in names and any(definitions().get(name, {}).get("concludes") for name in names):
        tables = fetch(database, [*names, "gates"], setting, language, spill=spill)
        return tables if any(definitions()[table.name].get("concludes") for table in tables) else tables[:-1]
    found = reader.query(database, *(statement(name, setting) for name in names), spill=spill)
    return [shown(name, table, language) for name, table in zip(names, found, strict=True) if table.rows]


def overview() -> list[str]:
    """Every table but those with a line for each reply."""
    return [name for name, table in definitions().items() if not table.get("by_problem")]


def for_problem(database: Path, problem: str) -> list[Shown]:
    names = [name for name in definitions() if name not in overview()]
    found = reader.query(database, *(f"{statement(name)} AND problem = {literal(problem)}" for name in names))
    return [shown(name, table) for name, table in zip(names, found, strict=True) if table.rows]


def shown(name: str, found: Table, language: str = "en") -> Shown:
    table, at = definitions()[name], language == "zh"
    formats = [column[1] for column in table["columns"]]

    def block(heading: str, rows: Iterable[Sequence[Any]]) -> Block:
        lines, remarks, data = [], dict[str, list[str]](), []
        for _, remark, whole, *values in rows:
            data.append(whole)
            lines.append([_cell(value, style, language) for value, style in zip(values, formats, strict=True)])
            for text in filter(None, remark if isinstance(remark, list) else [remark]):
                name = " ".join(cell for cell in lines[-1][: table.get("named_by", 1)] if cell != "-")
                remarks.setdefault(word(text, language), []).append(name)
        said = [f"{', '.join(dict.fromkeys(names))}: {remark}".removeprefix(": ") for remark, names in remarks.items()]
        return Block(heading, lines, said, data)

    left = next((i for i, style in enumerate(formats) if style not in ("text", "word", "list")), len(formats))
    blocks = [block(heading, rows) for heading, rows in groupby(found.rows, lambda row: row[0])]
    header = [column[2 + at] for column in table["columns"]]
    return Shown(name, table["title"][at], " ".join(table["note"][at].split()), header, left, blocks)


def _cell(value: Any, style: str, language: str) -> str:
    if value is None or (isinstance(value, list) and None in value):
        return "-"
    if not isinstance(value, list) or style == "list":
        return word(value, language) if style == "word" else _FORMATS[style](value)
    low, high, *mark = value
    ends = [_FORMATS[style](end) for end in (low, high)]
    return "/".join(ends) if style == "whole" else f"[{', '.join(ends)}]" + "".join("*" if m else " " for m in mark)
