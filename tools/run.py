"""`jostle run`: from an order to a finished table."""

import contextlib
import resource
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import anyio

from jostle.engine import scheduler
from jostle.engine.api import model as api
from jostle.engine.backend import Model, ModelStopped, Unusable
from jostle.engine.budget import Budget
from jostle.engine.catalogue import ApiSpec, LocalSpec, Spec
from jostle.engine.local import model as local
from jostle.engine.local.weights import Unavailable
from jostle.engine.scheduler import Lane
from jostle.jobs.work import Work
from jostle.store.errors import InputError, Stopped
from jostle.tools import config, daemon, lock, meter, reader, summary
from jostle.tools.order import PILOT_MODEL, PILOT_STAND_IN, Order
from jostle.tools.terminal import say

GRACE_SECONDS = 15
"""After a signal, for replies that may have been paid for."""


@dataclass
class Interrupted(ModelStopped):
    name: str


def run(order: Order) -> None:
    """Prints the paired table, and then raises Stopped if work is left. Bad input is refused before any is done."""
    specs, keys = order.specs(), config.keys(order.config)
    models = {name: api.prepare(name, spec, keys, say) for name, spec in specs.items() if isinstance(spec, ApiSpec)}
    work = order.work()
    with lock.exclusive(order.database, order.command) as socket:
        try:
            models |= _local(specs)
        except Unavailable as error:
            if order.models:
                raise
            say(f"{PILOT_MODEL}: {error.summary}. HF_ENDPOINT names a mirror.")
            say(f"Piloting with {PILOT_STAND_IN} instead, which only proves the pipeline.")
            specs = config.choose([PILOT_STAND_IN], config.catalogue(order.config))
            models = _local(specs)
        _allow_many_connections()
        lanes = anyio.run(_serve, order, socket, work, [models[name] for name in specs])

    paired, budget = (table.dicts() for table in reader.query(order.database, "FROM paired", "FROM budget"))
    ours = work.setting.study, work.setting.name, work.condition.name
    print(
        summary.paired([row for row in paired if (row["study"], row["setting"], row["condition"]) == ours]), flush=True
    )
    for line in (*summary.budget(budget), *(spec.note for spec in specs.values() if spec.note)):
        say(line)
    _conclude(lanes, order.command)


def _local(specs: Mapping[str, Spec]) -> dict[str, Model]:
    return {name: local.prepare(name, spec, say) for name, spec in specs.items() if isinstance(spec, LocalSpec)}


def _allow_many_connections() -> None:
    """macOS allows 256 open files unless a process asks for more."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(10_000, hard if hard > 0 else 10_000)), hard))


async def _serve(order: Order, socket: Path, work: Work, models: Sequence[Model]) -> list[Lane]:
    # Under nohup a hang-up is ignored, and stays so.
    stops = [s for s in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(s) is not signal.SIG_IGN]
    with anyio.open_signal_receiver(signal.SIGINT, *stops) as signals:
        async with daemon.open_store(order.database, socket, order.command) as store:
            budget = await Budget.open(store, order.budget)
            lanes = [await work.lane(store, model, order.served) for model in models]
            for lane in lanes:
                if lane.plan.model != lane.model.name:
                    say(f"{lane.model.name} has had other weights, options or versions; this one is {lane.plan.model}.")
                say(f"{lane.plan.model}: {lane.done} done, {lane.left} to go")
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_stop_on_signal, signals, lanes, tasks.cancel_scope)
                tasks.start_soon(meter.show, lanes)
                await scheduler.run(store, budget, lanes, work.grader)
                tasks.cancel_scope.cancel()
    return lanes


async def _stop_on_signal(
    signals: AsyncIterator[signal.Signals], lanes: Sequence[Lane], scope: anyio.CancelScope
) -> None:
    reason = Interrupted((await anext(signals)).name)
    for lane in lanes:
        lane.stop(reason)
    if any(lane.left and not lane.model.local for lane in lanes):
        say(f"Waiting up to {GRACE_SECONDS} seconds for replies that may be paid for. Ctrl-C again abandons them.")
    with anyio.move_on_after(GRACE_SECONDS):
        await anext(signals)
    scope.cancel()


def _conclude(lanes: Sequence[Lane], command: str) -> None:
    unfinished = [lane for lane in lanes if lane.left]
    if not unfinished:
        return
    lines = [f"Stopped by {lane.stopped.name}." for lane in unfinished if isinstance(lane.stopped, Interrupted)][:1]
    for lane in unfinished:
        if lane.stopped and not isinstance(lane.stopped, Interrupted):
            lines.append(f"{lane.plan.model} stopped: {lane.stopped}")
        if lane.failed:
            lines.append(f"{lane.plan.model}: {lane.failed} failed; the latest: {lane.latest_failure}")
        lines.append(f"{lane.plan.model}: {lane.done} done, {lane.left} to go")
    if all(isinstance(lane.stopped, Unusable) for lane in unfinished):
        raise InputError("\n".join(lines))
    raise Stopped("\n".join([*lines, f"To resume: {command}"]))
