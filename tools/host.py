"""What any work that asks models runs inside: the store, the budget, and a clean stop on a signal."""

import contextlib
import resource
import signal
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from queue import SimpleQueue
from typing import Self

import anyio
from anyio.abc import TaskGroup

from jostle.engine.backend import ModelStopped
from jostle.engine.budget import Budget
from jostle.store.store import Store
from jostle.tools import daemon, night
from jostle.tools.terminal import say

GRACE_SECONDS = 15
"""After a signal, for replies that may have been paid for."""


class Interrupted(ModelStopped):
    """Its text is the signal's name, or what else asked for the stop."""


@dataclass
class Host:
    store: Store
    budget: Budget
    tasks: TaskGroup
    """Cancelled when the work ends."""
    interruption: Interrupted | None = None
    _stops: list[Callable[[ModelStopped], None]] = field(default_factory=list)

    def on_signal(self, stop: Callable[[ModelStopped], None]) -> None:
        self._stops.append(stop)
        if self.interruption:
            stop(self.interruption)

    async def _listen(self, signals: AsyncIterator[str]) -> None:
        self.interruption = Interrupted(await anext(signals))
        for stop in self._stops:
            stop(self.interruption)
        with anyio.move_on_after(0.5) as moment:
            await anext(signals)
        if moment.cancelled_caught:
            say(f"Waiting up to {GRACE_SECONDS} seconds for replies that may be paid for. Ctrl-C again abandons them.")
            with anyio.move_on_after(GRACE_SECONDS):
                await anext(signals)
        self.tasks.cancel_scope.cancel()


class Brake:
    """Stops a run in another thread, as a signal would. The process and its signals are somebody else's."""

    def __init__(self) -> None:
        self._pulls: SimpleQueue[str] = SimpleQueue()

    def pull(self, why: str) -> None:
        self._pulls.put(why)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        while self._pulls.empty():
            await anyio.sleep(0.1)
        return self._pulls.get()


class _Signals:
    def __init__(self, received: AsyncIterator[signal.Signals]) -> None:
        self._received = received

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        name = (await anext(self._received)).name
        return night.reason or name


@contextlib.contextmanager
def _signals() -> Iterator[AsyncIterator[str]]:
    # A hang-up that is ignored, as in a run or under nohup, stays so.
    stops = [s for s in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(s) is not signal.SIG_IGN]
    with anyio.open_signal_receiver(signal.SIGINT, *stops) as received:
        yield _Signals(received)


@contextlib.asynccontextmanager
async def hosting(
    database: Path, socket: Path, command: str, cap: Decimal | None, brake: Brake | None = None
) -> AsyncIterator[Host]:
    """After a signal and its grace, the body is cancelled and the code after it goes on."""
    _allow_many_connections()
    with contextlib.nullcontext(brake) if brake else _signals() as signals:
        async with daemon.open_store(database, socket, command, brake.pull if brake else night.stop) as store:
            budget = await Budget.open(store, cap)
            async with anyio.create_task_group() as tasks:
                host = Host(store, budget, tasks)
                tasks.start_soon(host._listen, signals)
                yield host
                tasks.cancel_scope.cancel()
            await store.writer.flush()


def _allow_many_connections() -> None:
    """macOS allows 256 open files unless a process asks for more."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(10_000, hard if hard > 0 else 10_000)), hard))
