"""`jostle sql`."""

from typing import Annotated, Literal

import orjson
from typer import Argument, Option

from jostle.jobs import studies
from jostle.jobs.presentation.text import grid
from jostle.tools import output
from jostle.tools.commands import flags


def command(
    statement: Annotated[str, Argument(help="One SELECT.")],
    style: Annotated[Literal["table", "json", "csv"], Option("--format")] = "table",
    db: flags.DatabasePath = flags.DEFAULT_DATABASE,
) -> None:
    [result] = studies.database(db).query(statement)
    if style == "json":
        print(orjson.dumps(result.dicts()).decode())
    elif style == "csv":
        output.print_csv(result)
    else:
        rows = [["NULL" if value is None else output.as_text(value) for value in row] for row in result.rows]
        print(grid(result.columns, rows, text_columns=len(result.columns)))
