"""Facts that are stored beside the results. There is at most one note for each topic and subject."""

from collections.abc import Mapping
from typing import Any

import orjson
from duckdb import DuckDBPyConnection

from jostle.store.records import canonical, now


def get(db: DuckDBPyConnection, topic: str, subject: str) -> dict[str, Any] | None:
    found = db.execute("SELECT value FROM raw_notes WHERE topic = ? AND subject = ?", [topic, subject]).fetchall()
    return dict(orjson.loads(found[0][0])) if found else None


def put_keeping_history(db: DuckDBPyConnection, topic: str, subject: str, value: Mapping[str, object]) -> None:
    """A value that is replaced moves to the topic `earlier TOPIC`, with its subject, under the date of the change."""
    old = get(db, topic, subject)
    if old is not None and canonical(old) != canonical(value):
        put(db, f"earlier {topic}", f"{subject} {now()}", {**old, "subject": subject})
    put(db, topic, subject, value)


def put(db: DuckDBPyConnection, topic: str, subject: str, value: Mapping[str, object]) -> None:
    """Adds or replaces the note. If its value is unchanged, it keeps its date."""
    if canonical(get(db, topic, subject)) != canonical(value):
        db.execute("INSERT OR REPLACE INTO raw_notes VALUES (?, ?, ?, ?)", [topic, subject, now(), canonical(value)])
