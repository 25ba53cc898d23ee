"""Reading a table's rows from the views, and writing its cells as text. Every medium starts from a `Table`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from typing import Any

from jostle.jobs.presentation.wording import Wording
from jostle.store.database import Database
from jostle.store.errors import InputError
from jostle.store.query import ResultSet, ViewRow, literal
from jostle.store.records import Setting
from jostle.tools.report import definitions
from jostle.tools.report.definitions import Format, TableDefinition

GATES, FINGERPRINTS = "gates", "fingerprints"
_TEXT_FORMATS = ("text", "word", "list")
_NUMBER_FORMATS: dict[Format, Callable[[float], str]] = {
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
    """Rows under one heading, such as one model's in one setting."""

    heading: str
    rows: list[list[str]]
    remarks: list[str]
    data: list[ViewRow]
    """The view's own row behind each of `rows`."""


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    note: str
    header: list[str]
    text_columns: int
    """So many of the first columns hold text, and the rest hold figures."""
    blocks: list[Block]

    @property
    def data(self) -> list[ViewRow]:
        return [row for block in self.blocks for row in block.data]


def _definition(name: str) -> TableDefinition:
    known = definitions.tables()
    if name not in known:
        raise InputError(f"There is no table named {name!r}. The tables are: {', '.join(known)}.")
    return known[name]


def statement(name: str, setting: Setting | None = None) -> str:
    """Returns the query whose result `from_result` takes: the heading, the remark, the whole row, and the cells."""
    definition = _definition(name)
    columns = [definition.heading, definition.remark, "t", *(column.sql for column in definition.columns)]
    where = "true"
    if setting and not definition.whole_database:
        where = f"study = {literal(setting.study)} AND setting = {literal(setting.name)}"
    return f"SELECT {', '.join(columns)} FROM {definition.source or name} t WHERE {where}"


def fetch(
    database: Database,
    names: Sequence[str],
    setting: Setting | None = None,
    language: str = "en",
) -> list[Table]:
    """Returns those of the tables that have rows, and then what qualifies them: mixed fingerprints, and the gates."""
    asked = [*names, FINGERPRINTS]
    if any(_definition(name).concludes for name in names):
        asked.append(GATES)
    asked = list(dict.fromkeys(asked))
    results = database.query(*(statement(name, setting) for name in asked))
    found = _those_with_rows(asked, results, language)
    if not any(table.name in names for table in found):
        return []
    needs_gates = GATES in names or any(_definition(table.name).concludes for table in found)
    return [table for table in found if table.name != GATES or needs_gates]


def overview() -> list[str]:
    return [name for name, definition in definitions.tables().items() if not definition.by_problem]


def for_problem(database: Database, problem: str) -> list[Table]:
    names = [name for name, definition in definitions.tables().items() if definition.by_problem]
    results = database.query(*(f"{statement(name)} AND problem = {literal(problem)}" for name in names))
    return _those_with_rows(names, results, "en")


def _those_with_rows(names: Sequence[str], results: Sequence[ResultSet], language: str) -> list[Table]:
    return [from_result(name, result, language) for name, result in zip(names, results, strict=True) if result.rows]


def from_result(name: str, result: ResultSet, language: str) -> Table:
    definition, wording = _definition(name), definitions.wording(language)
    text_columns = takewhile(lambda column: column.format in _TEXT_FORMATS, definition.columns)
    by_heading = groupby(result.rows, key=lambda row: row[0])
    return Table(
        name,
        title=wording.choose(definition.title),
        note=" ".join(wording.choose(definition.note).split()),
        header=[wording.choose((column.english, column.chinese)) for column in definition.columns],
        text_columns=len(list(text_columns)),
        blocks=[_block(heading, rows, definition, wording) for heading, rows in by_heading],
    )


def _block(heading: str, rows: Iterable[Sequence[Any]], definition: TableDefinition, wording: Wording) -> Block:
    """A remark that applies to several rows is made once, after all their names."""
    lines, data = [], []
    names_by_remark: dict[str, list[str]] = {}
    for _, remarks, whole_row, *values in rows:
        cells = [_cell(value, column.format, wording) for value, column in zip(values, definition.columns, strict=True)]
        lines.append(cells)
        data.append(whole_row)
        name = " ".join(cell for cell in cells[: definition.named_by] if cell != "-")
        for remark in remarks if isinstance(remarks, list) else [remarks]:
            if remark:
                names_by_remark.setdefault(wording.word(remark), []).append(name)
    sentences = []
    for remark, names in names_by_remark.items():
        subjects = ", ".join(dict.fromkeys(names))
        sentences.append(f"{subjects}: {remark}" if subjects else remark)
    return Block(heading, lines, sentences, data)


def _cell(value: Any, format_: Format, wording: Wording) -> str:
    if value is None or (isinstance(value, list) and None in value):
        return "-"
    match format_:
        case "text":
            return str(value)
        case "word":
            return wording.word(value)
        case "list":
            return ", ".join(value)
    write = _NUMBER_FORMATS[format_]
    if not isinstance(value, list):
        return write(value)
    low, high, *widened = value
    if format_ == "whole":
        return f"{write(low)}/{write(high)}"
    interval = f"[{write(low)}, {write(high)}]"
    if widened:
        interval += "*" if widened[0] else " "
    return interval
