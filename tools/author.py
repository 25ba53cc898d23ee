"""The model behind `--agent-model`, for a study whose items are written once and then frozen."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import orjson

from jostle.engine.api import model as api
from jostle.engine.catalogue import ApiSpec
from jostle.engine.local import model as local
from jostle.jobs.agents import Agent, Task
from jostle.store import notes
from jostle.store.query import literal
from jostle.store.store import Store
from jostle.tools import agent, reader
from jostle.tools.agent import AgentOrder
from jostle.tools.terminal import say


@dataclass(frozen=True)
class StoredAuthor:
    order: AgentOrder
    is_plan: bool

    @cached_property
    def name(self) -> str:
        return agent.spec_of(self.order)[0]

    @cached_property
    def identity(self) -> Mapping[str, object]:
        name, spec = agent.spec_of(self.order)
        own = api.identity(name, spec) if isinstance(spec, ApiSpec) else local.prepare(name, spec, say).identity
        return {**own, "max_tokens": spec.max_tokens}

    def write(self, topic: str, tasks: Mapping[str, Task], calls: int) -> Mapping[str, dict[str, Any]]:
        frozen = self._frozen(topic)
        if not (left := {subject: task for subject, task in tasks.items() if subject not in frozen}):
            return frozen
        say(f"{self.name} has {len(left)} problems to write for, which takes at least {len(left) * calls} calls.")
        if self.is_plan:
            say("Those calls are not in the estimate below. A run with --limit 5 shows what they cost.")
            return frozen
        if failures := agent.run(self.order, partial(_write, topic, left)):
            say(f"{len(failures)} problems wait for the next run, because a call failed; the latest: {failures[-1]}")
        return self._frozen(topic)

    def _frozen(self, topic: str) -> dict[str, dict[str, Any]]:
        if not self.order.database.exists():
            return {}
        [found] = reader.query(
            self.order.database, f"SELECT subject, value FROM raw_notes WHERE topic = {literal(topic)}"
        )
        return {subject: orjson.loads(value) for subject, value in found.rows}


async def _write(topic: str, tasks: Mapping[str, Task], ask: Agent, width: int, store: Store) -> list[str]:
    async def write(subject: str) -> None:
        value = await tasks[subject](ask)
        await store.writer.transact(partial(notes.put, topic=topic, subject=subject, value=value))

    return await agent.each([partial(write, subject) for subject in tasks], width, "problems")
