"""Having a model write and judge text, before a study's items are built. Its calls are stored and budgeted."""

import logging
import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

import anyio
import orjson

from jostle.engine import prepare, versions
from jostle.engine.ask import Asker
from jostle.engine.backend import JobFailed, Model, ModelStopped, Session
from jostle.engine.catalogue import Spec
from jostle.jobs.agents import Agent
from jostle.jobs.study import Assignment, Author, Commission, Written
from jostle.store import notes
from jostle.store.database import Database
from jostle.store.errors import InputError
from jostle.store.lock import Lock
from jostle.store.query import literal
from jostle.store.records import Request
from jostle.store.store import Store
from jostle.tools.run import service
from jostle.tools.run.config import Workspace
from jostle.tools.run.stop import Stop

log = logging.getLogger(__name__)

Step = Callable[[Agent, Store], Awaitable[None]]
"""One piece of an agent's work, such as all the calls about one problem."""

_MANY_REQUESTS = 10**6


def fulfil(
    commission: Commission, workspace: Workspace, stop: Stop, lock: Lock | None
) -> tuple[Author, dict[str, Written]]:
    """Has what is missing written, and returns all that is stored."""
    author, _, missing = _survey(commission, workspace)

    async def write(subject: str, agent: Agent, store: Store) -> None:
        value = await missing[subject].write(agent)
        await store.writer.transact(partial(notes.put, topic=commission.topic, subject=subject, value=value))

    if missing:
        steps = [partial(write, subject) for subject in missing]
        failures = run(commission.model, steps, "problems", workspace, stop, lock)
        if failures:
            log.info(
                f"{len(failures)} problems wait for the next run, because a call failed; the latest: {failures[-1]}"
            )
    return author, _stored(workspace.database, commission.topic)


def rehearse(commission: Commission, workspace: Workspace) -> tuple[Author, dict[str, Written]]:
    """Returns what `fulfil` would, with a placeholder for each missing subject. It spends nothing."""
    author, stored, missing = _survey(commission, workspace)
    if missing:
        log.info("Those calls are not in the estimate below. A run with --limit 5 shows what they cost.")
    return author, stored | {subject: assignment.placeholder for subject, assignment in missing.items()}


def _survey(
    commission: Commission, workspace: Workspace
) -> tuple[Author, dict[str, Written], Mapping[str, Assignment]]:
    """Returns the author, what it has written already, and what is missing."""
    name, spec = _spec(commission.model, workspace)
    author = Author(name, {**prepare.identity(name, spec), "max_tokens": spec.max_tokens})
    stored = _stored(workspace.database, commission.topic)
    missing = {subject: each for subject, each in commission.assignments(author).items() if subject not in stored}
    if missing:
        calls = len(missing) * commission.calls
        log.info(f"{name} has {len(missing)} problems to write for, which takes at least {calls} calls.")
    return author, stored, missing


def _stored(database: Database, topic: str) -> dict[str, Written]:
    if not database.exists():
        return {}
    rows = database.rows(f"SELECT subject, value FROM notes WHERE topic = {literal(topic)}")
    return {row["subject"]: orjson.loads(row["value"]) for row in rows}


def _spec(model: str, workspace: Workspace) -> tuple[str, Spec]:
    specs = workspace.specs([model])
    if len(specs) > 1:
        raise InputError("--agent-model takes one model.")
    return specs.popitem()


def run(
    model: str, steps: Sequence[Step], noun: str, workspace: Workspace, stop: Stop, lock: Lock | None = None
) -> list[str]:
    """Takes the steps, and returns the reasons of those whose call failed. `noun` says what each is about.

    Raises Stopped if the model stops. The same command then finds every finished call stored.
    """
    name, spec = _spec(model, workspace)
    prepared = prepare.prepare(name, spec, workspace.keys())
    with nullcontext(lock) if lock else workspace.database.lock(workspace.command) as held, stop.graceful():
        outcome = anyio.run(_take_steps, prepared, steps, noun, workspace, held, stop)
    if outcome.stopped:
        raise service.stopped(f"{name} stopped: {outcome.stopped}", outcome.needed_budget)
    return outcome.failures


@dataclass
class _Outcome:
    failures: list[str]
    done: int = 0
    calls: int = 0
    stopped: ModelStopped | None = None
    needed_budget: Decimal | None = None

    def stop(self, reason: ModelStopped) -> None:
        self.stopped = self.stopped or reason


async def _take_steps(
    model: Model, steps: Sequence[Step], noun: str, workspace: Workspace, lock: Lock, stop: Stop
) -> _Outcome:
    outcome, waiting = _Outcome(failures=[]), iter(steps)
    async with service.running(workspace, lock, stop) as running:
        running.on_stop(outcome.stop)
        model, known_versions, label = await versions.enrol(running.store, model, workspace.served)
        session = Session(running.store, running.budget, label, _MANY_REQUESTS)
        async with model.open(session) as backend, anyio.create_task_group() as tasks:
            running.on_stop(backend.stop)
            asker = Asker(session, model, backend, known_versions)

            async def ask(prompt: str, round_: int) -> str:
                messages = ({"role": "user", "content": prompt},)
                completion = await asker.ask(Request(model.identity, messages, model.max_tokens, sample=round_))
                outcome.calls += 1
                return completion.text

            async def work() -> None:
                """After a stop, each task ends at its next call, so that none that is paid for is abandoned."""
                for step in waiting:
                    try:
                        await step(ask, running.store)
                    except JobFailed as error:
                        outcome.failures.append(str(error))
                    except ModelStopped as reason:
                        outcome.stop(reason)
                        backend.stop(reason)
                        return
                    outcome.done += 1
                    if outcome.done % 25 == 0:
                        log.info(f"{outcome.done} of {len(steps)} {noun} have been to the agent")

            for _ in range(backend.capacity):
                tasks.start_soon(work)
        if running.budget.ran_out:
            calls_per_step = math.ceil(outcome.calls / max(1, outcome.done)) or 1
            outcome.needed_budget = running.budget.enough_for({label: calls_per_step * (len(steps) - outcome.done)})
    return outcome
