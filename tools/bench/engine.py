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
from jostle.jobs.study import Options
from jostle.jobs.work import Work
from jostle.store.errors import JostleError
from jostle.store.query import select
from jostle.store.records import Condition, Item, Request, now
from jostle.tools import daemon, lock, night

BANK_REPLY_TOKENS, QUERY_REPLY_TOKENS = (100, 500), (32, 160)


@dataclass(frozen=True)
class Answered:
    rows: list[dict[str, Any]]
    """Of `results`, by problem and variant."""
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
    """The first of the main study's prompts: each problem's original, and then its variants."""
    work = studies.load("perturb").work(Options(limit=prompts // 4 + 1))
    return _FixedLengths(work.setting, [replace(work.parts[0], items=work.items[:prompts])], work.grader)


def queries(prompts: int) -> Work:
    """Ten prompts of one query each about each of the first graphs of the default sweep."""
    work = studies.load("ecp").work(Options(limit=prompts // Options.k + 1, ablation="single"))
    single = [item for item in work.items if item.kind == "single"]
    parts = [replace(work.parts[0], items=single[:prompts])]
    return _FixedLengths(work.setting, parts, work.grader, reply_tokens=QUERY_REPLY_TOKENS)


def model(spec: LocalSpec) -> Model:
    return prepare("model", spec, lambda _: None)


def answer(spec: LocalSpec, work: Work) -> Answered:
    """As a run does it: scheduled from a new database, stored and graded."""
    with tempfile.TemporaryDirectory() as folder, lock.exclusive(Path(folder, "bench.duckdb"), "bench") as socket:
        return anyio.run(_answer, Path(folder, "bench.duckdb"), socket, model(spec), work)


async def _answer(database: Path, socket: Path, model: Model, work: Work) -> Answered:
    async with daemon.open_store(database, socket, "bench", night.stop) as store:
        lane = await work.lane(store, model)
        await scheduler.run(store, await Budget.open(store, None), [lane], work.grader)
        end = now()
        [results] = await store.read(lambda db: select(db, ["FROM results ORDER BY problem, variant"]))
    if lane.left:
        raise JostleError(f"The engine did not finish: {lane.stopped or lane.latest_failure}")
    return Answered(rows := results.dicts(), (end - min(row["started_at"] for row in rows)).total_seconds())
