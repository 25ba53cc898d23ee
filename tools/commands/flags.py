"""The flags that several commands share."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

DEFAULT_DATABASE = Path("jostle.duckdb")


def _money(text: str) -> Decimal:
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{0,12})?|\.[0-9]{1,12}", text):
        raise typer.BadParameter("give an amount of CNY, such as 100 or 2.5")
    return Decimal(text)


Budget = Annotated[
    Decimal | None,
    Option(parser=_money, metavar="CNY", help="Caps the database's total spend, and is stored.  [at first: 100]"),
]
Served = Annotated[
    Literal["old", "new", "same"] | None,
    Option(help="After a model's version or address changed: which to go on with, or that the two are the same."),
]
DatabasePath = Annotated[Path, Option("--db", envvar="JOSTLE_DB", dir_okay=False, help="The database.")]
ConfigPath = Annotated[Path | None, Option(envvar="JOSTLE_CONFIG", help="The configuration.  [default: jostle.toml]")]
PageLanguage = Annotated[Literal["en", "zh"], Option(help="The language of the page.")]
