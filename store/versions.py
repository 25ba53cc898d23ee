"""The history of which version has answered for each model."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from jostle.store.records import digest, now
from jostle.store.store import Store


class Event(NamedTuple):
    kind: Literal["chosen", "joined", "seen"]
    served: str


def history_sql(identity: Mapping[str, object]) -> str:
    """Returns the query for a model's events, oldest first."""
    return f"SELECT event, served FROM raw_versions WHERE model = '{digest(identity)}' ORDER BY number"


async def history(store: Store, identity: Mapping[str, object]) -> list[Event]:
    rows = await store.read(lambda db: db.execute(history_sql(identity)).fetchall())
    return [Event(*row) for row in rows]


def record(store: Store, identity: Mapping[str, object], number: int, event: Event) -> None:
    """The event joins the next commit."""
    store.writer.stage({"raw_versions": (digest(identity), number, *event, now())})
