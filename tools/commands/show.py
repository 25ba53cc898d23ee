"""`jostle show`."""

from typing import Annotated

from typer import Argument, Option

from jostle.jobs import studies
from jostle.tools.commands import flags
from jostle.tools.report import tables
from jostle.tools.report.text import plain


def command(
    names: Annotated[list[str] | None, Argument(help=f"Any of {', '.join(tables.overview())}.  [default: all]")] = None,
    problem: Annotated[str | None, Option(help="Show this problem's own results, where its study lists them.")] = None,
    db: flags.DatabasePath = flags.DEFAULT_DATABASE,
) -> None:
    database = studies.database(db)
    found = tables.for_problem(database, problem) if problem else tables.fetch(database, names or tables.overview())
    print(plain(found) or "There is nothing to show yet.")
