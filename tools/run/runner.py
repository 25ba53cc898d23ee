"""The one path of a run. The command and `jostle.run` both take it."""

import gc
import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from decimal import Decimal

import anyio

from jostle.engine import prepare, scheduler
from jostle.engine.backend import Model, Unusable
from jostle.engine.catalogue import ApiSpec
from jostle.engine.cluster import model as cluster
from jostle.engine.scheduler import Lane
from jostle.engine.versions import Choice
from jostle.jobs import studies
from jostle.jobs.grading.regrading import regrade
from jostle.jobs.options import with_flags
from jostle.jobs.study import Work
from jostle.store import endings, exclusions
from jostle.store.database import Connection, Database
from jostle.store.errors import InputError, JostleError, Stopped
from jostle.store.lock import Lock
from jostle.store.records import Setting
from jostle.tools.config import terms
from jostle.tools.library import CALL_PREFIX
from jostle.tools.run import agent, background, judging, pilot, progress, service
from jostle.tools.run.config import RunConfig, Workspace
from jostle.tools.run.service import Interrupted, Service
from jostle.tools.run.stop import Stop

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunResult:
    setting: Setting
    conditions: Sequence[str]
    tables: Sequence[str]
    notes: Sequence[str]
    """What the catalogue has to say of the models."""
    advice: Callable[[Database, str], str] | None


def run(config: RunConfig, stop: Stop, finish: Callable[[RunResult], None]) -> RunResult:
    """Calls `finish` while the lock is still held, even after a stop. Then raises Stopped if work is left."""
    workspace = config.workspace
    _refuse_bad_input(config)
    with (
        workspace.database.lock(workspace.command) as lock,
        background.unattended(workspace) if config.unattended else nullcontext(),
    ):
        if config.deadline:
            stop.at(config.deadline)
        with nullcontext() if config.ray is None else cluster.joined(config.ray):
            if not config.models:
                config = pilot.available(config)
            work = build_work(config, stop, lock)  # before the models, so that a bad file is found before a download
            if config.stop_early and not work.looks:
                raise InputError(
                    "--stop-early needs hypotheses to settle: the main study, in Chinese, at temperature 0."
                )
            specs, keys = config.specs(), workspace.keys()
            models = [
                prepare.prepare(name, spec, keys, on_cluster=config.ray is not None) for name, spec in specs.items()
            ]
            for model in models:
                work.check(model)
            conditions = [part.condition.name for part in work.parts]
            with stop.graceful():
                number, error = anyio.run(_schedule, config, lock, stop, work, models)
                unjudged = judging.judge_replies(work, workspace, stop, lock)
                stop.close()
        if unjudged and not error:
            error = unjudged
            with suppress(Stopped), workspace.database.transaction(lock) as db:
                _record_ending(db, number, workspace, error)
        notes = [spec.note for spec in specs.values() if spec.note]
        result = RunResult(work.setting, conditions, work.tables, notes, work.advice)
        finish(result)
    if error:
        raise error
    return result


def build_work(config: RunConfig, stop: Stop, lock: Lock | None = None) -> Work:
    """Builds the study's items, after an agent has written what they need. A caller that holds the lock passes it."""
    if commission := config.commission():
        work = commission.build(*agent.fulfil(commission, config.workspace, stop, lock))
    else:
        work = config.study.build(config.options())
    for notice in work.announcements if config.models else work.notices:
        log.info(notice)
    return work


def _refuse_bad_input(config: RunConfig) -> None:
    """A wrong option, a wrong name or a missing key is found before anything is written."""
    config.options()
    keys = config.workspace.keys()
    for name, spec in config.specs().items():
        prepare.check(name, spec, keys)
        if isinstance(spec, ApiSpec) and spec.price and spec.price.currency == "USD":
            log.info(f"{name}: its price in USD is counted at {spec.price.rate} CNY to the dollar. See --usd-rate.")


async def _schedule(
    config: RunConfig, lock: Lock, stop: Stop, work: Work, models: Sequence[Model]
) -> tuple[int, JostleError | None]:
    """Returns the run's number and, if work is left, why."""
    workspace = config.workspace

    def bring_up_to_date(db: Connection) -> list[str]:
        regraded = regrade(db, studies.grader, stale_only=True, running={work.setting.study: work.grader})
        kinds = {item.kind for part in work.parts for item in part.items}
        return regraded + studies.register_terms(db, work.setting, kinds, terms(workspace.config_file))

    total = work.total
    lanes: dict[str, Lane] = {}
    async with service.running(workspace, lock, stop) as running:
        with anyio.CancelScope(shield=True):
            for notice in await running.store.writer.transact(bring_up_to_date):
                log.info(notice)
        try:
            if config.stop_early:
                await _ask_until_settled(running, work, models, workspace.served, lanes)
            else:
                await _ask(running, work, models, workspace.served, lanes)
        finally:
            left = {lane.label: max(lane.left, total - lane.done) for lane in lanes.values() if lane.left}
            error = _why_unfinished(lanes.values(), running.budget.enough_for(left) if running.budget.ran_out else None)
            # This cannot wait until the file is closed, when a reader may take it. A full disk may not cost the tables.
            with suppress(Stopped), anyio.CancelScope(shield=True):
                await running.store.writer.transact(lambda db: _record_ending(db, running.store.run, workspace, error))
    return running.store.run, error


