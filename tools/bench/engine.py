"""A workload for a local model, and jostle's own time for it."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any

import anyio

from jostle.engine import scheduler
from jostle.engine.backend import Model
from jostle.engine.budget import Budget
from jostle.engine.catalogue import LocalSpec
from jostle.engine.local.model import prepare
from jostle.jobs import studies
from jostle.jobs.studies.ecp import study as ecp
from jostle.jobs.studies.ecp.options import EcpOptions
from jostle.jobs.studies.perturb import study as perturb
from jostle.jobs.studies.perturb.options import PerturbOptions
from jostle.jobs.study import Work
from jostle.store.database import Database
from jostle.store.errors import JostleError
from jostle.store.lock import Lock
from jostle.store.query import select
from jostle.store.records import Condition, Item, Request, now

BANK_REPLY_TOKENS, QUERY_REPLY_TOKENS = (100, 500), (32, 160)


@dataclass(frozen=True)
class Answered:
    rows: list[dict[str, Any]]
    """The rows of `results`, ordered by problem and variant."""
    seconds: float
    """From the first prompt to the last commit."""

    @property
    def tokens(self) -> int:
        return sum(row["completion_tokens"] for row in self.rows)


@dataclass(frozen=True)
class _FixedLengths(Work):
    """Random weights do not stop by themselves, so a seeded cap is each reply's length."""

    reply_tokens: tuple[int, int] = BANK_REPLY_TOKENS

    def request(self, model: Model, condition: Condition, item: Item, sample: int) -> Request:
        length = Random(item.question).randint(*self.reply_tokens)
        return replace(super().request(model, condition, item, sample), max_tokens=length)


def bank(prompts: int) -> Work:
    """Returns the first of the main study's prompts: each problem's original, and then its variants."""
    work = perturb.build(PerturbOptions(limit=prompts // 4 + 1))
    return _FixedLengths(work.setting, [replace(work.parts[0], items=work.items[:prompts])], work.grader)


def queries(prompts: int) -> Work:
    """Returns single-query prompts, ten about each of the first graphs of the default sweep."""
    work = ecp.build(EcpOptions(limit=prompts // EcpOptions.k + 1, ablation="single"))
    single = [item for item in work.items if item.kind == "single"]
    parts = [replace(work.parts[0], items=single[:prompts])]
    return _FixedLengths(work.setting, parts, work.grader, reply_tokens=QUERY_REPLY_TOKENS)


def model(spec: LocalSpec) -> Model:
    return prepare("model", spec)


def answer(spec: LocalSpec, work: Work) -> Answered:
    """Answers the work as a run does: it is scheduled from a new database, stored and graded."""
    with tempfile.TemporaryDirectory() as folder:
        database = studies.database(Path(folder, "bench.duckdb"))
        with database.lock("bench") as lock:
            return anyio.run(_answer, database, lock, model(spec), work)


async def _answer(database: Database, lock: Lock, model: Model, work: Work) -> Answered:
    async with database.serve(lock, on_stop=lambda: None) as store:
        lane = await work.lane(store, model)
        await scheduler.run(store, await Budget.open(store, None), [lane], work.grader)
        end = now()
        [results] = await store.read(lambda db: select(db, ["FROM results ORDER BY problem, variant"]))
    if lane.left:
        raise JostleError(f"The engine did not finish: {lane.stopped or lane.latest_failure}")
    rows = results.dicts()
    start = min(row["started_at"] for row in rows)
    return Answered(rows, (end - start).total_seconds())
