"""The history of which version has answered for each model."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from jostle.store.records import canonical, digest, now
from jostle.store.store import Store

EventKind = Literal["seen", "chosen", "same", "learnt", "varied", "joined"]
"""A version that contradicts the current one is `seen`. The user may then have it `chosen`, or call it the `same`.

What is `learnt` fills a gap, such as the first fingerprint. A fingerprint that was never steady has `varied`, and a
cluster's other build has `joined`.
"""


class Version(NamedTuple):
    """What tells one server of a model from another. A part that is not known is empty."""

    served: str = ""
    address: str = ""
    """This is a digest, since an address may hold an account's name."""
    fingerprint: str = ""


class Event(NamedTuple):
    kind: EventKind
    version: Version


def history_sql(identity: Mapping[str, object]) -> str:
    """Returns the query whose rows `events` takes."""
    return f"""SELECT event, served, address, fingerprint FROM raw_versions
               WHERE model = '{digest(identity)}' ORDER BY number"""


def events(rows: Sequence[Sequence[Any]]) -> list[Event]:
    return [Event(kind, Version(*version)) for kind, *version in rows]


async def history(store: Store, identity: Mapping[str, object]) -> list[Event]:
    return events(await store.read(lambda db: db.execute(history_sql(identity)).fetchall()))


async def fingerprints(store: Store, identity: Mapping[str, object]) -> list[str]:
    """Returns the fingerprints of a model's stored replies."""
    sql = """SELECT DISTINCT fingerprint FROM raw_completions
             WHERE fingerprint IS NOT NULL AND (request -> 'model')::VARCHAR = ? ORDER BY ALL"""
    rows = await store.scan(lambda db: db.execute(sql, [canonical(identity)]).fetchall())
    return [fingerprint for (fingerprint,) in rows]


def record(store: Store, identity: Mapping[str, object], number: int, event: Event) -> None:
    """The event joins the next commit."""
    served, address, fingerprint = event.version
    store.writer.stage({"raw_versions": (digest(identity), number, event.kind, served, now(), address, fingerprint)})
