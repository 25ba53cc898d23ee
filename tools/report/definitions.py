"""The format of a report.toml, and all of them together: the shared one, and then each study's."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from jostle.jobs import studies
from jostle.jobs.presentation.wording import Wording

Bilingual = tuple[str, str]
"""A text in English, and then in Chinese."""
Format = Literal["text", "list", "word", "count", "number", "small", "percent", "points", "p", "whole"]


class Column(NamedTuple):
    sql: str
    """A list of two values is an interval, or with the format `whole`, a pair. A third marks a widened interval."""
    format: Format
    english: str
    chinese: str


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class TableDefinition(_Entry):
    title: Bilingual
    note: Bilingual
    columns: list[Column]
    page_columns: list[Column] = []
    """These follow `columns` on a page and in a paper. A terminal has no room, and gives each row's as a remark."""
    source: str | None = Field(None, alias="from")
    """What is queried, if not the view that has the table's name."""
    heading: list[str] = []
    """SQL for each line of the heading of a block of rows. `scope` stands for its study, setting and condition."""
    remark: str = "NULL"
    """SQL for a remark on a row, or a list of them."""
    named_by: int = 1
    """A remark names its row by so many of the first cells."""
    concludes: bool = False
    """A table of conclusions is never shown without the gates."""
    whole_database: bool = False
    """Its rows belong to no setting."""
    by_problem: bool = False
    """It has a line for each reply, and so is shown only for one problem."""
    on_request: bool = False
    """A command of its own gives its query."""
    both_languages: bool = False
    """Its rows compare Chinese with English, and are filed under the English condition."""
    last: bool = False
    """`jostle show` prints it after the studies' own tables."""


class SectionDefinition(_Entry):
    """A study's part of the report."""

    title: Bilingual
    intro: Bilingual
    tables: list[str]
    folded: list[str] = []
    """These tables are shown on request."""
    views: list[str] = []
    """Its report.py needs the rows of these views too."""
    statistics: Bilingual | None = None
    """A paper's methods say this, in place of what they say of the paired comparison."""
    paper: list[str] = []
    """What goes into the paper, in order: tables/NAME or figures/NAME."""
    headline: bool = True
    """Its results are among the findings at the top of the report."""
    takes_the_rest: bool = False
    """It shows the results of every study that has no section of its own."""

    @property
    def paper_tables(self) -> list[str]:
        return [entry.removeprefix("tables/") for entry in self.paper if entry.startswith("tables/")]


class ReportFile(_Entry):
    paired: bool = True
    """The shared tables compare the study's variants with its originals."""
    status: list[str] = []
    """`jostle status` shows these tables."""
    dashboard: list[str] = []
    """The dashboard draws its charts from these tables and views too."""
    bundle: list[str] = []
    """A bundle holds a readable copy of these views."""
    section: SectionDefinition | None = None
    tables: dict[str, TableDefinition] = {}
    prose: dict[str, Bilingual] = {}
    words: dict[str, str] = {}
    kinds: dict[str, Bilingual] = {}
    terms: dict[str, Bilingual] = {}


@cache
def of_studies() -> dict[str, ReportFile]:
    return {folder: ReportFile(**studies.report_file(folder)) for folder in studies.in_reading_order()}


@cache
def files() -> list[ReportFile]:
    shared = ReportFile(**tomllib.loads(Path(__file__).with_name("report.toml").read_text("utf-8")))
    return [shared, *of_studies().values()]


@cache
def tables() -> dict[str, TableDefinition]:
    named = [entry for file in files() for entry in file.tables.items()]
    return dict(sorted(named, key=lambda entry: entry[1].last))


def sections() -> dict[str, SectionDefinition]:
    return {folder: file.section for folder, file in of_studies().items() if file.section}


def section_of(study: str) -> str:
    """Returns the folder whose section shows this study's results."""
    if study in sections():
        return study
    return next(folder for folder, section in sections().items() if section.takes_the_rest)


@cache
def wording(language: str) -> Wording:
    return Wording(
        language,
        prose={key: text for file in files() for key, text in file.prose.items()},
        words={english: chinese for file in files() for english, chinese in file.words.items()},
        kinds={kind: phrase for file in files() for kind, phrase in file.kinds.items()},
        terms={word: phrase for file in files() for word, phrase in file.terms.items()},
    )
