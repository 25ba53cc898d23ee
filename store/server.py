"""The Unix socket on which a run answers queries, and takes a request to stop.

DuckDB lets no second process open a file that is being written, so during a run every reader asks here. A request and
its response are one line of JSON each.
"""

import contextlib
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import anyio
import anyio.to_thread
import orjson
from anyio.abc import SocketStream
from anyio.streams.buffered import BufferedByteReceiveStream
from duckdb import DuckDBPyConnection

from jostle.store.errors import InputError
from jostle.store.query import Parameters, select

QUERY_SECONDS = 60.0
_QUEUE_SECONDS = 120.0
"""A client allows this long for the run to plan its jobs, and for the queries that are ahead of its own."""
_MAX_REQUEST_BYTES = 4 << 20


def encode(value: object) -> bytes:
    def plain(item: object) -> object:
        return float(item) if isinstance(item, Decimal) else str(item)

    try:
        return orjson.dumps(value, default=plain, option=orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError as error:
        raise InputError(f"The result cannot be written as JSON ({error}); cast the column to VARCHAR.") from error


def answer(db: DuckDBPyConnection, statements: Sequence[str], seconds: float, parameters: Parameters = None) -> bytes:
    """Runs the statements, and returns their results or their error as JSON."""
    try:
        return encode({"tables": select(db, statements, seconds, parameters=parameters)})
    except InputError as error:
        return encode({"error": str(error)})


def ask(address: Path, request: object) -> bytes | None:
    """Returns the response, or None if nothing is listening."""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(QUERY_SECONDS + _QUEUE_SECONDS)
            connection.connect(str(address))
            connection.sendall(encode(request) + b"\n")
            with connection.makefile("rb") as stream:
                line = stream.readline()
    except OSError:
        return None
    return line if line.endswith(b"\n") else None


@contextlib.asynccontextmanager
async def listen(
    address: Path, db: DuckDBPyConnection, on_stop: Callable[[], None], until_ready: Callable[[], Awaitable[None]]
) -> AsyncIterator[None]:
    # Queries take turns, which bounds their memory. However many wait, the writer never does.
    threads = anyio.CapacityLimiter(1)

    async def handle(stream: SocketStream) -> None:
        async with stream:
            with contextlib.suppress(Exception):  # nothing that a client sends or does may end the run
                line = await BufferedByteReceiveStream(stream).receive_until(b"\n", _MAX_REQUEST_BYTES)
                request = orjson.loads(line)
                if request == {"stop": True}:
                    await stream.send(b"{}\n")
                    on_stop()
                else:
                    await respond(stream, request)

    async def respond(stream: SocketStream, request: dict[str, Any]) -> None:
        """A query ends with its client."""
        async with anyio.create_task_group() as either:

            async def cancel_on_hang_up() -> None:
                with contextlib.suppress(anyio.BrokenResourceError):
                    async for _ in stream:
                        pass
                either.cancel_scope.cancel()

            either.start_soon(cancel_on_hang_up)
            await until_ready()
            await stream.send(await _answer_in_thread(db, threads, request) + b"\n")

    async with await anyio.create_unix_listener(address, mode=0o600) as listener, anyio.create_task_group() as tasks:
        tasks.start_soon(listener.serve, handle)
        yield
        tasks.cancel_scope.cancel()
    address.unlink(missing_ok=True)


async def _answer_in_thread(db: DuckDBPyConnection, threads: anyio.CapacityLimiter, request: dict[str, Any]) -> bytes:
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
                response = await anyio.to_thread.run_sync(
                    answer, cursor, request["select"], QUERY_SECONDS, request.get("parameters"), limiter=threads
                )
            finally:
                finished.set()
    return response
