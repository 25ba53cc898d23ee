"""The commands that make questions, and have models answer them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from jostle.store.errors import InputError, Stopped
from jostle.tools.commands import flags
from jostle.tools.commands.flags import DATABASE

if TYPE_CHECKING:
    from jostle.jobs.study import Options

app = typer.Typer()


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

        order = AgentOrder(name, given["db"], flags.command_line(), given["config"], given["budget"], given["served"])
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
    order = Order(
        study, model or [], options, db, flags.command_line(), config, budget, served, end, report, stop_loops, ray
    )
    if is_plan:
        plan.show(order)
        return
    with _resumable():
        run.run(order)


@app.command()
def stop(db: flags.Database = DATABASE) -> None:
    """Stop the run cleanly. The same command as before resumes it."""
    from jostle.tools import control

    control.stop(db)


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
        row = {"problem": item.problem, "variant": item.variant, "kind": item.kind, "question": item.question}
        print(orjson.dumps(row | {"answer": item.answer, "meta": item.meta}).decode())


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

    agent = AgentOrder(agent_model, db, flags.command_line(), config, budget, served) if agent_model else None
    with _resumable():
        templatize(file, out or Path(f"{file.stem}-templates"), limit, agent)


@app.command()
def bench(
    names: Annotated[
        list[str] | None,
        Argument(help="start, api, throughput, limits, local, step, fidelity, ecp, loops or growth.  [default: all]"),
    ] = None,
    rounds: Annotated[int, Option(min=1, help="The contenders alternate, and the medians are reported.")] = 3,
    prompts: Annotated[int, Option(min=1, help="For local and ecp: how many prompts.")] = 64,
    gguf: Annotated[Path | None, Option(help="In place of the random-weight model of Qwen2.5-1.5B's shape.")] = None,
    slots: Annotated[list[int] | None, Option(min=1, max=256, help="For llama-server to try. May repeat.")] = None,
    jobs: Annotated[int, Option(min=20, max=5_000_000, help="For growth: the largest run.")] = 1_000_000,
) -> None:
    """Measure speed and memory against other ways to do the same work. All of it takes hours."""
    from jostle.tools.bench import suite

    suite.run(names or (), gguf, prompts, slots or (), jobs, rounds)
