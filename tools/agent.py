"""Giving a piece of work a model to write and judge with, under the database's budget."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import TypeVar

import anyio

from jostle.engine.api import model as api
from jostle.engine.ask import Asker
from jostle.engine.backend import JobFailed, Model, ModelStopped, Session
from jostle.engine.catalogue import ApiSpec, Spec
from jostle.engine.local import model as local
from jostle.engine.versions import Choice
from jostle.jobs.agents import Agent
from jostle.jobs.work import enrol
from jostle.store.errors import InputError, Stopped
from jostle.store.records import Request
from jostle.store.store import Store
from jostle.tools import config, lock
from jostle.tools.host import hosting
from jostle.tools.terminal import say

T = TypeVar("T")
Task = Callable[[Agent, int, Store], Awaitable[T]]
"""Gets the agent, how many calls it can take at once, and the store."""

_MANY = 10**6


@dataclass(frozen=True)
class AgentOrder:
    model: str
    database: Path
    command: str
    config: Path | None = None
    budget: Decimal | None = None
    served: Choice | None = None


def spec_of(order: AgentOrder) -> tuple[str, Spec]:
    specs = config.choose([order.model], config.catalogue(order.config))
    if len(specs) > 1:
        raise InputError("--agent-model takes one model.")
    return next(iter(specs.items()))


def run(order: AgentOrder, task: Task[T]) -> T:
    """Raises Stopped if the model stops. The same command then finds every finished call stored."""
    (name, spec), keys = spec_of(order), config.keys(order.config)
    model = api.prepare(name, spec, keys, say) if isinstance(spec, ApiSpec) else local.prepare(name, spec, say)
    with lock.exclusive(order.database, order.command) as socket:
        outcome = anyio.run(_serve, order, socket, model, task)
    if isinstance(outcome, ModelStopped):
        raise Stopped(f"{name} stopped: {outcome}")
    return outcome


async def _serve(order: AgentOrder, socket: Path, model: Model, task: Task[T]) -> T | ModelStopped:
    outcome: list[T | ModelStopped] = []
    async with hosting(order.database, socket, order.command, order.budget) as host:
        host.on_signal(outcome.append)
        model, versions, label = await enrol(host.store, model, order.served)
        session = Session(host.store, host.budget, label, _MANY)
        async with model.open(session) as backend:
            host.on_signal(backend.stop)
            asker = Asker(session, model, backend, versions)
            calls = 0

            async def ask(prompt: str, round_: int) -> str:
                nonlocal calls
                request = Request(
                    model.identity, ({"role": "user", "content": prompt},), model.max_tokens, sample=round_
                )
                calls += 1
                try:
                    return (await asker.ask(request)).text
                except ModelStopped as reason:
                    outcome.append(reason)
                    backend.stop(reason)
                finally:
                    calls -= 1
                    if outcome and not calls:  # only now, so that no call that is paid for is abandoned
                        host.tasks.cancel_scope.cancel()
                await anyio.sleep_forever()
                raise AssertionError

            outcome.append(await task(ask, backend.capacity, host.store))
    return outcome[0]


async def each(work: Sequence[Callable[[], Awaitable[None]]], width: int, what: str) -> list[str]:
    """Does the pieces, so many at a time. Returns the reasons of those whose call failed."""
    failures: list[str] = []
    waiting, done = iter(work), 0

    async def take() -> None:
        nonlocal done
        for piece in waiting:
            try:
                await piece()
            except JobFailed as error:
                failures.append(str(error))
            if (done := done + 1) % 25 == 0:
                say(f"{done} of {len(work)} {what} have been to the agent")

    async with anyio.create_task_group() as tasks:
        for _ in range(width):
            tasks.start_soon(take)
    return failures
