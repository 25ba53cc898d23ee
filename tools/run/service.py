"""What runs for as long as models are being asked: the store with its socket, the budget, and the watch for a stop."""

import contextlib
import logging
import resource
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from decimal import Decimal

import anyio
from anyio.abc import TaskGroup

from jostle.engine.backend import ModelStopped
from jostle.engine.budget import Budget
from jostle.store.errors import Stopped
from jostle.store.lock import Lock
from jostle.store.store import Store
from jostle.tools.run.config import Workspace
from jostle.tools.run.stop import Stop

log = logging.getLogger(__name__)

GRACE_SECONDS = 15
"""After a stop, replies that may have been paid for are awaited for this long."""
_OPEN_FILES = 10_000


class Interrupted(ModelStopped):
    """Its text is the reason for the stop."""


@dataclass
class Service:
    store: Store
    budget: Budget
    stop: Stop
    tasks: TaskGroup
    """These are cancelled when the work ends."""
    _listeners: list[Callable[[ModelStopped], None]] = field(default_factory=list)

    def on_stop(self, listener: Callable[[ModelStopped], None]) -> None:
        if self.stop.reason:
            listener(Interrupted(self.stop.reason))
        else:
            self._listeners.append(listener)

    async def watch_for_stop(self) -> None:
        await self.stop.requested()
        for listener in self._listeners:
            listener(Interrupted(self.stop.reason))
        with anyio.move_on_after(0.5):  # most runs have ended by then, and need no message
            await self.stop.urgent()
        if not self.stop.is_urgent:
            log.info(
                f"Waiting up to {GRACE_SECONDS} seconds for replies that may be paid for. Ctrl-C again abandons them."
            )
            with anyio.move_on_after(GRACE_SECONDS):
                await self.stop.urgent()
        self.tasks.cancel_scope.cancel()


@contextlib.asynccontextmanager
async def running(workspace: Workspace, lock: Lock, stop: Stop) -> AsyncIterator[Service]:
    """After a stop and its grace, the body is cancelled, and the code that follows it goes on."""
    _allow_many_connections()
    async with workspace.database.serve(lock, on_stop=lambda: stop.request("jostle stop")) as store:
        budget = await Budget.open(store, workspace.budget)
        async with anyio.create_task_group() as tasks:
            service = Service(store, budget, stop, tasks)
            tasks.start_soon(service.watch_for_stop)
            yield service
            tasks.cancel_scope.cancel()
        await store.writer.flush()


def stopped(message: str, needed_budget: Decimal | None) -> Stopped:
    if needed_budget:
        message += f"\nA budget of {needed_budget:f} CNY, which includes what is spent, should finish the work."
    return Stopped(message, needed_budget)


def _allow_many_connections() -> None:
    """macOS allows 256 open files unless a process asks for more."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
