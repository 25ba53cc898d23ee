"""`jostle report`: one HTML file that needs nothing else, and its figures and tables for a paper."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

from jostle.store.errors import InputError
from jostle.tools import export, reader, summary
from jostle.tools.pages import figures, findings, html
from jostle.tools.pages.drawing import Chart
from jostle.tools.tables import catalogue, documents
from jostle.tools.tables.catalogue import Shown
from jostle.tools.terminal import say

# For each study: its charts, the tables that it shows, and those that it folds away. `custom` stands for all others.
_ANALYSES = "mcnemar sampling bilingual by_size by_quantisation by_level by_steps models agreement"
_SECTIONS = {
    "perturb": ("spectrum", "paired hypotheses clauses ratio published errors", _ANALYSES),
    "custom": ("spectrum", "paired hypotheses clauses ratio", f"accuracy errors {_ANALYSES}"),
    "cogmath": ("mastery dimensions", "cogmath cogmath_conditions", "cogmath_stages cogmath_dimensions models"),
    "ecp": (
        "curve depth peak",
        "ecp_errors ecp_peaks ecp_fit ecp_ablations ecp_samples",
        "ecp_peak_error ecp_chance ecp_curve ecp_depth models",
    ),
}
_VIEWS = {
    "outlook": "FROM outlook",
    "budget": "FROM budget",
    "timeline": "FROM timeline",
    "terms": "FROM hypothesis_terms",
    "flips": """FROM flips WHERE lost AND outcome = 'wrong' AND study NOT IN ('cogmath', 'ecp') AND output IS NOT NULL
                QUALIFY row_number() OVER (PARTITION BY kind ORDER BY shuffle) = 1 ORDER BY kind LIMIT 4""",
}


@dataclass(frozen=True)
class Section:
    key: str
    charts: Sequence[Chart]
    tables: Sequence[Shown]
    folded: Sequence[Shown] = ()
    flips: Sequence[Mapping[str, Any]] = ()


@dataclass(frozen=True)
class Report:
    page: str
    charts: Sequence[Chart]
    tables: Sequence[Shown]


def build(database: Path, language: str, *, spill: bool = False) -> Report:
    studies = {study for (study,) in reader.query(database, "SELECT DISTINCT study FROM settings")[0].rows}
    owners = {key: studies & {key} for key in _SECTIONS} | {"custom": studies - (_SECTIONS.keys() - {"custom"})}
    sections = {key: parts for key, parts in _SECTIONS.items() if owners[key]}
    names = list(dict.fromkeys(f"gates provenance {' '.join(' '.join(p[1:]) for p in sections.values())}".split()))
    found = reader.query(database, *_VIEWS.values(), *map(catalogue.statement, names), spill=spill)
    shown = (catalogue.shown(name, table, language) for name, table in zip(names, found[len(_VIEWS) :], strict=True))
    tables = {table.name: table for table in shown if table.blocks}
    data = {name: table.dicts() for name, table in zip(_VIEWS, found, strict=False)}
    data |= {name: table.data for name, table in tables.items()}
    charts = figures.charts_of(data, language)

    def section(key: str, drawn: Sequence[str], *groups: Sequence[str]) -> Section:
        own = owners[key]
        first, folded = ([t for name in group if (t := _of(tables.get(name), own))] for group in groups)
        pictures = [chart for chart in charts if chart.name in drawn and chart.source.partition(":")[0] in own]
        flips = [flip for flip in data["flips"] if flip["study"] in own]
        return Section(key, pictures, first or folded[:1], folded if first else folded[1:], flips)

    parts = [section(key, *map(str.split, parts)) for key, parts in sections.items()]
    costs = summary.outlook(data["outlook"], data["budget"], running=False, language=language)
    costs += [tables["provenance"]] if "provenance" in tables else []
    parts.append(Section("costs", [chart for chart in charts if chart.name == "timeline"], costs))
    page = html.render(
        "report.html",
        language,
        date=date.today(),
        findings=list(findings.findings(data, language)),
        left=sum(row["left_to_do"] for row in data["outlook"]),
        total=sum(row["total"] for row in data["outlook"]),
        gates=tables["gates"],
        gates_state=findings.gates(data["gates"]),
        sections=[part for part in parts if part.tables],
    )
    return Report(page, charts, list(tables.values()))


def _of(table: Shown | None, studies: Collection[str]) -> Shown | None:
    """The part of a table that is about these studies. One that is about none goes with the main study."""
    blocks = [block for block in table.blocks if block.data[0].get("study", "perturb") in studies] if table else []
    return replace(table, blocks=blocks) if table and blocks else None


def write(
    database: Path,
    out: Path | None = None,
    language: str = "en",
    drawn_as: str | None = None,
    set_as: str | None = None,
    *,
    spill: bool = False,
) -> None:
    """Figures and tables go into a folder beside the page."""
    out = out or database.with_name(f"{database.stem}-report.html")
    report = build(database, language, spill=spill)
    folder, files = out.with_name(f"{out.stem}-files"), {out: report.page.encode()}
    seen: Counter[str] = Counter()
    for chart in report.charts if drawn_as else ():
        seen[chart.name] += 1
        name = chart.name + f"-{seen[chart.name]}" * (seen[chart.name] > 1)
        files[folder / f"{name}.{drawn_as}"] = chart.save(drawn_as or "")
    for table in report.tables if set_as else ():
        suffix, typeset = (".tex", documents.latex) if set_as == "latex" else (".md", documents.markdown)
        files[folder / (table.name + suffix)] = typeset(table).encode()
    for path, data in files.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{path.parent} cannot be made: {error.strerror}.") from error
        with export.replacing(path, database) as draft:
            draft.write_bytes(data)
    say(f"The report is {out}" + (f", and its figures and tables are in {folder}." if len(files) > 1 else "."))
