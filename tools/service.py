"""Carrying out an order, for the command or for a user's program."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import anyio
from duckdb import DuckDBPyConnection

from jostle.engine import scheduler
from jostle.engine.api import model as api
from jostle.engine.backend import Model, Unusable
from jostle.engine.catalogue import ApiSpec, LocalSpec, Spec
from jostle.engine.cluster import model as cluster
from jostle.engine.local import model as local
from jostle.engine.local.weights import Unavailable
from jostle.engine.scheduler import Lane
from jostle.jobs.grading import regrading
from jostle.jobs.perturb import hypotheses
from jostle.jobs.work import Work
from jostle.store.errors import InputError, Stopped
from jostle.store.records import Setting
from jostle.tools import config, meter
from jostle.tools.host import Brake, Interrupted, hosting
from jostle.tools.order import ENGLISH_STAND_IN, LAST_STAND_IN, PILOT_MODEL, Order
from jostle.tools.terminal import say


@dataclass(frozen=True)
class Ending:
    setting: Setting
    tables: Sequence[str]
    notes: Sequence[str]
    """Of the models."""
    trouble: InputError | Stopped | None
    """Why work is left."""


def remote(order: Order) -> dict[str, Model]:
    """The API models. This refuses a wrong name or a missing key before anything is written."""
    specs, keys = order.specs(), config.keys(order.config)
    return {name: api.prepare(name, spec, keys, say) for name, spec in specs.items() if isinstance(spec, ApiSpec)}


def carry_out(order: Order, socket: Path, remote: Mapping[str, Model], brake: Brake | None = None) -> Ending:
    """The caller holds the database's lock."""
    with nullcontext() if order.ray is None else cluster.joined(order.ray):
        work = order.work()
        chosen, ready = _local(order)
        if not order.models and ENGLISH_STAND_IN in chosen:
            english = order.pilot_in_english()
            say(f"Piloting with {ENGLISH_STAND_IN} instead{', on the English items' if english else ''}.")
            work = english or work
        lanes = anyio.run(_serve, order, socket, work, [{**remote, **ready}[name] for name in chosen], brake)
    return Ending(work.setting, work.tables, [spec.note for spec in chosen.values() if spec.note], _trouble(lanes))


def _local(order: Order) -> tuple[Mapping[str, Spec], dict[str, Model]]:
    """The specs, in which a pilot's model may have been replaced, and the local ones made ready."""

    def prepare(specs: Mapping[str, Spec]) -> dict[str, Model]:
        place = local if order.ray is None else cluster
        return {name: place.prepare(name, spec, say) for name, spec in specs.items() if isinstance(spec, LocalSpec)}

    for pilot in (PILOT_MODEL, ENGLISH_STAND_IN):
        try:
            return (specs := order.specs(pilot)), prepare(specs)
        except Unavailable as error:
            if order.models:
                raise
            say(f"{pilot}: {error.summary}. HF_ENDPOINT names a mirror.")
    say(f"Piloting with {LAST_STAND_IN} instead, which only proves the pipeline.")
    specs = order.specs(LAST_STAND_IN)
    return specs, prepare(specs)


def _prepare(order: Order, work: Work, db: DuckDBPyConnection) -> list[str]:
    """What the user should know of it."""
    lines = regrading.regrade(db, stale_only=True, own={work.setting.study: work.grader})
    if work.setting.study == "perturb":
        lines += hypotheses.register(db, work.setting, config.hypotheses(order.config))
    return lines


async def _serve(order: Order, socket: Path, work: Work, models: Sequence[Model], brake: Brake | None) -> list[Lane]:
    lanes: list[Lane] = []
    async with hosting(order.database, socket, order.command, order.budget, brake) as host:
        with anyio.CancelScope(shield=True):  # so that a stop can say what is left of every model's work
            for line in await host.store.writer.transact(partial(_prepare, order, work)):
                say(line)
            for model in models:
                lanes.append(lane := await work.lane(host.store, model, order.served))
                host.on_signal(lane.stop)
                if lane.label != model.name:
                    say(f"{model.name} has had other weights, options or versions; this one is {lane.label}.")
                say(f"{lane.label}: {lane.done} done, {lane.left} to go")
        work.parts.clear()  # from here on the items are read from the database, a page at a time
        host.tasks.start_soon(meter.show, lanes)
        await scheduler.run(host.store, host.budget, lanes, work.grader)
    return lanes


def _trouble(lanes: Sequence[Lane]) -> InputError | Stopped | None:
    unfinished = [lane for lane in lanes if lane.left]
    if not unfinished:
        return None
    lines = [f"Stopped by {lane.stopped}." for lane in unfinished if isinstance(lane.stopped, Interrupted)][:1]
    for lane in unfinished:
        if lane.stopped and not isinstance(lane.stopped, Interrupted):
            lines.append(f"{lane.label} stopped: {lane.stopped}")
        if lane.failed:
            lines.append(f"{lane.label}: {lane.failed} failed; the latest: {lane.latest_failure}")
        lines.append(f"{lane.label}: {lane.done} done, {lane.left} to go")
    return (InputError if all(isinstance(lane.stopped, Unusable) for lane in unfinished) else Stopped)("\n".join(lines))
