"""The one way to get a completion, so that no request is ever answered twice."""

import anyio

from jostle.engine.backend import Backend
from jostle.store.records import Completion, Request
from jostle.store.store import Store


class Asker:
    def __init__(self, store: Store, backend: Backend) -> None:
        self._store = store
        self._backend = backend
        self._in_flight: dict[str, anyio.Event] = {}

    async def ask(self, request: Request) -> Completion:
        """The stored completion, or a new one once it is committed. Identical requests share one call.

        Cancelling abandons the call, but never a reply that has arrived.
        """
        while twin := self._in_flight.get(request.key):
            await twin.wait()
        self._in_flight[request.key] = anyio.Event()
        try:
            completion = await self._store.completion(request.key)
            if completion is None:
                completion = await self._backend.complete(request)
                await self._store.save_completion(request, completion)
            return completion
        finally:
            self._in_flight.pop(request.key).set()
