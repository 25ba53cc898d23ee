"""Writing down what a run is to do, and reading back what is left of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import orjson
from duckdb import DuckDBPyConnection

from jostle.store.errors import InputError
from jostle.store.records import Condition, Expected, Item, Job, Request, Setting, canonical, digest
from jostle.store.writer import Row, append_rows

_CHUNK = 20_000
_JOBS = """FROM raw_jobs j JOIN raw_items i ON i.id = j.item
           WHERE i.study = ? AND i.setting = ? AND j.model = ? AND j.condition = ?
             AND j.position <= ? AND j.sample < ?"""


@dataclass(frozen=True)
class Plan:
    """One model's share of a run."""

    setting: Setting
    condition: Condition
    model: str
    items: Sequence[Item]
    """All the items of the first so many problems."""
    samples: int
    request: Callable[[Item, int], Request]
    """The request for an item and a sample index."""

    @property
    def total(self) -> int:
        return len(self.items) * self.samples


def name_model(db: DuckDBPyConnection, name: str, identity: Mapping[str, object]) -> str:
    """What the views call this model: `name`, or `name#2` once the name has meant something else."""
    known = dict(db.execute("SELECT identity, model FROM raw_models WHERE name = ?", [name]).fetchall())
    if canonical(identity) in known:
        return str(known[canonical(identity)])
    label = f"{name}#{len(known) + 1}" if known else name
    db.execute("INSERT INTO raw_models VALUES (?, ?, ?, ?)", [label, name, len(known) + 1, canonical(identity)])
    return label


def enqueue(db: DuckDBPyConnection, plan: Plan, grader: str) -> None:
    """Stores what is new in the plan. Grades by another version of the grader are dropped, to be redone."""
    setting, condition = plan.setting, plan.condition
    db.execute(
        "INSERT OR IGNORE INTO raw_settings VALUES (?, ?, ?, ?)",
        [setting.study, setting.name, setting.seed, canonical(setting.details)],
    )
    db.execute(
        "INSERT OR IGNORE INTO raw_conditions VALUES (?, ?, ?, ?)",
        [condition.name, condition.prompt, condition.language, condition.temperature],
    )
    keys = [(setting.study, setting.name, item.problem, item.variant, item.language) for item in plan.items]
    ids = [digest(*key) for key in keys]

    def items() -> Iterator[Row]:
        for id_, key, item in zip(ids, keys, plan.items, strict=True):
            yield id_, *key, item.kind, item.position, item.question, canonical(item.expected), canonical(item.meta)

    def jobs() -> Iterator[Row]:
        for id_, item in zip(ids, plan.items, strict=True):
            for sample in range(plan.samples):
                request = plan.request(item, sample)
                key = plan.model, condition.name, sample
                yield digest(id_, *key), id_, item.position, *key, request.key, request.json

    _add_new(db, "raw_items", items(), "new.question <> old.question OR new.expected <> old.expected")
    _add_new(db, "raw_jobs", jobs(), "new.key <> old.key")

    db.execute(f"DELETE FROM raw_grades WHERE grader <> ? AND job IN (SELECT j.id {_JOBS})", [grader, *_scope(plan)])


def backlog(db: DuckDBPyConnection, plan: Plan) -> list[int]:
    """The row ids of an enqueued plan's unfinished jobs, problem by problem. Jobs are never deleted, so they last."""
    found = db.execute(
        f"SELECT j.rowid {_JOBS} AND j.id NOT IN (SELECT job FROM raw_grades) ORDER BY j.position, j.rowid",
        _scope(plan),
    )
    return [row for (row,) in found.fetchall()]


def cut_off(db: DuckDBPyConnection, model: str) -> tuple[int, int]:
    """How many replies the model has given, and how many of them ran into the cap."""
    sql = "SELECT count(*), count(*) FILTER (finish_reason = 'length') FROM results WHERE model = ?"
    [(replies, cut)] = db.execute(sql, [model]).fetchall()
    return replies, cut


def _scope(plan: Plan) -> list[object]:
    last = max((item.position for item in plan.items), default=-1)
    return [plan.setting.study, plan.setting.name, plan.model, plan.condition.name, last, plan.samples]


def _add_new(db: DuckDBPyConnection, table: str, rows: Iterable[Row], differs: str) -> None:
    db.execute(f"CREATE OR REPLACE TEMP TABLE staged AS FROM {table} LIMIT 0")
    stream = iter(rows)
    while chunk := list(islice(stream, _CHUNK)):
        append_rows(db, {"staged": chunk})
    if db.execute(f"SELECT 1 FROM staged new JOIN {table} old USING (id) WHERE {differs} LIMIT 1").fetchall():
        raise InputError(
            "This database holds other questions or requests under the same setting, and they cannot be pooled. "
            "Choose another file with --db."
        )
    db.execute(f"INSERT INTO {table} FROM staged ANTI JOIN {table} USING (id) ORDER BY staged.rowid")
    db.execute("DROP TABLE staged")


def page(db: DuckDBPyConnection, rows: Sequence[int]) -> list[Job]:
    """The jobs with these row ids, in that order."""
    found = db.execute(
        "SELECT rowid, id, item, position, request FROM raw_jobs WHERE rowid BETWEEN ? AND ? AND rowid IN ?",
        [min(rows), max(rows), list(rows)],
    ).fetchall()
    positions = [row[3] for row in found]
    stored = db.execute(
        """SELECT id, problem, variant, kind, position, question, expected, meta, language FROM raw_items
           WHERE position BETWEEN ? AND ? AND id IN ?""",
        [min(positions), max(positions), [row[2] for row in found]],
    ).fetchall()
    items = {
        id_: Item(
            problem,
            variant,
            kind,
            position,
            question,
            tuple(Expected(**part) for part in orjson.loads(expected)),
            orjson.loads(meta),
            language,
        )
        for id_, problem, variant, kind, position, question, expected, meta, language in stored
    }
    jobs = {row: Job(id_, items[item], Request.from_json(request)) for row, id_, item, _, request in found}
    return [jobs[row] for row in rows]
