"""Writing down what a run is to do, and reading back what is left of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from itertools import islice

from duckdb import DuckDBPyConnection

from jostle.store.errors import InputError
from jostle.store.records import Condition, Item, Job, Part, Request, Setting, canonical, digest
from jostle.store.writer import Row, append_rows

_CHUNK = 20_000


@dataclass(frozen=True)
class Plan:
    """One model's share of a run."""

    setting: Setting
    model: str
    parts: Sequence[Part]
    request: Callable[[Condition, Item, int], Request]
    """The last argument is the sample index."""

    @cached_property
    def total(self) -> int:
        return sum(len(part.items) * part.samples for part in self.parts)


def name_model(db: DuckDBPyConnection, name: str, identity: Mapping[str, object]) -> str:
    """What the views call this model: `name`, or `name#2` once the name has meant something else."""
    known = dict(db.execute("SELECT identity, model FROM raw_models WHERE name = ?", [name]).fetchall())
    if canonical(identity) in known:
        return str(known[canonical(identity)])
    label = f"{name}#{len(known) + 1}" if known else name
    db.execute("INSERT INTO raw_models VALUES (?, ?, ?, ?)", [label, name, len(known) + 1, canonical(identity)])
    return label


def declare(db: DuckDBPyConnection, setting: Setting, conditions: Iterable[Condition]) -> None:
    db.execute(
        "INSERT OR IGNORE INTO raw_settings VALUES (?, ?, ?, ?)",
        [setting.study, setting.name, setting.seed, canonical(setting.details)],
    )
    for condition in conditions:
        db.execute("INSERT OR IGNORE INTO raw_conditions VALUES (?, ?, ?, ?)", astuple(condition))


def enqueue(db: DuckDBPyConnection, plan: Plan) -> None:
    """Stores what is new in the plan, and notes its jobs for `backlog`."""
    declare(db, plan.setting, (part.condition for part in plan.parts))
    asked = [(part, item) for part in plan.parts for item in part.items]
    ids: list[str] = []

    def items() -> Iterator[Row]:
        for _, item in asked:
            ids.append((row := item.row(plan.setting))[0])
            yield row

    def jobs() -> Iterator[Row]:
        for id_, (part, item) in zip(ids, asked, strict=True):
            for sample in range(part.samples):
                request = plan.request(part.condition, item, sample)
                key = plan.model, part.condition.name, sample
                yield digest(id_, *key), id_, item.position, *key, request.key, request.json

    _add_new(db, "raw_items", items(), "new.question <> old.question OR new.expected <> old.expected")
    _add_new(db, "raw_jobs", jobs(), "new.key <> old.key")
    db.execute("CREATE OR REPLACE TEMP TABLE planned AS SELECT id FROM staged; DROP TABLE staged")


def backlog(db: DuckDBPyConnection) -> list[int]:
    """The row ids of the unfinished jobs of the plan that this connection last committed, problem by problem.

    Jobs are never deleted, so the ids last.
    """
    found = db.execute(
        """SELECT j.rowid FROM raw_jobs j SEMI JOIN planned USING (id) ANTI JOIN raw_grades g ON g.job = j.id
           ORDER BY j.position, j.rowid"""
    )
    return [row for (row,) in found.fetchall()]


def cut_off(db: DuckDBPyConnection, model: str) -> tuple[int, int]:
    """How many replies the model has given, and how many of them ran into the cap."""
    sql = "SELECT count(*), count(*) FILTER (finish_reason = 'length') FROM results WHERE model = ?"
    [(replies, cut)] = db.execute(sql, [model]).fetchall()
    return replies, cut


def stage(db: DuckDBPyConnection, table: str, rows: Iterable[Row]) -> None:
    """Puts the rows in the temporary table `staged`, with the columns of `table`."""
    db.execute(f"CREATE OR REPLACE TEMP TABLE staged AS FROM {table} LIMIT 0")
    stream = iter(rows)
    while chunk := list(islice(stream, _CHUNK)):
        append_rows(db, {"staged": chunk})


def _add_new(db: DuckDBPyConnection, table: str, rows: Iterable[Row], differs: str) -> None:
    stage(db, table, rows)
    if db.execute(f"SELECT 1 FROM staged new JOIN {table} old USING (id) WHERE {differs} LIMIT 1").fetchall():
        raise InputError(
            "This database holds other questions or requests under the same setting, and they cannot be pooled. "
            "Choose another file with --db."
        )
    db.execute("DELETE FROM staged WHERE rowid NOT IN (SELECT min(rowid) FROM staged GROUP BY id)")  # parts share items
    db.execute(f"INSERT INTO {table} FROM staged ANTI JOIN {table} USING (id) ORDER BY staged.rowid")


def page(db: DuckDBPyConnection, rows: Sequence[int]) -> list[Job]:
    """The jobs with these row ids, in that order."""
    found = db.execute(
        "SELECT rowid, id, item, position, request FROM raw_jobs WHERE rowid BETWEEN ? AND ? AND rowid IN ?",
        [min(rows), max(rows), list(rows)],
    ).fetchall()
    positions = [row[3] for row in found]
    stored = db.execute(
        "FROM raw_items WHERE position BETWEEN ? AND ? AND id IN ?",
        [min(positions), max(positions), [row[2] for row in found]],
    ).fetchall()
    items = {row[0]: Item.from_row(row) for row in stored}
    jobs = {row: Job(id_, items[item], Request.from_json(request)) for row, id_, item, _, request in found}
    return [jobs[row] for row in rows]
