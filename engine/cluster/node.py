"""The actor on each machine: it takes in the model's file, and keeps that machine's workers."""

import asyncio
import hashlib
import os
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import anyio
import anyio.to_thread

from jostle.engine.backend import JobFailed, ModelStopped
from jostle.engine.catalogue import LocalSpec
from jostle.engine.local import layout, machine, weights
from jostle.engine.local.pool import Pool, open_pool
from jostle.store.errors import InputError
from jostle.store.records import Completion, Request

_GREETING = Request({}, ({"role": "user", "content": "1"},), 1)


@dataclass(frozen=True)
class Ready:
    build: str
    capacity: int


class Node:
    """Expected failures are returned, not raised, so that an exception always means that the actor is lost."""

    def __init__(self, sha256: str) -> None:
        self._sha256 = sha256
        self._path = Path()
        self._pool: Pool | None = None
        self._ready: Ready | str = "it ended before it was ready"
        self._settled = asyncio.Event()

    async def release(self) -> str:
        return version("jostle")

    async def holds(self, path: Path | None) -> bool:
        """Whether this file, or else its own copy, has the hash."""
        self._path = path or weights.cache() / f"{self._sha256}.gguf"
        if not self._path.is_file():
            return False
        return await anyio.to_thread.run_sync(weights.sha256, self._path, lambda _: None) == self._sha256

    async def receive(self, offset: int, data: bytes) -> None:
        with self._draft().open("ab" if offset else "wb") as file:
            file.write(data)

    async def keep(self) -> bool:
        """What it has received becomes its copy, if that has the hash."""
        with self._draft().open("rb") as file:
            is_whole = (await anyio.to_thread.run_sync(hashlib.file_digest, file, "sha256")).hexdigest() == self._sha256
        if is_whole:
            self._path = self._draft().replace(weights.cache() / f"{self._sha256}.gguf")
        else:
            self._draft().unlink()
        return is_whole

    def _draft(self) -> Path:
        """Nodes may share a home folder."""
        return weights.cache() / f"{self._sha256}.{os.uname().nodename}-{os.getpid()}.part"

    async def serve(self, spec: LocalSpec, cpus: int, requests: int) -> None:
        """Lasts as long as the actor, whose end also ends its workers."""
        whole = machine.inspect()
        # Given only some of a machine's cores, it cannot know which of them others use.
        share = replace(whole, cpus=whole.cpus[:cpus], can_pin=whole.can_pin and cpus >= len(whole.cpus))
        try:
            placements = layout.place(spec, share, self._path.stat().st_size, requests)
            async with open_pool(self._path, placements, print, context=spec.context) as self._pool:
                reply = await self.complete(_GREETING, "")
                self._ready = Ready(reply.served, self._pool.capacity) if isinstance(reply, Completion) else str(reply)
                self._settled.set()
                await anyio.sleep_forever()
        except InputError as error:
            self._ready = str(error)
        finally:
            self._settled.set()

    async def ready(self) -> Ready | str:
        """Or why not."""
        await self._settled.wait()
        return self._ready

    async def complete(self, request: Request, problem: str) -> Completion | JobFailed | ModelStopped:
        assert self._pool
        try:
            return await self._pool.complete(request, problem)
        except (JobFailed, ModelStopped) as error:
            return error
