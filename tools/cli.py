"""The command line. A command imports what it needs when it runs, so that `--help` and `status` start quickly."""

import io
import os
import shlex
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from jostle.store.errors import InputError, Stopped, expected
from jostle.tools import flags
from jostle.tools.flags import DATABASE

if TYPE_CHECKING:
    from jostle.jobs.study import Options

app = typer.Typer(
    help="Measure how much of a language model's math ability survives changes that should not matter.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"jostle {version('jostle')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")] = False,
) -> None:
    pass


def _command() -> str:
    return shlex.join(sys.argv).encode(errors="replace").decode()


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        from jostle.tools import night

        raise Stopped(f"Stopped by {night.reason or 'a signal'}.") from None


def _options(given: Mapping[str, Any], *, is_plan: bool = False) -> "Options":
    from jostle.jobs.study import Options

    values = {field.name: given[field.name] for field in fields(Options) if field.name in given}
    if name := given["agent_model"]:
        from jostle.tools.agent import AgentOrder
        from jostle.tools.author import StoredAuthor

        order = AgentOrder(name, given["db"], _command(), given["config"], given["budget"], given["served"])
        values["agent_model"] = StoredAuthor(order, is_plan)
    return Options(**values)


@app.command("plan", help="Estimate a run's calls, tokens, money and hours, without spending anything.")
@app.command("run", help="Run a study, or resume it, and print the paired table.")
def run_or_plan(
    context: typer.Context,
    study: flags.Study = "perturb",
    model: Annotated[
        list[str] | None, Option(help="A model's name, or a GGUF file. May repeat. With none, a short pilot runs.")
    ] = None,
    data: flags.Data = None,
    limit: flags.Limit = None,
    seed: flags.Seed = 0,
    samples: Annotated[int, Option(min=1, max=1000, help="Replies to each item.")] = 1,
    temperature: Annotated[float, Option(min=0, max=2, help="0 is greedy.")] = 0.0,
    prompt: Annotated[Path | None, Option(help="A text file with {question} in it, to replace the prompt.")] = None,
    language: flags.Language = None,
    draws: flags.Draws = 2,
    level: flags.Level = None,
    condition: flags.Condition = None,
    agent_model: flags.AgentModel = None,
    n: flags.Sizes = None,
    p: flags.Densities = None,
    graphs: flags.Graphs = 10,
    k: flags.Queries = 10,
    pairs: flags.Pairs = "uniform",
    ablation: flags.Ablation = None,
    stop_loops: Annotated[bool, Option("--stop-loops", help="End a local reply that repeats itself exactly.")] = False,
    ray: Annotated[str | None, Option(metavar="HOST:PORT", help="Run local models on this Ray cluster.")] = None,
    budget: flags.Budget = None,
    served: flags.Served = None,
    until: Annotated[str | None, Option(metavar="07:30", help="Stop at this time of day.")] = None,
    span: Annotated[str | None, Option("--for", metavar="8h", help="Stop after so long.")] = None,
    detach: Annotated[bool, Option("--detach", help="Run in the background.")] = False,
    report: Annotated[bool, Option(envvar="JOSTLE_REPORT", help="Write the report at the end.")] = True,
    db: flags.Database = DATABASE,
    config: flags.Config = None,
) -> None:
    from jostle.tools import control, night

    is_plan, end = context.info_name == "plan", night.deadline(until, span, datetime.now())
    if detach and not is_plan:
        control.detach(db)
        return

    from jostle.tools import plan, run
    from jostle.tools.order import Order

    options = _options(locals(), is_plan=is_plan)
    order = Order(study, model or [], options, db, _command(), config, budget, served, end, report, stop_loops, ray)
    if is_plan:
        plan.show(order)
        return
    with _resumable():
        run.run(order)


@app.command()
def models(config: flags.Config = None) -> None:
    """List the models, and what each still needs."""
    from jostle.tools import models

    models.show(config)


@app.command()
def items(
    study: flags.Study = "perturb",
    data: flags.Data = None,
    limit: flags.Limit = None,
    seed: flags.Seed = 0,
    language: flags.Language = None,
    draws: flags.Draws = 2,
    level: flags.Level = None,
    agent_model: flags.AgentModel = None,
    n: flags.Sizes = None,
    p: flags.Densities = None,
    graphs: flags.Graphs = 10,
    k: flags.Queries = 10,
    pairs: flags.Pairs = "uniform",
    ablation: flags.Ablation = None,
    budget: flags.Budget = None,
    served: flags.Served = None,
    db: flags.Database = DATABASE,
    config: flags.Config = None,
) -> None:
    """Print a study's questions and answers as JSON Lines."""
    import orjson

    from jostle.tools.order import build

    for item in build(study, _options(locals())).items:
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
    budget: flags.Budget = None,
    served: flags.Served = None,
    db: flags.Database = DATABASE,
    config: flags.Config = None,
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
    db: flags.Database = DATABASE,
) -> None:
    """Query the views, during a run or after it."""
    from jostle.tools import export, reader

    export.print_rows(reader.query(db, statement)[0], style)


@app.command()
def grade(file: Annotated[Path, Argument(help="Rows of question, gold and output.")]) -> None:
    """Grade a file's outputs, and print each row's id, outcome and extracted answer."""
    from jostle.tools import files

    files.grade(file)


@app.command()
def regrade(db: flags.Database = DATABASE) -> None:
    """Redo the stored grades with today's grader. No model is called."""
    from jostle.tools import files

    files.regrade(db, _command())


