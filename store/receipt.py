"""A small file beside the database that says how much it held at its last commit.

DuckDB drops the damaged end of a write-ahead log without a word, since a crash may leave half a commit there. The
receipt is written after each commit, and so is never ahead of a whole database. One that is ahead shows a loss.
"""

import contextlib
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, Self

import orjson
from duckdb import DuckDBPyConnection

from jostle.store import runs
from jostle.store.records import now

log = logging.getLogger(__name__)

LOST_RECORDS = "(lost records)"
"""In the ledger, this stands in for the model of attempts that were lost."""
_BYTES = 256
"""The file has one size and is overwritten in place, so that neither a kill nor a full disk can leave half of it."""
_TOTALS = """SELECT
    (SELECT min(applied_at)::VARCHAR FROM raw_schema),
    (SELECT count(*) FROM raw_completions) + (SELECT count(*) FROM raw_set_aside),
    (SELECT count(*) FROM raw_attempts),
    (SELECT coalesce(sum(coalesce(cost, reserved)), 0) FROM raw_attempts LEFT JOIN raw_settlements USING (run, number)),
    (SELECT arg_max(cap, run) FROM raw_caps)"""


@dataclass
class Totals:
    created: str
    """When the database was made. Another database at the same path has another time."""
    replies: int
    attempts: int
    spent: Decimal
    """Open reservations are included."""
    cap: Decimal | None

    @classmethod
    def of(cls, db: DuckDBPyConnection) -> Self:
        return cls(*db.execute(_TOTALS).fetchall()[0])


def _path(db: DuckDBPyConnection) -> Path:
    [(database,)] = db.execute(
        "SELECT path FROM duckdb_databases() WHERE database_name = current_database()"
    ).fetchall()
    return Path(f"{database}.receipt")


def _read(db: DuckDBPyConnection) -> Totals | None:
    try:
        created, replies, attempts, spent, cap = orjson.loads(_path(db).read_bytes())
        return Totals(created, int(replies), int(attempts), Decimal(spent), None if cap is None else Decimal(cap))
    except (OSError, ValueError, TypeError, ArithmeticError):
        return None


class Receipt:
    """Follows one writer's commits."""

    def __init__(self, db: DuckDBPyConnection) -> None:
        self._db, self._path = db, _path(db)
        self._totals = Totals.of(db)
        self._reserved: dict[int, Decimal] = {}

    def recount(self) -> None:
        self._totals = Totals.of(self._db)
        self._write()

    def add(self, committed: Mapping[str, Sequence[Sequence[Any]]]) -> None:
        """Takes in the rows that have just been appended to each table."""
        totals = self._totals
        totals.replies += len(committed.get("raw_completions", ()))
        for _run, number, *_, reserved in committed.get("raw_attempts", ()):
            totals.attempts += 1
            totals.spent += reserved
            self._reserved[number] = reserved
        for _run, number, cost, *_ in committed.get("raw_settlements", ()):
            totals.spent += cost - self._reserved.pop(number, 0)
        self._write()

    def _write(self) -> None:
        data = orjson.dumps(list(vars(self._totals).values()), default=str).ljust(_BYTES)
        with contextlib.suppress(OSError), open(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o666), "wb", 0) as file:
            file.write(data)


def shows_a_loss(db: DuckDBPyConnection) -> bool:
    promised = _read(db)
    if not promised:
        return False
    # The sum of the ledger is left out, since every reader asks this.
    [(created, replies, attempts)] = db.execute(f"SELECT #1, #2, #3 FROM ({_TOTALS})").fetchall()
    return promised.created == created and bool(promised.replies > replies or promised.attempts > attempts)


def make_good(db: DuckDBPyConnection) -> None:
    """Puts the lost spending and the cap back into the ledger, and tells the user."""
    promised, found = _read(db), Totals.of(db)
    assert promised
    lost = max(Decimal(0), promised.spent - found.spent)
    db.begin()
    run = runs.add(db, "")
    if lost:
        db.execute("INSERT INTO raw_attempts VALUES (?, 1, ?, '', ?, ?)", [run, LOST_RECORDS, now(), lost])
        db.execute("INSERT INTO raw_settlements VALUES (?, 1, ?, true, NULL)", [run, lost])
    if promised.cap is not None and promised.cap != found.cap:
        db.execute("INSERT INTO raw_caps VALUES (?, ?)", [run, promised.cap])
    db.commit()
    Receipt(db).recount()
    log.warning(
        f"The database has lost {max(0, promised.replies - found.replies)} replies that it once held: its .wal file "
        f"was damaged or removed, or it was replaced by an older copy. The {lost:.4f} CNY that the lost records had "
        "cost still count as spent. Run the study again to ask what is missing."
    )
