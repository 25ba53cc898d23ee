"""Keeping an actor on each machine of a Ray cluster, as machines come and go."""

import contextlib
import logging
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import anyio
import anyio.to_thread
import ray
from ray.exceptions import RayError

from jostle.engine.backend import Activity, JobFailed, ModelStopped, Session
from jostle.engine.catalogue import LocalSpec
from jostle.engine.cluster.fleet import Fleet, Lost, Member
from jostle.engine.cluster.node import Node
from jostle.engine.local import shards
from jostle.store.records import Completion, Request

log = logging.getLogger(__name__)

POLL_SECONDS = 2.0
PATIENCE_SECONDS = 1800.0
"""How long a run waits while it has no node."""
MAX_TRIES = 3
"""How many times an actor is started on one node. A machine that restarts is a new node."""
_PLACING_SECONDS = 300.0
_CHUNK = 32 << 20


@dataclass
class _Roster:
    model: str
    path: Path
    sha256: str
    spec: LocalSpec
    requests: int
    fleet: Fleet
    activity: Activity
    _tries: Counter[str] = field(default_factory=Counter)
    _busy: set[str] = field(default_factory=set)
    _latest_error: str = "no node has a CPU"

    async def watch(self) -> None:
        last_busy_at = anyio.current_time()
        async with anyio.create_task_group() as tasks:
            while True:
                found = await anyio.to_thread.run_sync(ray.nodes, abandon_on_cancel=True)
                alive = {
                    node["NodeID"]: node for node in found if node["Alive"] and node["Resources"].get("CPU", 0) >= 1
                }
                for id_, node in alive.items():
                    if id_ not in self._busy and self._tries[id_] < MAX_TRIES:
                        self._busy.add(id_)
                        self._tries[id_] += 1
                        self.fleet.expected += 1
                        tasks.start_soon(self._run_node, node)
                if self._busy:
                    last_busy_at = anyio.current_time()
                elif alive or anyio.current_time() - last_busy_at > PATIENCE_SECONDS:
                    self.fleet.stop(ModelStopped(f"no node of the cluster can run it: {self._latest_error}"))
                await anyio.sleep(POLL_SECONDS)

    async def _run_node(self, node: dict[str, Any]) -> None:
        """Starts an actor on the node, and keeps it in the fleet until it is lost."""
        id_ = node["NodeID"]
        cpus = int(node["Resources"]["CPU"])
        name = f"node {id_[:6]} on {node['NodeManagerHostname']}"
        options = {"num_cpus": cpus, "label_selector": {"ray.io/node-id": id_}, "max_concurrency": 100_000}
        actor: Any = ray.remote(Node).options(**options).remote(self.sha256, len(shards.paths(self.path)))
        member = None
        lost = anyio.Event()
        try:
            try:
                await self._prepare_node(actor, is_here=id_ == ray.get_runtime_context().get_node_id())
                serving = actor.serve.remote(self.spec, cpus, self.requests)
                ready = await actor.ready.remote()
                if isinstance(ready, str):
                    raise Lost(ready)
                member = Member(ready.build, ready.capacity, partial(self._complete, actor, lost))
                self.fleet.members.append(member)
                log.info(f"{self.model}: {name} is at work, with {ready.build}")
            finally:
                self.fleet.expected -= 1
                self.fleet.changed()
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_set_when_over, serving, lost)
                tasks.start_soon(self._poll_activity, actor)
                await lost.wait()
                tasks.cancel_scope.cancel()
            self._latest_error = f"{name} was lost"
            log.info(f"{self.model}: {self._latest_error}. Its jobs go to the others.")
        except (Lost, RayError) as error:
            self._latest_error = f"{name} cannot work: {str(error).strip().splitlines()[-1]}"
            log.info(f"{self.model}: {self._latest_error}")
        finally:
            if member in self.fleet.members:
                self.fleet.members.remove(member)
                self.fleet.changed()
            self._busy.remove(id_)
            ray.kill(actor)

    async def _prepare_node(self, actor: Any, *, is_here: bool) -> None:
        """Checks the node's release of jostle, and sends it the model unless it has a copy. Raises Lost."""
        with anyio.move_on_after(_PLACING_SECONDS) as placing:
            theirs = await actor.release.remote()
            ours = version("jostle")
            if theirs != ours:
                raise Lost(f"it has jostle {theirs}, and this is {ours}")
        if placing.cancelled_caught:
            raise Lost("other work holds its CPUs")
        if await actor.holds.remote(self.path.absolute() if is_here else None):
            return
        for shard, path in enumerate(shards.paths(self.path)):
            with path.open("rb") as file:
                while data := await anyio.to_thread.run_sync(file.read, _CHUNK):
                    await actor.receive.remote(shard, file.tell() - len(data), data)
        if not await actor.keep.remote():
            raise Lost("its copy of the model has another SHA-256")

    async def _poll_activity(self, actor: Any) -> None:
        with contextlib.suppress(RayError):
            while True:
                await anyio.sleep(POLL_SECONDS)
                self.activity.add(await actor.activity.remote())

    async def _complete(self, actor: Any, lost: anyio.Event, request: Request, problem: str) -> Completion:
        with contextlib.suppress(RayError):
            result = await actor.complete.remote(request, problem)
            if isinstance(result, Completion):
                return result
            if isinstance(result, JobFailed):
                raise result
            if not lost.is_set():
                log.info(f"{self.model}: A node gave up: {result}")
        lost.set()
        raise Lost


async def _set_when_over(call: Any, over: anyio.Event) -> None:
    with contextlib.suppress(RayError):
        await call
    over.set()


@contextlib.asynccontextmanager
async def open_fleet(path: Path, sha256: str, spec: LocalSpec, session: Session) -> AsyncIterator[Fleet]:
    """Every actor has been told to end by the time this closes."""
    assert session.builds is not None
    fleet = Fleet(session.builds)
    roster = _Roster(session.label, path, sha256, spec, session.requests, fleet, session.activity)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(roster.watch)
        yield fleet
        tasks.cancel_scope.cancel()
