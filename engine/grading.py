"""Grading stored replies in batches, off the event loop. A grade that is lost is made again by the next run."""

import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

import anyio
import anyio.lowlevel
import anyio.to_thread

from jostle.engine.wakeup import Wakeup
from jostle.store.records import Completion, Grade, Item, Job
from jostle.store.store import Store

_MOST_WAITING = 2048
"""A slow grader holds up the requests once so many replies wait for it."""
_BATCH_SECONDS = 0.05
"""A batch cannot be cancelled, so it ends after about this long."""
_PAUSE_SECONDS, _REPLIES_BETWEEN_PAUSES = 0.001, 4
"""The grader pauses often, because the loop can move no bytes while it holds the GIL."""
_IN_A_HURRY = 256
"""It does not pause while so many replies wait."""


@dataclass(frozen=True)
class Grader:
    version: str
    grade: Callable[[Item, Completion], Sequence[Grade]]


class GradingQueue:
    def __init__(self, store: Store, grader: Grader, on_graded: Callable[[Completion], None]) -> None:
        self._store, self._grader, self._on_graded = store, grader, on_graded
        self._waiting: deque[tuple[Job, Completion]] = deque()
        self._has_work, self._has_room = Wakeup(), Wakeup()

    async def put(self, job: Job, completion: Completion) -> None:
        self._waiting.append((job, completion))
        self._has_work.notify()
        while len(self._waiting) > _MOST_WAITING:
            await self._has_room.wait()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Leaving grades all that is waiting. If the run is cancelled, it grades one more batch."""
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._work)
                yield
                tasks.cancel_scope.cancel()
        except anyio.get_cancelled_exc_class():
            await self._grade_some()
            raise
        while self._waiting:
            await anyio.lowlevel.checkpoint()
            await self._grade_some()

    async def _work(self) -> None:
        while True:
            await (anyio.lowlevel.checkpoint() if self._waiting else self._has_work.wait())
            await self._grade_some()

    async def _grade_some(self) -> None:
        with anyio.CancelScope(shield=True):
            for job, completion, grades in await anyio.to_thread.run_sync(self._batch):
                self._store.stage_grades(job.id, self._grader.version, grades)
                self._on_graded(completion)
        self._has_room.notify()

    def _batch(self) -> list[tuple[Job, Completion, Sequence[Grade]]]:
        graded, deadline = [], time.monotonic() + _BATCH_SECONDS
        while self._waiting and time.monotonic() < deadline:
            job, completion = self._waiting.popleft()
            graded.append((job, completion, self._grader.grade(job.item, completion)))
            if len(graded) % _REPLIES_BETWEEN_PAUSES == 0 and len(self._waiting) < _IN_A_HURRY:
                time.sleep(_PAUSE_SECONDS)
        return graded