@app.command("import")
def import_(
    file: Annotated[Path, Argument(help="Rows of model, problem, variant, and `correct` or output and answer.")],
    setting: Annotated[str, Option(help="Names the set of problems. Files with one name are pooled.")] = "imported",
    seed: flags.Seed = 0,
    db: flags.Database = DATABASE,
    config: flags.Config = None,
) -> None:
    """Store results that were recorded elsewhere, or restore a bundle."""
    from jostle.store.records import Setting
    from jostle.tools import bundle, files
    from jostle.tools.config import hypotheses

    if bundle.is_bundle(file):
        bundle.restore(file, db, _command())
    else:
        files.import_rows(file, Setting("imported", f"{setting} seed={seed}", seed), hypotheses(config), db, _command())


@app.command()
def export(
    view: Annotated[str, Argument(help="items, results, paired or any other view.")] = "results",
    out: Annotated[Path | None, Option(dir_okay=False, help="The file.  [default: standard output]")] = None,
    style: Annotated[
        Literal["jsonl", "csv", "parquet"] | None, Option("--format", help="[default: by the file's name, or jsonl]")
    ] = None,
    as_bundle: Annotated[bool, Option("--bundle", help="All that a paper must publish, as one zip file.")] = False,
    db: flags.Database = DATABASE,
) -> None:
    """Write a view for other programs, or the whole study for publication."""
    from jostle.tools import bundle, export

    if as_bundle:  # in `--bundle FILE`, the argument is the file
        bundle.write(db, out or Path("jostle-bundle.zip" if view == "results" else view))
    else:
        export.export(db, view, out, style)


@app.command()
def show(
    tables: Annotated[
        list[str] | None, Argument(help="Such as hypotheses, clauses or by_size.  [default: all]")
    ] = None,
    problem: Annotated[str | None, Option(help="Show one problem's nine CogMath results.")] = None,
    db: flags.Database = DATABASE,
) -> None:
    """Print tables of results."""
    from jostle.tools.tables import catalogue, text

    found = catalogue.for_problem(db, problem) if problem else catalogue.fetch(db, tables or catalogue.overview())
    print(text.plain(found) or "There is nothing to show yet.")


@app.command()
def label(
    task: Annotated[Literal["audit", "code"], Argument(help="Audit the grader, or code the errors.")],
    coder: Annotated[str, Option(help="Your name. Nobody else's labels are shown.")],
    out: Annotated[Path | None, Option(dir_okay=False, help="Write an .xlsx or .csv sheet to fill in.")] = None,
    sheet: Annotated[Path | None, Option("--from", help="Take in a sheet that is filled in.")] = None,
    count: Annotated[int, Option(min=1, help="How many errors to code.")] = 100,
    suggest: Annotated[bool, Option("--suggest", help="Show the rule's code. It inflates agreement.")] = False,
    by_model: Annotated[bool, Option("--by-model", help="The coder is a model, and passes no gate.")] = False,
    db: flags.Database = DATABASE,
) -> None:
    """Label replies in the terminal, or through a spreadsheet. It resumes where you stopped."""
    from jostle.tools.label import sitting, tasks

    sitting.hold(tasks.Coder(task, coder.strip(), by_model, db, _command()), count, out, sheet, suggest=suggest)


@app.command()
def status(
    watch: Annotated[bool, Option("--watch", help="Refresh until Ctrl-C.")] = False,
    as_json: Annotated[bool, Option("--json", help="One JSON object.")] = False,
    db: flags.Database = DATABASE,
) -> None:
    """Show progress and the paired table so far."""
    from jostle.tools import status

    status.show(db, as_json=as_json, watch=watch)


@app.command()
def stop(db: flags.Database = DATABASE) -> None:
    """Stop the run cleanly. The same command as before resumes it."""
    from jostle.tools import control

    control.stop(db)


@app.command()
def dashboard(
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1. 0 is any that is free.")] = 8765,
    language: flags.PageLanguage = "en",
    db: flags.Database = DATABASE,
) -> None:
    """Serve the status, the charts and the flipped problems to a browser on this machine."""
    from jostle.tools.pages import dashboard

    dashboard.serve(db, port, language)


@app.command()
def report(
    out: Annotated[
        Path | None, Option(dir_okay=False, help="[default: jostle-report.html, beside the database]")
    ] = None,
    language: flags.PageLanguage = "en",
    figures: Annotated[Literal["svg", "pdf"] | None, Option(help="Also write each figure as a file.")] = None,
    tables: Annotated[Literal["markdown", "latex"] | None, Option(help="Also write each table as a file.")] = None,
    db: flags.Database = DATABASE,
) -> None:
    """Write the findings, figures and tables as one HTML file."""
    from jostle.tools.pages import report

    report.write(db, out, language, figures, tables)


@app.command()
def bench(
    names: Annotated[
        list[str] | None, Argument(help="start, api, throughput, limits, local, ecp, loops or growth.  [default: all]")
    ] = None,
    rounds: Annotated[int, Option(min=1, help="The contenders alternate, and the medians are reported.")] = 3,
    prompts: Annotated[int, Option(min=1, help="For local: how many of the bank's prompts.")] = 64,
    gguf: Annotated[Path | None, Option(help="In place of the random-weight model of Qwen2.5-1.5B's shape.")] = None,
    slots: Annotated[list[int] | None, Option(min=1, max=256, help="For llama-server to try. May repeat.")] = None,
    jobs: Annotated[int, Option(min=20, max=5_000_000, help="For growth: the largest run.")] = 1_000_000,
) -> None:
    """Measure speed and memory against other ways to do the same work. All of it takes hours."""
    from jostle.tools.bench import suite

    suite.run(names or (), gguf, prompts, slots or (), jobs, rounds)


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
        if not (known := expected(error)):
            raise
        from jostle.tools.terminal import say

        say(f"{known}\nTo resume: {_command()}" if isinstance(known, Stopped) else str(known))
        sys.exit(known.status)
