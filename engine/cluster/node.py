"""The actor on each machine: it takes in the model's file, and keeps that machine's workers."""

import asyncio
import os
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import anyio
import anyio.to_thread

from jostle.engine.backend import Activity, JobFailed, ModelStopped
from jostle.engine.catalogue import LocalSpec
from jostle.engine.local import layout, machine, shards, weights
from jostle.engine.local.kernels import build
from jostle.engine.local.pool import Pool, open_pool
from jostle.store.errors import InputError
from jostle.store.records import Completion, Request

_TRIAL_REQUEST = Request({}, ({"role": "user", "content": "1"},), max_tokens=1)
"""Its reply shows that the model runs on this machine, and names the build."""


@dataclass(frozen=True)
class Ready:
    build: str
    capacity: int


class Node:
    """Expected failures are returned, not raised, so that an exception always means that the actor is lost."""

    def __init__(self, sha256: str, files: int = 1) -> None:
        """`files` is more than 1 for a split model."""
        self._sha256 = sha256
        self._names = shards.numbered(sha256, files) if files > 1 else [f"{sha256}.gguf"]
        self._path = Path()
        self._activity = Activity()
        self._pool: Pool | None = None
        self._ready: Ready | str = "it ended before it was ready"
        self._settled = asyncio.Event()

    async def release(self) -> str:
        return version("jostle")

    async def holds(self, path: Path | None) -> bool:
        """Chooses `path` to serve, or else the node's cached copy, and says whether it is there with the right hash."""
        self._path = path or weights.cache() / self._names[0]
        if not all(file.is_file() for file in shards.paths(self._path)):
            return False
        return await anyio.to_thread.run_sync(weights.sha256, self._path) == self._sha256

    async def receive(self, shard: int, offset: int, data: bytes) -> None:
        with self._draft(self._names[shard]).open("ab" if offset else "wb") as file:
            file.write(data)

    async def keep(self) -> bool:
        """Says whether the received files have the right hash. If so they move into the cache, or else are deleted."""
        drafts = [self._draft(name) for name in self._names]
        hashes = [await anyio.to_thread.run_sync(weights.hash_file, draft) for draft in drafts]
        is_whole = weights.combine_hashes(hashes) == self._sha256
        for draft, name in zip(drafts, self._names, strict=True):
            if is_whole:
                draft.replace(weights.cache() / name)
            else:
                draft.unlink()
        return is_whole

    @staticmethod
    def _draft(name: str) -> Path:
        """Returns where a file is written as it arrives. The name is unique, because nodes may share a home folder."""
        return weights.cache() / f"{name}.{os.uname().nodename}-{os.getpid()}.part"

    async def serve(self, spec: LocalSpec, cpus: int, requests: int) -> None:
        """Runs the workers for as long as the actor lives. The actor's end also ends its workers."""
        whole = machine.inspect()
        # Given only some of a machine's cores, it cannot know which of them others use.
        share = replace(whole, cpus=whole.cpus[:cpus], can_pin=whole.can_pin and cpus >= len(whole.cpus))
        try:
            await anyio.to_thread.run_sync(lambda: build.library(build.chosen()))
            size = await anyio.to_thread.run_sync(weights.resident_size, self._path)
            placements = layout.place(spec, share, size, requests)
            pool = open_pool(self._path.name, self._path, placements, context=spec.context, activity=self._activity)
            async with pool as self._pool:
                reply = await self.complete(_TRIAL_REQUEST, "")
                if isinstance(reply, Completion):
                    self._ready = Ready(reply.served, self._pool.capacity)
                else:
                    self._ready = str(reply)
                self._activity.take()  # the trial is no part of the run
                self._settled.set()
                await anyio.sleep_forever()
        except InputError as error:
            self._ready = str(error)
        finally:
            self._settled.set()

    async def ready(self) -> Ready | str:
        """Waits for `serve` to start the workers. If it could not, this returns the reason."""
        await self._settled.wait()
        return self._ready

    async def activity(self) -> Activity:
        """Returns what the workers have done since the last call."""
        return self._activity.take()

    async def complete(self, request: Request, problem: str) -> Completion | JobFailed | ModelStopped:
        assert self._pool
        try:
            return await self._pool.complete(request, problem)
        except (JobFailed, ModelStopped) as error:
            return error
