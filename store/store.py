"""A database held open for one run."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Self, TypeVar

import anyio.to_thread
from duckdb import DuckDBPyConnection

from jostle.store.records import Completion, Grade, Request, grade_row, now
from jostle.store.writer import Writer

T = TypeVar("T")


class Store:
    def __init__(self, db: DuckDBPyConnection, writer: Writer, run: int, keys: set[int]) -> None:
        self._db = db
        self.writer = writer
        self.run = run
        self.attempts = count(1)
        """Numbers the run's entries in the ledger."""
        # The hashes of the stored completions' keys, so that a new request costs no query.
        self._keys = keys

    @classmethod
    async def begin(cls, db: DuckDBPyConnection, command: str) -> Self:
        """Records the start of a run. The caller closes `db`."""

        def begin(db: DuckDBPyConnection) -> tuple[int, set[int]]:
            [(run,)] = db.execute(
                "INSERT INTO raw_runs SELECT count(*) + 1, ?, ? FROM raw_runs RETURNING id", [now(), command]
            ).fetchall()
            keys = db.execute("SELECT key FROM raw_completions")
            return run, {hash(key) for page in iter(lambda: keys.fetchmany(10_000), []) for (key,) in page}

        writer = Writer(db.cursor())
        return cls(db, writer, *await writer.transact(begin))

    async def read(self, work: Callable[[DuckDBPyConnection], T]) -> T:
        """Runs `work` off the event loop, beside the writer."""
        with self._db.cursor() as cursor:
            return await anyio.to_thread.run_sync(work, cursor)

    async def completion(self, key: str) -> Completion | None:
        if hash(key) not in self._keys:
            return None
        sql = "SELECT * EXCLUDE (key, run, request) FROM raw_completions WHERE key = ?"
        row = await self.read(lambda db: db.execute(sql, [key]).fetchone())
        return Completion(*row) if row else None

    async def save_completion(self, request: Request, completion: Completion) -> None:
        await self.writer.append({"raw_completions": (request.key, self.run, request.json, *vars(completion).values())})
        self._keys.add(hash(request.key))

    async def save_grades(self, job: str, grader: str, grades: Sequence[Grade]) -> None:
        await self.writer.append({"raw_grades": grade_row(job, grader, grades)})

    async def save_failure(self, job: str, reason: str) -> None:
        await self.writer.append({"raw_failures": (job, self.run, now(), reason)})
