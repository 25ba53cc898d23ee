"""A database as the rest of jostle uses it: queried at any time, written for a moment, or held open for a run."""

import contextlib
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeAlias, TypeVar

import duckdb
import orjson

from jostle.store import lock, receipt, schema, server
from jostle.store.errors import InputError
from jostle.store.lock import Lock
from jostle.store.query import Parameters, ResultSet, ViewRow, select
from jostle.store.store import Store
from jostle.store.writer import transaction

Connection: TypeAlias = duckdb.DuckDBPyConnection
T = TypeVar("T")

SMALL_MEMORY_BYTES, LARGE_MEMORY_BYTES = 192 << 20, 1536 << 20
_BUSY_SECONDS = 30.0
"""How long to wait for another process to let go of the file."""


@dataclass(frozen=True)
class Database:
    path: Path
    views: Sequence[str]
    """SQL scripts that are installed after the store's own views."""

    def __str__(self) -> str:
        return str(self.path)

    def exists(self) -> bool:
        return schema.exists(self.path)

    def require(self) -> None:
        if not self.exists():
            raise InputError(f"There is no database at {self} yet. Start a run, or name one with --db.")

    def query(self, *statements: str, parameters: Parameters = None) -> list[ResultSet]:
        """Runs SELECT statements on one snapshot, whether or not a run is writing the file.

        Parameters and rows pass through JSON either way, and so come out the same.
        """
        parameters = orjson.loads(server.encode(parameters))

        def respond() -> bytes:
            return self._ask_writer({"select": statements, "parameters": parameters}) or self._read_file(
                statements, parameters
            )

        response = orjson.loads(_retry_while_busy(respond))
        if "error" in response:
            raise InputError(response["error"])
        return [ResultSet(**result) for result in response["tables"]]

    def rows(self, statement: str) -> list[ViewRow]:
        return self.query(statement)[0].dicts()

    def lock(self, command: str) -> AbstractContextManager[Lock]:
        return lock.acquire(self.path, command)

    def held_lock(self) -> Lock | None:
        """Returns the lock of the process that is writing the database now, if there is one."""
        return lock.held(self.path)

    def request_stop(self) -> bool:
        """Asks the run to stop. Returns False if it is not listening."""
        return self._ask_writer({"stop": True}) is not None

    @contextlib.contextmanager
    def transaction(self, holder: str | Lock) -> Iterator[Connection]:
        """Opens one transaction, of which all is stored or nothing. Given a command, it first takes the lock."""
        held = self.lock(holder) if isinstance(holder, str) else contextlib.nullcontext(holder)
        opening = partial(schema.open_for_writing, self.path, self.views)
        with held, _retry_while_busy(opening) as db, transaction(db):
            yield db

    def reading(self) -> Connection:
        """Opens a file that no other process uses, such as a scratch copy."""
        return schema.connect(self.path, read_only=True)

    @contextlib.asynccontextmanager
    async def serve(self, held: Lock, on_stop: Callable[[], None]) -> AsyncIterator[Store]:
        """Holds the file open for a run, and answers other processes' queries meanwhile."""
        with _retry_while_busy(partial(schema.open_for_a_run, self.path, self.views)) as db:
            store = await Store.begin(db, held.command)
            async with server.listen(held.socket, db, on_stop, store.until_planned):
                yield store

    def _ask_writer(self, request: object) -> bytes | None:
        writer = lock.latest(self.path)
        return server.ask(writer.socket, request) if writer else None

    def _read_file(self, statements: Sequence[str], parameters: Parameters) -> bytes:
        self.require()
        with schema.connect(self.path, read_only=True) as db:
            is_ready = schema.is_current(db, self.path, self.views) and not receipt.shows_a_loss(db)
            if is_ready:
                return _answer_within_limits(db, statements, parameters)
        schema.open_for_writing(self.path, self.views).close()
        with schema.connect(self.path, read_only=True) as db:
            return _answer_within_limits(db, statements, parameters)


def _answer_within_limits(db: Connection, statements: Sequence[str], parameters: Parameters) -> bytes:
    """Most queries fit the small limit by spilling. One that cannot spill, as on a full disk, gets the large one."""
    try:
        db.execute(f"SET memory_limit = '{SMALL_MEMORY_BYTES}B'")
        with db.cursor() as cursor:
            return server.encode({"tables": select(cursor, statements, parameters=parameters)})
    except (InputError, duckdb.Error) as error:
        if not isinstance(error.__cause__ or error, duckdb.OutOfMemoryException | duckdb.IOException):
            raise
    db.execute(f"SET memory_limit = '{LARGE_MEMORY_BYTES}B'")
    return server.encode({"tables": select(db, statements, spill_bytes=LARGE_MEMORY_BYTES, parameters=parameters)})


def _retry_while_busy(action: Callable[[], T]) -> T:
    """Another process has the file for a moment when it reads, and when its run is starting or ending."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            return action()
        except schema.Busy:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)
