"""Storing results that were recorded elsewhere."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, field, replace

from duckdb import DuckDBPyConnection

from jostle.store import exclusions, plans, runs
from jostle.store.errors import InputError
from jostle.store.names import Names
from jostle.store.records import Completion, Condition, Grade, Item, Setting, digest, grade_row
from jostle.store.writer import TableRow

CONDITION = Condition("imported", "", "", 0.0)


@dataclass(frozen=True)
class Recorded:
    model: str
    item: Item
    sample: int
    completion: Completion | None
    """It is None if only the verdict was recorded."""
    grader: str
    grades: Sequence[Grade]
    error: Callable[[str], InputError]
    """Makes an error whose message says where the record came from."""


def setting_for(db: DuckDBPyConnection, default: Setting, records: Sequence[Recorded]) -> Setting:
    """Chooses the setting of a file for which the user has named none.

    Unrelated sets of problems often have the same ids. So the file joins stored results only where that pairs nothing
    on the strength of an id alone. Otherwise it gets a numbered setting of its own.
    """
    given: defaultdict[str, _Problem] = defaultdict(_Problem)
    for record in records:
        item = record.item
        given[item.problem].add(record.model, item.variant, record.sample, item.question)
    has_met_its_ids = False
    for number in itertools.count(1):
        setting = default if number == 1 else replace(default, name=default.name.replace(" ", f"-{number} ", 1))
        stored = _stored_problems(db, setting)
        if not stored:
            break
        shared = given.keys() & stored.keys()
        if shared and all(given[problem].may_join(stored[problem]) for problem in shared):
            return setting
        has_met_its_ids = has_met_its_ids or bool(shared)
    return setting if has_met_its_ids else default


@dataclass
class _Problem:
    """What a file, or a setting, holds of one problem."""

    results: set[tuple[str, str, int]] = field(default_factory=set)
    questions: set[tuple[str, str]] = field(default_factory=set)

    def add(self, model: str, variant: str, sample: int, question: str) -> None:
        self.results.add((model, variant, sample))
        if question:
            self.questions.add((variant, question))

    def may_join(self, stored: "_Problem") -> bool:
        """It may if a question agrees, or if one side has all the other's results, as when a file has grown."""
        return (
            bool(self.questions & stored.questions) or self.results <= stored.results or self.results >= stored.results
        )


def _stored_problems(db: DuckDBPyConnection, setting: Setting) -> dict[str, _Problem]:
    found = db.execute(
        """SELECT problem, name, variant, sample, question
           FROM raw_items i JOIN raw_jobs j ON j.item = i.id JOIN raw_models USING (model)
           WHERE study = ? AND setting = ?""",
        [setting.study, setting.name],
    )
    problems: defaultdict[str, _Problem] = defaultdict(_Problem)
    for problem, *result in found.fetchall():
        problems[problem].add(*result)
    return problems


def _refuse_near_names(db: DuckDBPyConnection, setting: Setting, records: Sequence[Recorded]) -> None:
    def stored(noun: str, sql: str, *values: str) -> Names:
        return Names(noun, (name for (name,) in db.execute(sql, values).fetchall()))

    stored("setting", "SELECT setting FROM raw_settings WHERE study = ?", setting.study).add(setting.name)
    models = stored("model", "SELECT name FROM raw_models")
    problems, variants, kinds = (
        stored(column, f"SELECT {column} FROM raw_items WHERE study = ? AND setting = ?", setting.study, setting.name)
        for column in ("problem", "variant", "kind")
    )
    for record in records:
        models.add(record.model, record.error)
        problems.add(record.item.problem, record.error)
        variants.add(record.item.variant, record.error)
        kinds.add(record.item.kind, record.error)


def add(
    db: DuckDBPyConnection, setting: Setting, records: Sequence[Recorded], command: str, source: str | None = None
) -> int:
    """Stores the records, and returns how many were new. `source` names their file.

    Raises InputError for one that contradicts what is stored, and the caller must then roll back.
    """
    _refuse_near_names(db, setting, records)
    plans.declare(db, setting, [CONDITION])
    names = dict.fromkeys(record.model for record in records)
    labels = {name: plans.name_model(db, name, {"imported": name}) for name in names}
    rows = _items(db, setting, records)
    known = "SELECT job, coalesce(key, outcome) FROM raw_all_jobs WHERE study = ? AND setting = ? AND done"
    stored = dict(db.execute(known, [setting.study, setting.name]).fetchall())
    run = runs.next_number(db)

    jobs: list[TableRow] = []
    completions: list[TableRow] = []
    grades: list[TableRow] = []
    for record, (item, position) in zip(records, rows, strict=True):
        arm = labels[record.model], CONDITION.name, record.sample
        job = digest(item, *arm)
        reply = record.completion
        key = digest(job, reply.text, reply.finish_reason) if reply else None
        if job in stored:
            if stored[job] != (key or record.grades[0].outcome):
                raise record.error("another result is stored for this already; to keep both, name a new --setting")
            continue
        jobs.append((job, item, position, *arm, key, None, source))
        grades.append(grade_row(job, record.grader, record.grades))
        if reply:
            completions.append((key, run, "null", *astuple(reply)))
    if jobs:
        runs.add(db, command)
    for table, new in {"raw_jobs": jobs, "raw_completions": completions, "raw_grades": grades}.items():
        plans.stage(db, table, new)
        db.execute(f"INSERT OR REPLACE INTO {table} FROM staged")  # a job whose call had failed is replaced
    exclusions.refresh(db)
    return len(jobs)


def without_original(db: DuckDBPyConnection, setting: Setting) -> list[str]:
    """Returns the setting's problems that have no `original`, and so are in no pair."""
    found = db.execute(
        """SELECT problem FROM items WHERE study = ? AND setting = ?
           GROUP BY problem HAVING NOT bool_or(kind = 'original') ORDER BY problem""",
        [setting.study, setting.name],
    )
    return [problem for (problem,) in found.fetchall()]


def _items(db: DuckDBPyConnection, setting: Setting, records: Sequence[Recorded]) -> list[tuple[str, int]]:
    """Stores the items, and returns the id and position of each record's item.

    A record may leave out a question or an answer that another record of the same item gives.
    """
    found = db.execute("FROM raw_items WHERE study = ? AND setting = ?", [setting.study, setting.name]).fetchall()
    stored = {(item.problem, item.variant): item for item in map(Item.from_row, found)}
    positions = {item.problem: item.position for item in stored.values()}
    items = dict(stored)
    for record in records:
        new = record.item
        old = items.get((new.problem, new.variant), new)
        compared: dict[str, tuple[object, object]] = {
            "kind": (old.kind, new.kind),
            "question": (old.question, new.question),
            "answer": (old.answer.removesuffix(".0"), new.answer.removesuffix(".0")),
        }
        for what, (before, after) in compared.items():
            if before and after and before != after:
                raise record.error(
                    f"problem {new.problem!r}, variant {new.variant!r} already has another {what}; "
                    "for another set of problems, name a new --setting"
                )
        position = positions.setdefault(new.problem, len(positions))
        question = old.question or new.question
        expected = old.expected or new.expected
        items[new.problem, new.variant] = Item(new.problem, new.variant, new.kind, position, question, expected, {}, "")
    rows = {key: item.row(setting) for key, item in items.items()}
    plans.stage(db, "raw_items", (rows[key] for key, item in items.items() if item != stored.get(key)))
    db.execute("INSERT OR REPLACE INTO raw_items FROM staged")
    ids = {key: row[0] for key, row in rows.items()}
    return [(ids[record.item.problem, record.item.variant], positions[record.item.problem]) for record in records]
