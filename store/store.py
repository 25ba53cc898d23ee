"""A database held open for one run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Self, TypeVar

import anyio
import anyio.to_thread
from duckdb import DuckDBPyConnection

from jostle.store import limits, runs, schema
from jostle.store.query import rows_of
from jostle.store.records import Completion, Grade, Request, grade_row, now
from jostle.store.writer import Writer

T = TypeVar("T")


class _Keys:
    """A bitmap indexed by 27 bits of a request's key. A clear bit shows, with no query, that no reply is stored."""

    def __init__(self) -> None:
        self._bits = bytearray(1 << 24)
        self.is_empty = True

    def add(self, key: str) -> None:
        byte, mask = self._locate(key)
        self._bits[byte] |= mask
        self.is_empty = False

    def may_hold(self, key: str) -> bool:
        byte, mask = self._locate(key)
        return bool(self._bits[byte] & mask)

    @staticmethod
    def _locate(key: str) -> tuple[int, int]:
        return int(key[:6], 16), 1 << (int(key[6], 16) % 8)


class Store:
    def __init__(self, db: DuckDBPyConnection, writer: Writer, run: int, keys: _Keys) -> None:
        self._db = db
        self.writer = writer
        self.run = run
        self.attempts = count(1)
        """Numbers the run's entries in the ledger."""
        self._keys = keys
        self._planned: anyio.Event | None = None

    @classmethod
    async def begin(cls, db: DuckDBPyConnection, command: str) -> Self:
        """Records the start of a run. The caller closes `db`."""

        def begin(db: DuckDBPyConnection) -> tuple[int, _Keys]:
            run = runs.add(db, command)
            keys = _Keys()
            for (key,) in rows_of(db.execute("SELECT key FROM raw_completions")):
                keys.add(key)
            return run, keys

        writer = Writer(db.cursor())
        run, keys = await writer.transact(begin)
        return cls(db, writer, run, keys)

    @property
    def has_replies(self) -> bool:
        return not self._keys.is_empty

    @contextmanager
    def planning(self) -> Iterator[None]:
        """Readers wait meanwhile. They would count half a plan, and add their memory to that of all its items."""
        self._planned = anyio.Event()
        try:
            yield
        finally:
            self._planned.set()

    async def until_planned(self) -> None:
        if self._planned:
            await self._planned.wait()

    async def read(self, work: Callable[[DuckDBPyConnection], T]) -> T:
        """Runs `work` off the event loop, beside the writer."""
        with self._db.cursor() as cursor:
            return await anyio.to_thread.run_sync(work, cursor)

    async def scan(self, work: Callable[[DuckDBPyConnection], T]) -> T:
        """Does a large `read`, and frees the memory in which DuckDB caches what is read."""

        def scan(db: DuckDBPyConnection) -> T:
            with limits.evicting(db):
                result = work(db)
            schema.trim(db)
            return result

        return await self.read(scan)

    async def completion(self, key: str) -> Completion | None:
        if not self._keys.may_hold(key):
            return None
        sql = "SELECT * EXCLUDE (key, run, request) FROM raw_completions WHERE key = ?"
        row = await self.read(lambda db: db.execute(sql, [key]).fetchone())
        return Completion(*row) if row else None

    async def save_completion(self, request: Request, completion: Completion) -> None:
        self._keys.add(request.key)
        await self.writer.append({"raw_completions": (request.key, self.run, request.json, *vars(completion).values())})

    def stage_grades(self, job: str, grader: str, grades: Sequence[Grade]) -> None:
        """Adds the grades to the next commit. If that never comes, the next run grades the stored reply."""
        self.writer.stage({"raw_grades": grade_row(job, grader, grades)})

    async def save_failure(self, job: str, reason: str) -> None:
        await self.writer.append({"raw_failures": (job, self.run, now(), reason)})
