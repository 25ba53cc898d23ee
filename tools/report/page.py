"""The report: one HTML file that needs nothing else, and its figures and tables for a paper."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from jostle.jobs import studies
from jostle.jobs.presentation.charts import Chart
from jostle.jobs.presentation.results import Results
from jostle.jobs.presentation.wording import Wording
from jostle.store.database import Database
from jostle.store.errors import InputError
from jostle.store.query import ViewRow
from jostle.tools import output
from jostle.tools.report import contents, definitions, documents, html, summary, tables
from jostle.tools.report.tables import FINGERPRINTS, GATES, Table

log = logging.getLogger(__name__)

_FLIPS = """FROM flips
WHERE lost AND outcome = 'wrong' AND output IS NOT NULL AND NOT list_contains(unpaired_studies(), study)
QUALIFY row_number() OVER (PARTITION BY kind ORDER BY shuffle) = 1
ORDER BY kind LIMIT 4"""
_OUTLOOK = "SELECT * REPLACE (publishable(latest_error) AS latest_error) FROM outlook"


@dataclass(frozen=True)
class Section:
    title: str
    intro: str
    charts: Sequence[Chart]
    tables: Sequence[Table]
    folded: Sequence[Table] = ()
    flips: Sequence[ViewRow] = ()


@dataclass(frozen=True)
class Report:
    page: str
    charts: Sequence[Chart]
    tables: Sequence[Table]


@dataclass(frozen=True)
class _Material:
    """Everything that the sections are made from."""

    wording: Wording
    results: Results
    tables: Mapping[str, Table]
    """Only the tables that have rows."""
    charts: Sequence[Chart]


def build(database: Database, language: str) -> Report:
    folders = _folders_with_results(database)
    material = _read(database, folders, language)
    sections = [*(_study_section(folder, material) for folder in folders), _costs_section(material)]
    outlook = material.results.rows("outlook")
    page = html.render(
        "report.html",
        language,
        date=date.today(),
        findings=contents.findings(material.results, material.wording),
        section_title=lambda study: material.wording.choose(
            definitions.sections()[definitions.section_of(study)].title
        ),
        left=sum(model["left_to_do"] for model in outlook),
        total=sum(model["total"] for model in outlook),
        gates=material.tables[GATES],
        gates_state=_state_of_gates(material.results.rows(GATES)),
        sections=[section for section in sections if section.tables],
    )
    return Report(page, material.charts, list(material.tables.values()))


def _folders_with_results(database: Database) -> list[str]:
    needed = {definitions.section_of(row["study"]) for row in database.rows("SELECT DISTINCT study FROM settings")}
    return [folder for folder in definitions.sections() if folder in needed]


def _read(database: Database, folders: Sequence[str], language: str) -> _Material:
    """Reads all that these folders' sections show, from one snapshot of the database."""
    table_names, view_names = [GATES, "provenance", FINGERPRINTS, "accuracy"], ["budget", "timeline"]
    for folder in folders:
        section = definitions.sections()[folder]
        table_names += [*section.tables, *section.folded]
        view_names += section.views
    table_statements = {name: tables.statement(name) for name in table_names}
    view_statements = {name: f"FROM {name}" for name in view_names} | {"flips": _FLIPS, "outlook": _OUTLOOK}
    found = iter(database.query(*table_statements.values(), *view_statements.values()))

    all_tables = [tables.from_result(name, next(found), language) for name in table_statements]
    rows = {table.name: table.data for table in all_tables} | {name: next(found).dicts() for name in view_statements}
    wording, results = definitions.wording(language), Results(rows)
    with_rows = {table.name: table for table in all_tables if table.blocks}
    return _Material(wording, results, with_rows, contents.charts(results, wording))


def _study_section(folder: str, material: _Material) -> Section:
    def belongs_here(study: str) -> bool:
        return definitions.section_of(study) == folder

    def own_parts(names: Sequence[str]) -> Iterator[Table]:
        for name in names:
            if table := material.tables.get(name):
                # A table whose rows are about no study goes with the main one.
                blocks = [block for block in table.blocks if belongs_here(block.data[0].get("study", studies.MAIN))]
                if blocks:
                    yield replace(table, blocks=blocks)

    definition = definitions.sections()[folder]
    shown, folded = list(own_parts(definition.tables)), list(own_parts(definition.folded))
    if folded and not shown:
        shown.append(folded.pop(0))
    return Section(
        title=material.wording.choose(definition.title),
        intro=material.wording.choose(definition.intro),
        charts=[chart for chart in material.charts if chart.scope and belongs_here(chart.scope.study)],
        tables=shown,
        folded=folded,
        flips=[flip for flip in material.results.rows("flips") if belongs_here(flip["study"])],
    )


def _costs_section(material: _Material) -> Section:
    wording, [budget] = material.wording, material.results.rows("budget")
    shown = summary.work_tables(material.results.rows("outlook"), budget, wording, running=False)
    shown += [material.tables[name] for name in ("provenance", FINGERPRINTS) if name in material.tables]
    charts = [chart for chart in material.charts if not chart.scope]
    return Section(wording.say("costs"), wording.say("costs_intro"), charts, shown)


def _state_of_gates(gates: Sequence[ViewRow]) -> str:
    """Returns the key of the sentence about them."""
    states = {gate["state"] for gate in gates if gate["binds"]}
    if "failed" in states:
        return "gates_failed"
    if any(gate["binds"] and gate["failed_before"] for gate in gates):
        return "gates_changed"
    return "gates_passed" if states == {"passed"} else "gates_open"


def write(
    database: Database,
    out: Path | None = None,
    language: str = "en",
    *,
    figure_format: str | None = None,
    table_format: str | None = None,
) -> None:
    """Figures and tables go into a folder beside the page. Nothing is written until all of it has been made."""
    out = out or database.path.with_name(f"{database.path.stem}-report.html")
    report = build(database, language)
    extras: dict[str, bytes] = {}
    if figure_format:
        extras |= _figure_files(report.charts, figure_format)
    if table_format:
        extras |= _table_files(report.tables, table_format)

    folder = out.with_name(f"{out.stem}-files")
    _save(out, report.page.encode(), database)
    for name, data in extras.items():
        _save(folder / name, data, database)
    log.info(f"The report is {out}, and its figures and tables are in {folder}." if extras else f"The report is {out}.")


def _figure_files(charts: Sequence[Chart], file_format: str) -> dict[str, bytes]:
    """A second chart of one name, for another setting, is NAME-2."""
    files = {}
    counts: Counter[str] = Counter()
    for chart in charts:
        counts[chart.name] += 1
        stem = chart.name if counts[chart.name] == 1 else f"{chart.name}-{counts[chart.name]}"
        files[f"{stem}.{file_format}"] = chart.save(file_format)
    return files


def _table_files(shown: Sequence[Table], table_format: str) -> dict[str, bytes]:
    if table_format == "latex":
        return {f"{table.name}.tex": documents.latex(table).encode() for table in shown}
    return {f"{table.name}.md": documents.markdown(table).encode() for table in shown}


def _save(path: Path, data: bytes, database: Database) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path.parent} cannot be made: {error.strerror}.") from error
    with output.replacing(path, database) as draft:
        draft.write_bytes(data)
