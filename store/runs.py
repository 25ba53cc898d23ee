"""Numbering the commands that have written the database."""

from duckdb import DuckDBPyConnection

from jostle.store.records import now


def next_number(db: DuckDBPyConnection) -> int:
    [(number,)] = db.execute("SELECT count(*) + 1 FROM raw_runs").fetchall()
    return int(number)


def add(db: DuckDBPyConnection, command: str) -> int:
    """Records a run under the next number, and returns that."""
    number = next_number(db)
    db.execute("INSERT INTO raw_runs VALUES (?, ?, ?)", [number, now(), command])
    return number
