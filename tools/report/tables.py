"""Reading a table's rows from the views, and writing its cells as text. Every medium starts from a `Table`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from typing import Any, Self

from jostle.jobs.presentation.results import Scope
from jostle.jobs.presentation.wording import Wording
from jostle.store.database import Database
from jostle.store.errors import InputError
from jostle.store.query import ResultSet, ViewRow, literal
from jostle.store.records import Setting
from jostle.tools.report import definitions
from jostle.tools.report.definitions import Format, TableDefinition
from jostle.tools.report.focus import EVERYTHING, Focus

GATES, FINGERPRINTS, EXCLUSIONS = "gates", "fingerprints", "exclusions"
_SCOPE = "concat(study, ': ', setting, ', ', condition)"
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
    header: Sequence[str] = ()
    """In place of the table's."""

    @property
    def scope(self) -> Scope:
        return Scope.of(self.data[0] if self.heading else {})

    @property
    def subject(self) -> str:
        """The heading's first line names the scope, and the rest says what the block is about within it."""
        return self.heading.partition("\n")[2]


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

    def with_blocks(self, blocks: Sequence[Block]) -> Self:
        return replace(self, blocks=list(blocks))

    def by_scope(self) -> dict[Scope, list[Block]]:
        groups: dict[Scope, list[Block]] = {}
        for block in self.blocks:
            groups.setdefault(block.scope, []).append(block)
        return groups

    def full_note(self, wording: Wording, mark: str = "*") -> str:
        """Explains the mark of a widened interval too, if there is one. A cell has a star for it, or a dagger."""
        endings = {text[-2:] for block in self.blocks for row in block.rows for text in row[self.text_columns :]}
        if not endings & {"]*", "]†"}:
            return self.note
        return wording.join([self.note, wording.say("widened", mark="†" if "]†" in endings else mark)])


def _definition(name: str) -> TableDefinition:
    known = definitions.tables()
    if name not in known:
        raise InputError(f"There is no table named {name!r}. The tables are: {', '.join(overview())}.")
    return known[name]


def statement(name: str, setting: Setting | None = None, source: str | None = None) -> str:
    """Returns the query whose result `from_result` takes: the heading, the remark, the whole row, and the cells."""
    definition = _definition(name)
    lines = [_SCOPE if line == "scope" else line for line in definition.heading] or ["''"]
    columns = [
        f"concat_ws(chr(10), {', '.join(lines)})",
        definition.remark,
        "t",
        *(column.sql for column in (*definition.columns, *definition.page_columns)),
    ]
    where = "true"
    if setting and not definition.whole_database:
        where = f"study = {literal(setting.study)} AND setting = {literal(setting.name)}"
    return f"SELECT {', '.join(columns)} FROM {source or definition.source or name} t WHERE {where}"


def fetch(
    database: Database,
    names: Sequence[str],
    setting: Setting | None = None,
    language: str = "en",
    focus: Focus = EVERYTHING,
) -> list[Table]:
    """Returns those of the tables that have rows, and then what qualifies them: exclusions and gates."""
    asked = [*names, FINGERPRINTS, EXCLUSIONS]
    if any(_definition(name).concludes for name in names):
        asked.append(GATES)
    asked = list(dict.fromkeys(asked))
    results = database.query(*(statement(name, setting) for name in asked))
    found = _those_with_rows(asked, results, language, focus)
    if not any(table.name in names for table in found):
        return []
    needs_gates = GATES in names or any(_definition(table.name).concludes for table in found)
    return [table for table in found if table.name != GATES or needs_gates]


def fetch_from(database: Database, sources: Mapping[str, str], focus: Focus) -> list[Table]:
    """`sources` has the query of each table that no view stands behind."""
    results = database.query(*(statement(name, source=source) for name, source in sources.items()))
    return _those_with_rows(list(sources), results, "en", focus)


def overview() -> list[str]:
    return [
        name
        for name, definition in definitions.tables().items()
        if not (definition.by_problem or definition.on_request)
    ]


def for_problem(database: Database, problem: str) -> list[Table]:
    names = [name for name, definition in definitions.tables().items() if definition.by_problem]
    results = database.query(*(f"{statement(name)} AND problem = {literal(problem)}" for name in names))
    return _those_with_rows(names, results, "en", EVERYTHING)


def _those_with_rows(names: Sequence[str], results: Sequence[ResultSet], language: str, focus: Focus) -> list[Table]:
    found = (from_result(name, result, language, focus) for name, result in zip(names, results, strict=True))
    return [table for table in found if table.blocks]


def from_result(
    name: str, result: ResultSet, language: str, focus: Focus = EVERYTHING, *, for_page: bool = False
) -> Table:
    definition, wording = _definition(name), definitions.wording(language)
    if for_page:
        definition = definition.model_copy(
            update={"columns": [*definition.columns, *definition.page_columns], "page_columns": []}
        )
    text_columns = takewhile(lambda column: column.format in _TEXT_FORMATS, definition.columns)
    shown = Focus(models=focus.models) if definition.whole_database else focus
    rows = (
        [focus.with_names(heading), remarks, focus.renamed(row), *(_named(value, focus) for value in values)]
        for heading, remarks, row, *values in result.rows
        if name == EXCLUSIONS or shown.keeps(row)
    )
    by_heading = groupby(rows, key=lambda row: row[0])
    return Table(
        name,
        title=wording.choose(definition.title),
        note=" ".join(wording.choose(definition.note).split()),
        header=[wording.choose((column.english, column.chinese)) for column in definition.columns],
        text_columns=len(list(text_columns)),
        blocks=[_block(heading, rows, definition, wording) for heading, rows in by_heading],
    )


def _named(value: object, focus: Focus) -> object:
    return focus.with_names(value) if isinstance(value, str) else value


def _block(heading: str, rows: Iterable[Sequence[Any]], definition: TableDefinition, wording: Wording) -> Block:
    """A remark that applies to several rows is made once, after all their names."""
    lines, data, columns = [], [], (*definition.columns, *definition.page_columns)
    names_by_remark: dict[str, list[str]] = {}
    for _, remarks, whole_row, *values in rows:
        cells = [cell(value, column.format, wording) for value, column in zip(values, columns, strict=True)]
        cells, beyond = cells[: len(definition.columns)], cells[len(definition.columns) :]
        extra = ", ".join(
            f"{column.english} {text}"
            for column, text in zip(definition.page_columns, beyond, strict=True)
            if text != "-"
        )
        lines.append(cells)
        data.append(whole_row)
        name = " ".join(text for text in cells[: definition.named_by] if text != "-")
        for remark in (*(remarks if isinstance(remarks, list) else [remarks]), extra):
            if remark:
                names_by_remark.setdefault(wording.word(remark), []).append(name)
    sentences = []
    for remark, names in names_by_remark.items():
        subjects = ", ".join(dict.fromkeys(names))
        sentences.append(f"{subjects}: {remark}" if subjects else remark)
    return Block(heading, lines, sentences, data)


def cell(value: Any, format_: Format, wording: Wording) -> str:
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
