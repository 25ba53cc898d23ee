"""The command line. A command imports what it needs when it runs, so that `--help` and `status` start quickly."""

import io
import math
import os
import re
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from jostle.store.errors import InputError, JostleError, Stopped

app = typer.Typer(
    help="Measure how much of a language model's math ability survives changes that should not matter.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

DATABASE = Path("jostle.duckdb")

Study = Annotated[str, Argument(help="The study.")]
Database = Annotated[Path, Option("--db", envvar="JOSTLE_DB", dir_okay=False, help="The database.")]
Config = Annotated[Path | None, Option(envvar="JOSTLE_CONFIG", help="The configuration.  [default: jostle.toml]")]
Data = Annotated[Path | None, Option(help="Your own templates, or your Math23K file to add each record's own text.")]
Draws = Annotated[int, Option(min=1, max=100, help="How many `numbers` variants each template gives.")]
Level = Annotated[str | None, Option(help="primary, junior, all, a grade such as 5, or 3-6.  [default: primary]")]
Limit = Annotated[int | None, Option(min=1, help="Only the first so many problems, each with all its variants.")]
Seed = Annotated[int, Option(min=0, max=2**63 - 1, help="Seeds the numbers, the order, sampling and the bootstrap.")]


def _command() -> str:
    return shlex.join(sys.argv).encode(errors="replace").decode()


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise Stopped(f"Interrupted. To resume: {_command()}") from None


def _money(text: str) -> Decimal:
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{0,12})?|\.[0-9]{1,12}", text):
        raise typer.BadParameter("give an amount of CNY, such as 100 or 2.5")
    return Decimal(text)


Budget = Annotated[
    Decimal | None,
    Option(parser=_money, metavar="CNY", help="Caps the database's total spend, and is stored.  [at first: 100]"),
]
Served = Annotated[Literal["old", "new"] | None, Option(help="Which to go on with, after a model's version changed.")]


@app.command("plan", help="Estimate a run's calls, tokens, money and hours, without spending anything.")
@app.command("run", help="Run a study, or resume it, and print the paired table.")
def run_or_plan(
    context: typer.Context,
    study: Study = "perturb",
    model: Annotated[
        list[str] | None, Option(help="A model's name, or a GGUF file. May repeat. With none, a short pilot runs.")
    ] = None,
    data: Data = None,
    limit: Limit = None,
    seed: Seed = 0,
    samples: Annotated[int, Option(min=1, max=1000, help="Replies to each item.")] = 1,
    temperature: Annotated[float, Option(min=0, max=2, help="0 is greedy.")] = 0.0,
    prompt: Annotated[Path | None, Option(help="A text file with {question} in it, to replace the prompt.")] = None,
    draws: Draws = 2,
    level: Level = None,
    budget: Budget = None,
    served: Served = None,
    db: Database = DATABASE,
    config: Config = None,
) -> None:
    from jostle.jobs.study import Options
    from jostle.tools import plan, run
    from jostle.tools.order import Order

    if math.isnan(temperature):
        raise InputError("--temperature must be a number from 0 to 2.")
    options = Options(data, seed, limit, draws, level)
    order = Order(
        study, model or [], options, db, _command(), config, prompt, abs(temperature), samples, budget, served
    )
    if context.info_name == "plan":
        plan.show(order)
        return
    with _resumable():
        run.run(order)


@app.command()
def models(config: Config = None) -> None:
    """List the models, and what each still needs."""
    from jostle.tools import models

    models.show(config)


@app.command()
def items(
    study: Study = "perturb",
    data: Data = None,
    limit: Limit = None,
    seed: Seed = 0,
    draws: Draws = 2,
    level: Level = None,
) -> None:
    """Print a study's questions and answers as JSON Lines."""
    import orjson

    from jostle.jobs import studies
    from jostle.jobs.study import Options

    _, built = studies.load(study).build(Options(data, seed, limit, draws, level))
    for item in built:
        answer = "; ".join(expected.answer for expected in item.expected)
        row = {"problem": item.problem, "variant": item.variant, "kind": item.kind, "question": item.question}
        print(orjson.dumps(row | {"answer": answer, "meta": item.meta}).decode())


@app.command()
def verify(
    templates: Annotated[Path | None, Argument(help="A folder or a file.  [default: the bank]")] = None,
    seeds: Annotated[int, Option(min=1, help="How many seeds to draw each template on.")] = 20,
) -> None:
    """Check templates, and report every broken one."""
    from jostle.jobs.perturb import folder

    files = folder.template_files(templates or folder.BANK)
    faults = []
    for file in files:
        try:
            folder.verify(file, seeds)
        except InputError as error:
            faults.append(str(error))
    print(f"{len(files) - len(faults)} of {len(files)} templates verified on {seeds} seeds")
    if faults:
        raise InputError("\n".join(faults))


@app.command()
def templatize(
    file: Annotated[Path, Argument(help="Math23K or Ape210K records: text, equation and answer.")],
    out: Annotated[Path | None, Option(file_okay=False, help="The folder.  [default: NAME-templates]")] = None,
    limit: Annotated[int | None, Option(min=1, help="Only the first so many records.")] = None,
    agent_model: Annotated[str | None, Option(help="Writes and judges distractors and retellings.")] = None,
    budget: Budget = None,
    served: Served = None,
    db: Database = DATABASE,
    config: Config = None,
) -> None:
    """Turn your own records into templates, and report what was rejected and why."""
    from jostle.tools.agent import AgentOrder
    from jostle.tools.templatize import templatize

    agent = AgentOrder(agent_model, db, _command(), config, budget, served) if agent_model else None
    with _resumable():
        templatize(file, out or Path(f"{file.stem}-templates"), limit, agent)


@app.command()
def sql(
    statement: Annotated[str, Argument(help="One SELECT.")],
    style: Annotated[Literal["table", "json", "csv"], Option("--format")] = "table",
    db: Database = DATABASE,
) -> None:
    """Query the views, during a run or after it."""
    from jostle.tools import reader, terminal

    terminal.print_rows(reader.query(db, statement)[0], style)


@app.command()
def status(
    watch: Annotated[bool, Option("--watch", help="Refresh until Ctrl-C.")] = False,
    as_json: Annotated[bool, Option("--json", help="One JSON object.")] = False,
    db: Database = DATABASE,
) -> None:
    """Show progress and the paired table so far."""
    from jostle.tools import status

    status.show(db, as_json=as_json, watch=watch)


@app.command()
def bench(
    prompts: Annotated[int, Option(min=1, help="How many of the bank's prompts the engine answers.")] = 128,
    rounds: Annotated[int, Option(min=1, help="The contenders alternate, and the medians are reported.")] = 3,
    gguf: Annotated[Path | None, Option(help="In place of the random-weight model of Qwen2.5-1.5B's shape.")] = None,
) -> None:
    """Measure the local engine against Llama.create_completion."""
    from jostle.tools.bench import local

    local.report(gguf, prompts, rounds)


def _expected(error: BaseException) -> JostleError | None:
    """Task groups wrap what their tasks raise."""
    if isinstance(error, BaseExceptionGroup):
        found = [_expected(inner) for inner in error.exceptions]
        return found[0] if all(found) else None
    return error if isinstance(error, JostleError) else None


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # as in `jostle items | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        if not (expected := _expected(error)):
            raise
        from jostle.tools.terminal import say

        say(str(expected))
        sys.exit(expected.status)
