"""The one writer. Rows that arrive while a commit is syncing share the next one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import anyio
import anyio.to_thread
import duckdb

from jostle.store import limits, schema
from jostle.store.errors import Stopped
from jostle.store.receipt import Receipt

TableRow = Sequence[Any]
T = TypeVar("T")

_LINGER_SECONDS_PER_ROW, _LONGEST_LINGER_SECONDS = 0.0005, 0.12
"""A commit costs as much CPU as a few hundred rows do. So after a large one, the next waits for more rows."""


@dataclass
class _Batch:
    rows: defaultdict[str, list[TableRow]] = field(default_factory=lambda: defaultdict(list))
    committed: anyio.Event = field(default_factory=anyio.Event)
    has_leader: bool = False
    """Whether some task has undertaken to commit it."""
    error: Exception | None = None


class Writer:
    """The task that leads a commit sees it through, even if it is cancelled."""

    def __init__(self, db: duckdb.DuckDBPyConnection) -> None:
        self._db = db
        db.execute(f"SET operator_memory_limit = '{limits.SPILL_BYTES}B'")
        self._receipt = Receipt(db)
        self._lock = anyio.Lock()
        self._batch = _Batch()
        self._failure: Exception | None = None
        self._next_commit = float("-inf")

    def raise_if_broken(self) -> None:
        """Raises if any commit of staged rows has failed. A smaller one may succeed later, but that proves nothing."""
        if self._failure:
            raise self._failure

    async def transact(self, work: Callable[[duckdb.DuckDBPyConnection], T]) -> T:
        """Runs `work` in a transaction of its own, off the event loop."""
        with anyio.CancelScope(shield=True):
            async with self._lock:
                result = await anyio.to_thread.run_sync(self._transact, work)
                await anyio.to_thread.run_sync(schema.trim, self._db)
        return result

    def stage(self, rows: Mapping[str, TableRow]) -> None:
        """Adds one row to each of the named tables in the next commit."""
        for table, row in rows.items():
            self._batch.rows[table].append(row)

    async def flush(self) -> None:
        """Returns when everything staged so far is on disk. Cancelling does not keep it from getting there."""
        batch = self._batch
        if batch.has_leader:
            await batch.committed.wait()
        else:
            batch.has_leader = True
            with anyio.CancelScope(shield=True):
                async with self._lock:
                    await anyio.sleep_until(self._next_commit)
                    self._batch = _Batch()
                    linger = _LINGER_SECONDS_PER_ROW * sum(map(len, batch.rows.values()))
                    self._next_commit = anyio.current_time() + min(linger, _LONGEST_LINGER_SECONDS)
                    try:
                        if batch.rows:
                            await anyio.to_thread.run_sync(self._append, batch.rows)
                    except Exception as error:
                        self._failure = batch.error = error
                    batch.committed.set()
        if batch.error:
            raise batch.error

    async def append(self, rows: Mapping[str, TableRow]) -> None:
        self.stage(rows)
        await self.flush()

    def _transact(self, work: Callable[[duckdb.DuckDBPyConnection], T]) -> T:
        with transaction(self._db), limits.evicting(self._db):
            result = work(self._db)
        with limits.evicting(self._db):
            self._receipt.recount()
        return result

    def _append(self, rows: Mapping[str, Sequence[TableRow]]) -> None:
        with transaction(self._db):
            append_rows(self._db, rows)
        self._receipt.add(rows)


@contextmanager
def transaction(db: duckdb.DuckDBPyConnection) -> Iterator[None]:
    try:
        db.begin()
        try:
            yield
        except BaseException:
            db.rollback()
            raise
        db.commit()
    except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
        raise Stopped(f"The database cannot be written; what was committed is safe. {error}") from error


def append_rows(db: duckdb.DuckDBPyConnection, tables: Mapping[str, Sequence[TableRow]]) -> None:
    for table, rows in tables.items():
        with db.appender(table) as appender:
            appender.append_rows(rows)
