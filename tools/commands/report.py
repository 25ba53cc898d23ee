"""`jostle report`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from jostle.jobs import studies
from jostle.tools.commands import flags
from jostle.tools.report import page


def command(
    out: Annotated[Path | None, Option(dir_okay=False, help="[default: jostle-report.html, by the database]")] = None,
    language: flags.PageLanguage = "en",
    figures: Annotated[Literal["svg", "pdf"] | None, Option(help="Also write each figure as a file.")] = None,
    tables: Annotated[Literal["markdown", "latex"] | None, Option(help="Also write each table as a file.")] = None,
    db: flags.DatabasePath = flags.DEFAULT_DATABASE,
) -> None:
    page.write(studies.database(db), out, language, figure_format=figures, table_format=tables)
