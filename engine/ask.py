"""The one way to get a completion, so that no request is ever answered twice."""

from dataclasses import replace

import anyio

from jostle.engine.backend import Backend
from jostle.engine.versions import Versions
from jostle.store.records import Completion, Request
from jostle.store.store import Store


class Asker:
    def __init__(self, store: Store, backend: Backend, versions: Versions) -> None:
        self._store, self._backend, self._versions = store, backend, versions
        self._in_flight: dict[str, anyio.Event] = {}

    async def ask(self, request: Request, problem: str = "") -> Completion:
        """The stored completion, or a new one once it is committed. Identical requests share one call.

        Raises JobFailed or ModelStopped. Cancelling abandons the call, but never a reply that has arrived.
        """
        while twin := self._in_flight.get(request.key):
            await twin.wait()
        self._in_flight[request.key] = anyio.Event()
        try:
            return await self._store.completion(request.key) or await self._call(request, problem)
        finally:
            self._in_flight.pop(request.key).set()

    async def _call(self, request: Request, problem: str) -> Completion:
        if self._versions.newcomer:
            raise self._versions.objection()
        completion = await self._backend.complete(request, problem)
        if self._versions.observe(self._store, completion.served):
            await self._store.save_completion(request, completion)
            return completion
        # It was paid for, so it is kept where the other version will look for it.
        stray = replace(request, model=self._versions.identity(completion.served))
        with anyio.CancelScope(shield=True):
            if not await self._store.completion(stray.key):
                await self._store.save_completion(stray, completion)
        raise self._versions.objection()
