"""Owning a database for the length of a run, and answering readers meanwhile."""

import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path

import anyio
import anyio.to_thread
import orjson
from anyio.abc import SocketStream
from anyio.streams.buffered import BufferedByteReceiveStream
from duckdb import DuckDBPyConnection

from jostle.store.store import Store
from jostle.tools import reader
from jostle.tools.writing import open_patiently

_MAX_REQUEST = 4 << 20

Stop = Callable[[str], None]
"""Asks the run to stop, and says why."""


@contextlib.asynccontextmanager
async def open_store(database: Path, socket: Path, command: str, stop: Stop) -> AsyncIterator[Store]:
    """The caller holds `lock.exclusive`, which gave it `socket`."""
    with open_patiently(database) as db:
        store = await Store.begin(db, command)
        async with await anyio.create_unix_listener(socket, mode=0o600) as listener, anyio.create_task_group() as tasks:
            # Queries have threads of their own, so that however many wait, the writer never does.
            threads = anyio.CapacityLimiter(2)
            tasks.start_soon(listener.serve, lambda stream: _serve(db, threads, stop, stream))
            yield store
            tasks.cancel_scope.cancel()
        socket.unlink(missing_ok=True)


async def _serve(db: DuckDBPyConnection, threads: anyio.CapacityLimiter, stop: Stop, stream: SocketStream) -> None:
    """Nothing that a client sends or does may end the run."""
    async with stream:
        with contextlib.suppress(Exception):
            line = await BufferedByteReceiveStream(stream).receive_until(b"\n", _MAX_REQUEST)
            if (request := orjson.loads(line)) == {"stop": True}:
                await stream.send(b"{}\n")
                stop("jostle stop")
            else:
                await stream.send(await _answer(db, threads, request["select"]) + b"\n")


async def _answer(db: DuckDBPyConnection, threads: anyio.CapacityLimiter, statements: list[str]) -> bytes:
    """Cancelling interrupts the query, so that a slow one cannot delay a stop."""
    with db.cursor() as cursor:
        finished = anyio.Event()

        async def interrupt_when_cancelled() -> None:
            try:
                await finished.wait()
            finally:
                with anyio.CancelScope(shield=True):
                    while not finished.is_set():
                        cursor.interrupt()
                        await anyio.sleep(0.02)

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(interrupt_when_cancelled)
            try:
                reply = await anyio.to_thread.run_sync(
                    reader.answer, cursor, statements, reader.QUERY_SECONDS, limiter=threads
                )
            finally:
                finished.set()
    return reply
