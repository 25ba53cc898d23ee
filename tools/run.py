"""`jostle run`: from an order to a finished table."""

import gc
import signal
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import anyio
from duckdb import DuckDBPyConnection

from jostle.engine import scheduler
from jostle.engine.api import model as api
from jostle.engine.backend import Model, Unusable
from jostle.engine.catalogue import ApiSpec, LocalSpec, Spec
from jostle.engine.local import model as local
from jostle.engine.local.weights import Unavailable
from jostle.engine.scheduler import Lane
from jostle.jobs.grading import regrading
from jostle.jobs.perturb import hypotheses
from jostle.jobs.work import Work
from jostle.store.errors import InputError, Stopped
from jostle.tools import config, lock, meter, night, reader, summary
from jostle.tools.host import Interrupted, hosting
from jostle.tools.order import PILOT_MODEL, PILOT_STAND_IN, Order
from jostle.tools.tables import catalogue
from jostle.tools.tables.text import plain
from jostle.tools.terminal import log, say


def run(order: Order) -> None:
    """Prints the paired table, and then raises Stopped if work is left. Bad input is refused before any is done."""
    specs, keys = order.specs(), config.keys(order.config)
    models = {name: api.prepare(name, spec, keys, say) for name, spec in specs.items() if isinstance(spec, ApiSpec)}
    with lock.exclusive(order.database, order.command) as socket, night.unattended(order.database, order.command):
        with night.until(order.end):
            work = order.work()
            chosen, ready = _local(order, specs)
            lanes = anyio.run(_serve, order, socket, work, [(models | ready)[name] for name in chosen])
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # it is ending, and a late `jostle stop` may not cost the report
        tables = plain(catalogue.fetch(order.database, work.tables, work.setting)) or _no_table(work)
        log(f"\n{tables}")
        print(tables, flush=True)
        budget = reader.query(order.database, "FROM budget")[0].dicts()
        for line in (*summary.budget(budget), *(spec.note for spec in chosen.values() if spec.note)):
            say(line)
        if order.report:
            _report(order.database)
        _conclude(lanes, order.command)
        log("Finished.")


def _report(database: Path) -> None:
    from jostle.tools.pages import report

    try:
        report.write(database)
    except InputError as error:
        say(f"The results are stored, but the report was not written: {error}")


def _no_table(work: Work) -> str:
    return "No complete result yet." if work.tables else "To get the replies: jostle export results --out replies.jsonl"


def _local(order: Order, specs: Mapping[str, Spec]) -> tuple[Mapping[str, Spec], dict[str, Model]]:
    """The specs, in which a pilot's model may have been replaced, and the local ones made ready."""

    def prepare(specs: Mapping[str, Spec]) -> dict[str, Model]:
        return {name: local.prepare(name, spec, say) for name, spec in specs.items() if isinstance(spec, LocalSpec)}

    try:
        return specs, prepare(specs)
    except Unavailable as error:
        if order.models:
            raise
        say(f"{PILOT_MODEL}: {error.summary}. HF_ENDPOINT names a mirror.")
        say(f"Piloting with {PILOT_STAND_IN} instead, which only proves the pipeline.")
    specs = order.specs(PILOT_STAND_IN)
    return specs, prepare(specs)


def _prepare(order: Order, work: Work, db: DuckDBPyConnection) -> list[str]:
    """What the user should know of it."""
    lines = regrading.regrade(db, stale_only=True)
    if work.setting.study == "perturb":
        lines += hypotheses.register(db, work.setting, config.hypotheses(order.config))
    return lines


async def _serve(order: Order, socket: Path, work: Work, models: Sequence[Model]) -> list[Lane]:
    lanes: list[Lane] = []
    async with hosting(order.database, socket, order.command, order.budget) as host:
        with anyio.CancelScope(shield=True):  # so that a stop can say what is left of every model's work
            for line in await host.store.writer.transact(partial(_prepare, order, work)):
                say(line)
            for model in models:
                lanes.append(lane := await work.lane(host.store, model, order.served))
                host.on_signal(lane.stop)
                if lane.plan.model != model.name:
                    say(f"{model.name} has had other weights, options or versions; this one is {lane.plan.model}.")
                say(f"{lane.plan.model}: {lane.done} done, {lane.left} to go")
        gc.freeze()  # the items last to the end, and every full collection would walk them again
        host.tasks.start_soon(meter.show, lanes)
        await scheduler.run(host.store, host.budget, lanes, work.grader)
    return lanes


def _conclude(lanes: Sequence[Lane], command: str) -> None:
    unfinished = [lane for lane in lanes if lane.left]
    if not unfinished:
        return
    lines = [f"Stopped by {lane.stopped}." for lane in unfinished if isinstance(lane.stopped, Interrupted)][:1]
    for lane in unfinished:
        if lane.stopped and not isinstance(lane.stopped, Interrupted):
            lines.append(f"{lane.plan.model} stopped: {lane.stopped}")
        if lane.failed:
            lines.append(f"{lane.plan.model}: {lane.failed} failed; the latest: {lane.latest_failure}")
        lines.append(f"{lane.plan.model}: {lane.done} done, {lane.left} to go")
    if all(isinstance(lane.stopped, Unusable) for lane in unfinished):
        raise InputError("\n".join(lines))
    raise Stopped("\n".join([*lines, f"To resume: {command}"]))
