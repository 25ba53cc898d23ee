"""Taking in another database's results, but not its ledger, its budget or what it excludes."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import orjson
from duckdb import DuckDBPyConnection

from jostle.store import exclusions, notes, plans, runs, token_caps
from jostle.store.errors import InputError
from jostle.store.query import rows_of
from jostle.store.records import Setting, canonical, digest

_Record = dict[str, Any]
_BY_MODEL = ("model", "earlier caps")
"""The subject of a note with one of these topics is a model's label."""
_IS_NOT_EXCLUDED = """key NOT IN (
    SELECT key FROM raw_jobs WHERE key IS NOT NULL GROUP BY key HAVING bool_and(id IN (FROM raw_excluded))
)"""


@dataclass
class Merged:
    results: int
    left: int
    """So many were there already, or are about a reply that was not taken."""
    excluded: int
    """So many were left out because the other database excludes them."""
    reasons: list[str]
    renamed: dict[str, str]


def settings(db: DuckDBPyConnection) -> list[tuple[Setting, list[str]]]:
    """Returns each setting with its kinds of variant."""
    found = db.execute(
        """SELECT study, setting, seed, list(DISTINCT kind) FROM raw_settings JOIN raw_items USING (study, setting)
           GROUP BY ALL ORDER BY ALL"""
    )
    return [(Setting(study, name, seed), kinds) for study, name, seed, kinds in found.fetchall()]


def merge(
    db: DuckDBPyConnection, other: DuckDBPyConnection, source: str, *, own_topics: Collection[str], keep_mine: bool
) -> Merged:
    """Raises InputError for a conflict, and the caller must then roll back.

    Notes with `own_topics` are not taken. With `keep_mine`, where both have a reply to one request, theirs is left out.
    """
    _add(db, "raw_settings", _records(other, "raw_settings"), ["study", "setting"], same=["seed"])
    _add(db, "raw_conditions", _records(other, "raw_conditions"), ["condition"], same=["prompt", "system"])
    _add(db, "raw_items", _records(other, "raw_items"), ["id"], same=["question", "expected"], name="problem")
    _refuse_other_versions(db, other)
    models = other.execute("SELECT model, name, identity FROM raw_models ORDER BY rowid").fetchall()
    model_names = {theirs: _name_here(db, name, orjson.loads(identity)) for theirs, name, identity in models}
    known_models = {model for (model,) in db.execute("SELECT DISTINCT model FROM raw_versions").fetchall()}
    events = (each for each in _records(other, "raw_versions") if each["model"] not in known_models)
    _add(db, "raw_versions", events, ["model", "number"])

    run = runs.next_number(db)
    jobs: dict[str, str] = {}  # the id here of each of their jobs

    def renamed_jobs() -> Iterator[_Record]:
        for job in _records(other, "raw_jobs", "id NOT IN (FROM raw_excluded)"):
            model = model_names[job["model"]]
            jobs[job["id"]] = digest(job["item"], model, job["condition"], int(job["sample"]))
            yield job | {"id": jobs[job["id"]], "model": model, "source": source}

    _add(db, "raw_jobs", renamed_jobs(), ["id"])
    replies = (reply | {"run": str(run)} for reply in _records(other, "raw_completions", _IS_NOT_EXCLUDED))
    new_replies = _add(db, "raw_completions", replies, ["key"])
    alike = _jobs_with_the_same_reply(db, other, jobs, keep_mine=keep_mine)
    grades = (each | {"job": alike[each["job"]]} for each in _records(other, "raw_grades") if each["job"] in alike)
    results = _add(db, "raw_grades", grades, ["job"])
    _refuse_other_verdicts(db)
    superseded = (
        each | {"job": alike[each["job"]]} for each in _records(other, "raw_superseded") if each["job"] in alike
    )
    _add(db, "raw_superseded", superseded, ["job", "key"])
    _add(db, "raw_set_aside", (each | {"run": str(run)} for each in _records(other, "raw_set_aside")), ["key"])
    if results or new_replies:
        runs.add(db, f"jostle import {source}")
        notes.put(db, "merge", str(run), {"source": source})
    _merge_notes(db, other, model_names, alike, own_topics)
    exclusions.refresh(db)

    [(theirs, excluded)] = other.execute(
        "SELECT count(*), count(*) FILTER (job IN (FROM raw_excluded)) FROM raw_grades"
    ).fetchall()
    reasons = [reason for (reason,) in other.execute("SELECT reason FROM exclusions").fetchall()]
    renamed = {old: new for old, new in model_names.items() if old != new}
    return Merged(results, theirs - excluded - results, excluded, reasons, renamed)


def _name_here(db: DuckDBPyConnection, name: str, identity: Mapping[str, Any]) -> str:
    """A model whose cap has since been raised here is still that model."""
    edition = token_caps.edition_for(db.execute(token_caps.editions_sql(name)).fetchall(), identity)
    if edition and identity["max_tokens"] in edition.earlier_caps:
        return edition.model
    return plans.name_model(db, name, identity)


def _records(other: DuckDBPyConnection, table: str, where: str = "true") -> Iterator[_Record]:
    """Values are text, which loses no digit."""
    with other.cursor() as cursor:
        found = cursor.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {table} WHERE {where} ORDER BY rowid")
        names = [column[0] for column in found.description]
        for row in rows_of(found):
            yield dict(zip(names, row, strict=True))


