"""The flags that several commands share."""

import re
import shlex
import sys
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

DATABASE = Path("jostle.duckdb")


def command_line() -> str:
    """As it would be typed again."""
    return shlex.join(sys.argv).encode(errors="replace").decode()


def _money(text: str) -> Decimal:
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{0,12})?|\.[0-9]{1,12}", text):
        raise typer.BadParameter("give an amount of CNY, such as 100 or 2.5")
    return Decimal(text)


Budget = Annotated[
    Decimal | None,
    Option(parser=_money, metavar="CNY", help="Caps the database's total spend, and is stored.  [at first: 100]"),
]
Served = Annotated[Literal["old", "new"] | None, Option(help="Which to go on with, after a model's version changed.")]
Study = Annotated[str, Argument(help="perturb, sampling, bilingual, gsm8k, cogmath, ecp or custom.")]
Database = Annotated[Path, Option("--db", envvar="JOSTLE_DB", dir_okay=False, help="The database.")]
Config = Annotated[Path | None, Option(envvar="JOSTLE_CONFIG", help="The configuration.  [default: jostle.toml]")]
Data = Annotated[Path | None, Option(help="Your file of problems. For perturb: templates, or Math23K itself.")]
Draws = Annotated[int, Option(min=1, max=100, help="How many `numbers` variants each template gives.")]
Level = Annotated[str | None, Option(help="primary, junior, all, a grade such as 5, or 3-6.  [default: primary]")]
Limit = Annotated[int | None, Option(min=1, help="Only the first so many problems, each with all its variants.")]
Seed = Annotated[int, Option(min=0, max=2**63 - 1, help="Seeds the numbers, the order, sampling and the bootstrap.")]
Language = Annotated[Literal["zh", "en"] | None, Option(help="Of the questions and the prompt.")]
Condition = Annotated[
    str | None, Option(help="For cogmath: plain, cot or example, with commas, or all.  [default: plain]")
]
AgentModel = Annotated[str | None, Option(help="For cogmath: writes and judges the inquiries for your --data.")]
Sizes = Annotated[
    str | None, Option("--n", help="For ecp: numbers of variables, with commas.  [default: 18,36,72,144]")
]
Densities = Annotated[
    str | None, Option("--p", help="For ecp: edge probabilities, with commas.  [default: 11 for each n]")
]
Graphs = Annotated[int, Option(min=1, max=10_000, help="For ecp: graphs for each n and p.")]
Queries = Annotated[int, Option("--k", min=1, max=100, help="For ecp: queries about each graph.")]
Pairs = Annotated[Literal["uniform", "depth"], Option(help="For ecp: how the queries are drawn.")]
Ablation = Annotated[
    str | None, Option(help="For ecp: rules, examples, graph, single, chinese or pass5, with commas, or all.")
]
PageLanguage = Annotated[Literal["en", "zh"], Option(help="Of the page.")]