async def _ask(
    running: Service, work: Work, models: Sequence[Model], served: Choice | None, lanes: dict[str, Lane]
) -> None:
    """Puts each model's lane into `lanes`, where the caller finds it even after a stop has cancelled this."""
    # The shield lets a stop say what is left of every model's work.
    with anyio.CancelScope(shield=True), running.store.planning():
        for model in models:
            lane = lanes[model.name] = await work.lane(running.store, model, served)
            running.on_stop(lane.stop)
            if lane.label != model.name:
                log.info(f"{model.name} has had other weights, options or versions; this one is {lane.label}.")
            log.info(_tally(lane, reused=lane.reused))
            for number in await running.store.writer.transact(exclusions.of_the_plan):
                log.info(f"{lane.label}: exclusion {number} keeps some or all of this out of the tables.")
        calls = {lanes[model.name].label: lanes[model.name].left - lanes[model.name].reused for model in models}
        await running.store.writer.transact(lambda db: endings.begin(db, running.store.run, calls))
    work.parts.clear()  # from here on the items are read from the database, a page at a time
    gc.collect()
    asked = [lanes[model.name] for model in models]
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(progress.show, asked)
        await scheduler.run(running.store, running.budget, asked, work.grader)
        tasks.cancel_scope.cancel()


async def _ask_until_settled(
    running: Service, work: Work, models: Sequence[Model], served: Choice | None, lanes: dict[str, Lane]
) -> None:
    """Asks up to each look in turn, and goes on with the models that it has not settled."""
    assert work.looks
    last_position = max(item.position for item in work.items)
    with anyio.CancelScope(shield=True):
        sizes = await running.store.writer.transact(work.looks.sizes)
    for size in sizes:
        await _ask(running, work.first(size), models, served, lanes)
        served = None  # the choice was about a change that had been seen before this run
        if size > last_position:
            return
        with anyio.CancelScope(shield=True):  # a stop must find the next look's work planned
            settled = await running.store.read(work.looks.settled)
        for lane in (lanes[model.name] for model in models):
            if lane.label in settled:
                log.info(f"{lane.label}: all that it bears on is settled at {size} problems.")
        models = [
            model for model in models if not (_was_cut_short(lanes[model.name]) or lanes[model.name].label in settled)
        ]
        if not models:
            return


def _was_cut_short(lane: Lane) -> bool:
    return bool(lane.stopped and lane.left)


def _tally(lane: Lane, reused: int = 0) -> str:
    if reused:
        return f"{lane.label}: {lane.done} done, {reused} reused from earlier replies, {lane.left - reused} to go"
    return f"{lane.label}: {lane.done} done, {lane.left} to go"


def _record_ending(db: Connection, number: int, workspace: Workspace, error: JostleError | None) -> None:
    resume = None
    if isinstance(error, Stopped) and error.budget and not workspace.command.startswith(CALL_PREFIX):
        resume = with_flags(workspace.command, {"--budget": f"{error.budget:f}"})
    endings.end(db, number, str(error) if error else None, resume)


def _why_unfinished(lanes: Iterable[Lane], needed_budget: Decimal | None) -> JostleError | None:
    unfinished = [lane for lane in lanes if lane.left or lane.versions.has_moved]
    if not unfinished:
        return None
    interruptions = [lane.stopped for lane in unfinished if isinstance(lane.stopped, Interrupted)]
    lines = [f"Stopped by {interruptions[0]}."] if interruptions else []
    for lane in unfinished:
        if lane.stopped and not isinstance(lane.stopped, Interrupted):
            lines.append(f"{lane.label} stopped: {lane.stopped}")
        if lane.failed:
            lines.append(f"{lane.label}: {lane.failed} failed; the latest: {lane.latest_failure}")
        lines.append(_tally(lane))
    if all(isinstance(lane.stopped, Unusable) for lane in unfinished):
        return InputError("\n".join(lines))
    return service.stopped("\n".join(lines), needed_budget)