def _add(
    db: DuckDBPyConnection,
    table: str,
    records: Iterable[_Record],
    key: list[str],
    *,
    same: Collection[str] = (),
    name: str | None = None,
) -> int:
    """Adds the records whose `key` is new, and returns how many. The others must agree in the columns `same`."""
    plans.stage(db, f"(SELECT COLUMNS(*)::VARCHAR FROM {table})", (list(record.values()) for record in records))
    joined = " AND ".join(f"theirs.{column} = mine.{column}::VARCHAR" for column in key)
    for column in same:
        [(count, example)] = db.execute(
            f"""SELECT count(*), min(theirs.{name or key[-1]}) FROM staged theirs JOIN {table} mine ON {joined}
                WHERE theirs.{column} IS DISTINCT FROM mine.{column}::VARCHAR"""
        ).fetchall()
        if count:
            raise InputError(
                f"The databases disagree on the {column} of {count} {table.removeprefix('raw_')}, such as one of "
                f"{example!r}. Nothing was taken in."
            )
    [(added,)] = db.execute(
        f"INSERT INTO {table} FROM staged theirs ANTI JOIN {table} mine ON {joined} ORDER BY theirs.rowid"
    ).fetchall()
    return int(added)


def _refuse_other_verdicts(db: DuckDBPyConnection) -> None:
    """Compares the grades that were staged last. Those with no reply behind them cannot be worked out again."""
    if db.execute(
        """FROM staged theirs JOIN raw_grades mine USING (job) JOIN raw_jobs ON id = job
           WHERE key IS NULL AND theirs.outcome IS DISTINCT FROM mine.outcome LIMIT 1"""
    ).fetchall():
        raise InputError("The databases have different imported verdicts for one result. Nothing was taken in.")


def _refuse_other_versions(db: DuckDBPyConnection, other: DuckDBPyConnection) -> None:
    sql = """SELECT (request -> 'model')::VARCHAR, list(DISTINCT served ORDER BY served) FROM raw_completions
             WHERE started_at IS NOT NULL GROUP BY ALL"""
    mine = dict(db.execute(sql).fetchall())
    for identity, theirs in other.execute(sql).fetchall():
        if identity in mine and not set(theirs) & set(mine[identity]):
            raise InputError(
                f"One model was served as {mine[identity][0]!r} here and as {theirs[0]!r} there, and no pair may span "
                "two versions. Nothing was taken in."
            )


def _jobs_with_the_same_reply(
    db: DuckDBPyConnection, other: DuckDBPyConnection, jobs: Mapping[str, str], *, keep_mine: bool
) -> dict[str, str]:
    """Returns the part of `jobs` whose grades and labels hold here. Raises InputError if two replies conflict."""
    sql = "SELECT id, key, md5(text || finish_reason) FROM raw_jobs LEFT JOIN raw_completions USING (key)"
    mine = {job: reply for job, _, reply in db.execute(sql).fetchall()}
    superseded = set(db.execute("SELECT job, key FROM raw_superseded").fetchall())
    alike, conflicts = {}, 0
    for job, key, reply in other.execute(sql).fetchall():
        if job in jobs and mine[jobs[job]] == reply:
            alike[job] = jobs[job]
        elif job in jobs and reply and mine[jobs[job]] and (jobs[job], key) not in superseded:
            conflicts += 1
    if conflicts and not keep_mine:
        raise InputError(
            f"Both databases have a reply to {conflicts} of the same requests, and the replies differ. Nothing was "
            "taken in. To keep your own replies to those and take the rest, add --keep-mine."
        )
    return alike


def _merge_notes(
    db: DuckDBPyConnection,
    other: DuckDBPyConnection,
    model_names: Mapping[str, str],
    jobs: Mapping[str, str],
    own_topics: Collection[str],
) -> None:
    has_own_audit = bool(db.execute("FROM raw_notes WHERE topic = 'audit' LIMIT 1").fetchall())
    for topic, subject, recorded_at, text in other.execute("FROM raw_notes ORDER BY recorded_at").fetchall():
        value = orjson.loads(text)
        if topic in (*own_topics, "exclusion", "earlier exclusion", "earlier label", "merge"):
            continue
        if topic in _BY_MODEL:
            subject = model_names[subject]
        elif topic == "earlier model":
            value["subject"] = model_names[value["subject"]]
        elif topic == "label":
            if value["job"] not in jobs:
                continue
            value["job"] = jobs[value["job"]]
            subject = digest(value["task"], value["coder"], value["job"])
        elif topic == "audit":
            grader, _, job = subject.rpartition("/")
            if has_own_audit or job not in jobs:
                continue
            subject = f"{grader}/{jobs[job]}"
        stored = notes.get(db, topic, subject)
        if stored is None:
            db.execute("INSERT INTO raw_notes VALUES (?, ?, ?, ?)", [topic, subject, recorded_at, canonical(value)])
        elif topic == "label" and stored["label"] != value["label"]:
            raise InputError(
                f"{value['coder']} gave one reply different labels in the two databases. Nothing was taken in."
            )
