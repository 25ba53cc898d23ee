"""`jostle dashboard`."""

from typing import Annotated

from typer import Option

from jostle.jobs import studies
from jostle.tools.commands import flags
from jostle.tools.report import dashboard


def command(
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1. 0 is any that is free.")] = 8765,
    language: flags.PageLanguage = "en",
    db: flags.DatabasePath = flags.DEFAULT_DATABASE,
) -> None:
    dashboard.serve(studies.database(db), port, language)
