"""`jostle grade`, `import` and `regrade`: work on replies that needs no model."""

from collections import Counter
from pathlib import Path

import orjson

from jostle.jobs.custom import problems, recorded
from jostle.jobs.grading import grader, regrading
from jostle.jobs.perturb import hypotheses
from jostle.jobs.perturb.hypotheses import Hypotheses
from jostle.jobs.reading import golds
from jostle.jobs.reading.rows import read_rows
from jostle.store import imports
from jostle.store.errors import InputError
from jostle.store.records import Setting
from jostle.tools.tables import catalogue
from jostle.tools.tables.text import plain
from jostle.tools.terminal import say
from jostle.tools.writing import writing

_ALONE = """SELECT problem FROM items WHERE study = ? AND setting = ?
            GROUP BY problem HAVING NOT bool_or(kind = 'original') ORDER BY problem"""


def grade(file: Path) -> None:
    """Every row is read before any is graded. Where the file has its own verdicts, the disagreements are counted."""
    rows = read_rows(file)
    cases = [
        (
            problems.question(row) if row.get("question") else "",
            golds.expected(row, strict=False),
            recorded.completion(row),
        )
        for row in rows
    ]
    counts: Counter[str] = Counter()
    agrees = []
    for number, (row, (question, expected, reply)) in enumerate(zip(rows, cases, strict=True), 1):
        outcome, extracted = grader.judge(question, expected, reply.text, cut_off=reply.cut_off)
        id_ = row.cells.get("id")
        id_ = id_ if isinstance(id_, int) and abs(id_) < 2**53 else row.get("id") or number
        print(orjson.dumps({"id": id_, "outcome": outcome, "extracted": extracted}).decode())
        counts[outcome] += 1
        if label := recorded.OUTCOMES.get(str(row.cells.get("correct")).strip().lower()):
            agrees.append((label == "correct") == (outcome == "correct"))
    say(", ".join(f"{counts[outcome]} {outcome}" for outcome in ("correct", "wrong", "unparsed", "truncated")) + ".")
    if agrees:
        differ = agrees.count(False)
        say(f"{differ} of {len(agrees)} ({differ / len(agrees):.2%}) differ from the file's `correct` column.")


def import_rows(file: Path, setting: Setting, terms: Hypotheses, database: Path, command: str) -> None:
    records = recorded.records(read_rows(file))
    with writing(database, command) as db:
        for line in regrading.regrade(db, stale_only=True):
            say(line)
        if {record.item.kind for record in records} & {"numbers", "distractor"}:
            for line in hypotheses.register(db, setting, terms):
                say(line)
        new = imports.add(db, setting, records, command)
        alone = db.execute(_ALONE, [setting.study, setting.name]).fetchall()
    say(f"Imported {new} results; {len(records) - new} were there already.")
    if alone:
        say(f"{len(alone)} problems, such as {alone[0][0]!r}, have no variant `original` and are in no pair.")
    tables = catalogue.fetch(database, ["paired", "hypotheses"], setting)
    print(plain(tables or catalogue.fetch(database, ["accuracy"], setting)))


def regrade(database: Path, command: str) -> None:
    if not database.exists():
        raise InputError(f"There is no database at {database}. Name one with --db.")
    with writing(database, command) as db:
        lines = regrading.regrade(db, stale_only=False)
    print("\n".join(lines) or "No reply is stored.")
