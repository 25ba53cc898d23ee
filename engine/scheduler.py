"""Streams each model's unfinished jobs from the database to its backend, and their grades back."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream

from jostle.engine.ask import Asker
from jostle.engine.backend import JobFailed, Model, ModelStopped
from jostle.store import plans
from jostle.store.plans import Plan
from jostle.store.records import Completion, Grade, Item, Job
from jostle.store.store import Store

PAGE = 512


@dataclass(frozen=True)
class Grader:
    version: str
    grade: Callable[[Item, Completion], Sequence[Grade]]


@dataclass
class Lane:
    """One model's work in this run, and how far it has got."""

    model: Model
    plan: Plan
    backlog: Sequence[int]
    done: int
    """Earlier runs' jobs included."""
    failed: int = 0
    latest_failure: str | None = None
    stopped: ModelStopped | None = None
    tokens: int = 0
    started: float | None = None
    """On the event loop's clock."""

    @property
    def left(self) -> int:
        return self.plan.total - self.done


async def open_lane(store: Store, model: Model, plan: Plan, grader: Grader) -> Lane:
    await store.writer.transact(lambda db: plans.enqueue(db, plan, grader.version))
    backlog = await store.read(lambda db: plans.backlog(db, plan))
    return Lane(model, plan, backlog, done=plan.total - len(backlog))


async def run(store: Store, lanes: Sequence[Lane], grader: Grader) -> None:
    """Returns when every lane is finished or stopped. Cancelling loses only the replies still being written."""
    cores = anyio.Lock()

    async def take_turn(lane: Lane) -> None:
        async with cores if lane.model.local else nullcontext():
            await _drive(store, lane, grader)

    async with anyio.create_task_group() as tasks:
        for lane in lanes:
            if lane.backlog:
                tasks.start_soon(take_turn, lane)


async def _drive(store: Store, lane: Lane, grader: Grader) -> None:
    lane.started = anyio.current_time()
    send, receive = anyio.create_memory_object_stream[Job](PAGE)
    with send, receive:
        async with lane.model.open(len(lane.backlog)) as backend, anyio.create_task_group() as tasks:
            asker = Asker(store, backend)
            tasks.start_soon(_feed, store, lane, send)
            for _ in range(min(backend.capacity, len(lane.backlog))):
                tasks.start_soon(_work, store, lane, grader, asker, receive)


async def _feed(store: Store, lane: Lane, send: MemoryObjectSendStream[Job]) -> None:
    with send:
        for start in range(0, len(lane.backlog), PAGE):
            if lane.stopped:
                return
            for job in await store.read(partial(plans.page, rows=lane.backlog[start : start + PAGE])):
                await send.send(job)


async def _work(store: Store, lane: Lane, grader: Grader, asker: Asker, jobs: MemoryObjectReceiveStream[Job]) -> None:
    async for job in jobs:
        if lane.stopped:
            continue  # empties the queue, so that the feeder can end
        try:
            completion = await asker.ask(job.request)
        except JobFailed as error:
            await store.save_failure(job.id, str(error))
            lane.failed += 1
            lane.latest_failure = str(error)
        except ModelStopped as error:
            lane.stopped = lane.stopped or error
        else:
            await store.save_grades(job.id, grader.version, grader.grade(job.item, completion))
            lane.done += 1
            lane.tokens += completion.completion_tokens or 0
