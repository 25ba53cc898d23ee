"""`jostle run`: from names and options to a finished table."""

import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import anyio

from jostle.engine import scheduler
from jostle.engine.backend import Model, Unusable
from jostle.engine.catalogue import LocalSpec
from jostle.engine.local.model import prepare
from jostle.engine.local.weights import Unavailable
from jostle.engine.scheduler import Grader, Lane
from jostle.jobs import prompting, studies
from jostle.jobs.study import Options
from jostle.store import plans
from jostle.store.errors import InputError, Stopped
from jostle.store.plans import Plan
from jostle.store.records import Condition, Item, Setting
from jostle.store.store import Store
from jostle.tools import config, daemon, lock, meter, reader, summary
from jostle.tools.terminal import say

PILOT_MODEL, PILOT_STAND_IN = "qwen0.5b", "smol"
PILOT_PROBLEMS = 8


@dataclass(frozen=True)
class Order:
    """What the user asked for."""

    study: str
    models: Sequence[str]
    options: Options
    database: Path
    command: str
    config: Path | None = None
    prompt: Path | None = None
    temperature: float = 0.0
    samples: int = 1


@dataclass(frozen=True)
class Work:
    """What every model of a run is asked."""

    setting: Setting
    condition: Condition
    items: Sequence[Item]
    samples: int
    grader: Grader


def run(order: Order) -> None:
    """Prints the paired table, and then raises Stopped if work is left. Bad input is refused before any is done."""
    known = config.catalogue(order.config)
    specs = config.choose(order.models, known)
    options = order.options
    if not specs:
        options = replace(options, limit=options.limit or PILOT_PROBLEMS)
        say(f"No model was named, so this is a pilot on {options.limit} problems. The study: make run MODEL=qwen1.5b")
    study = studies.load(order.study)
    condition = prompting.condition(options.language, order.temperature, order.prompt)
    setting, items = study.build(options)
    work = Work(setting, condition, items, order.samples, study.grader)

    with lock.exclusive(order.database, order.command) as socket:
        models = [prepare(name, spec, say) for name, spec in specs.items()] or [_pilot(known)]
        lanes, interruption = anyio.run(_serve, order, socket, work, models)

    rows = reader.query(order.database, "FROM paired")[0].dicts()
    ours = {(setting.study, setting.name, condition.name)}
    print(summary.paired([row for row in rows if (row["study"], row["setting"], row["condition"]) in ours]), flush=True)
    for model in models:
        if note := (specs.get(model.name) or known[model.name]).note:
            say(note)
    _conclude(lanes, interruption, order.command)


def _pilot(known: Mapping[str, LocalSpec]) -> Model:
    try:
        return prepare(PILOT_MODEL, known[PILOT_MODEL], say)
    except Unavailable as error:
        say(f"{PILOT_MODEL}: {error.summary}. HF_ENDPOINT names a mirror.")
        say(f"Piloting with {PILOT_STAND_IN} instead, which only proves the pipeline.")
        return prepare(PILOT_STAND_IN, known[PILOT_STAND_IN], say)


async def _serve(order: Order, socket: Path, work: Work, models: Sequence[Model]) -> tuple[list[Lane], str | None]:
    interruption = None
    # Under nohup a hang-up is ignored, and stays so.
    stops = [s for s in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(s) is not signal.SIG_IGN]
    with anyio.open_signal_receiver(signal.SIGINT, *stops) as signals:
        async with daemon.open_store(order.database, socket, order.command) as store:
            lanes = [await _lane(store, work, model) for model in models]
            async with anyio.create_task_group() as tasks:

                async def stop_on_signal() -> None:
                    nonlocal interruption
                    interruption = (await anext(signals)).name
                    tasks.cancel_scope.cancel()

                tasks.start_soon(stop_on_signal)
                tasks.start_soon(meter.show, lanes)
                await scheduler.run(store, lanes, work.grader)
                tasks.cancel_scope.cancel()
    return lanes, interruption


async def _lane(store: Store, work: Work, model: Model) -> Lane:
    identity = {**model.identity, "max_tokens": model.max_tokens}
    label = await store.writer.transact(lambda db: plans.name_model(db, model.name, identity))
    if label != model.name:
        say(f"{model.name} has had other weights or options in this database, so these results are kept as {label}.")
    request = partial(prompting.request, model, work.condition, work.setting.seed)
    plan = Plan(work.setting, work.condition, label, work.items, work.samples, request)
    lane = await scheduler.open_lane(store, model, plan, work.grader)
    say(f"{label}: {lane.done} done, {lane.left} to go")
    return lane


def _conclude(lanes: Sequence[Lane], interruption: str | None, command: str) -> None:
    unfinished = [lane for lane in lanes if lane.left]
    if not unfinished:
        return
    lines = [f"Stopped by {interruption}."] if interruption else []
    for lane in unfinished:
        if lane.stopped:
            lines.append(f"{lane.plan.model} stopped: {lane.stopped}")
        if lane.failed:
            lines.append(f"{lane.plan.model}: {lane.failed} failed; the latest: {lane.latest_failure}")
        lines.append(f"{lane.plan.model}: {lane.done} done, {lane.left} to go")
    if all(isinstance(lane.stopped, Unusable) for lane in unfinished):
        raise InputError("\n".join(lines))
    raise Stopped("\n".join([*lines, f"To resume: {command}"]))
