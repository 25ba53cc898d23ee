"""Which replies a coder is asked about, and storing the answers. A coder is shown no grade and no other's label."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from duckdb import DuckDBPyConnection

from jostle.jobs.grading import regrading
from jostle.jobs.grading.coding import CODES
from jostle.jobs.grading.grader import VERSION
from jostle.store import notes
from jostle.store.errors import InputError
from jostle.store.records import digest
from jostle.tools.terminal import say
from jostle.tools.writing import writing

Task = Literal["audit", "code"]
AUDITED = 100
CHOICES: Mapping[Task, tuple[str, ...]] = {"audit": ("right", "wrong"), "code": CODES}
ASKS: Mapping[Task, str] = {
    "audit": "Is the reply's final answer the expected one? No answer, or a hedge, is wrong.",
    "code": "Why is it wrong? Take the first that applies: it used the irrelevant condition, slipped in a written "
    "step, misread a given, or something else.",
}
_SAME = {"y": "right", "yes": "right", "correct": "right", "true": "right", "1": "right", "对": "right"}
_SAME |= {"n": "wrong", "no": "wrong", "false": "wrong", "0": "wrong", "错": "wrong"}

# One from each model and kind in turn, in an order that nothing about a grade can affect.
_SPREAD = "row_number() OVER (PARTITION BY model, kind ORDER BY md5($salt || job)), md5($salt || model || kind)"
_DRAW = f"""SELECT job FROM results
            WHERE grader = $salt AND outcome IS NOT NULL AND job NOT IN (SELECT job FROM audit)
              AND job IN (SELECT job FROM raw_plan WHERE (expected ->> '$[0].check') = 'equals')
            ORDER BY {_SPREAD} LIMIT $count"""
_CASES = {
    "audit": "SELECT job, number, NULL AS code FROM audit",
    "code": """SELECT job, row_number() OVER (ORDER BY turn, tie) AS number, code FROM (
                    SELECT job, code, row_number() OVER (PARTITION BY model, kind ORDER BY md5(job)) AS turn,
                           md5(model || kind) AS tie
                    FROM answers WHERE code <> 'refusal')""",
}


@dataclass(frozen=True)
class Case:
    job: str
    question: str
    answer: str
    output: str
    label: str | None
    """This coder's own."""
    suggestion: str | None


@dataclass(frozen=True)
class Coder:
    task: Task
    name: str
    is_model: bool
    database: Path
    command: str

    def choice(self, text: str) -> str | None:
        """A label from its name or its first letter."""
        word = text.strip().lower()
        word = _SAME.get(word, word)
        return next((choice for choice in CHOICES[self.task] if word in (choice, choice[0])), None)

    def cases(self, count: int | None) -> list[Case]:
        """The same for every coder, and in the same order."""
        if not self.database.exists():
            raise InputError(f"There is no database at {self.database}. Name one with --db.")
        with writing(self.database, self.command) as db:
            for line in regrading.regrade(db, stale_only=True):
                say(line)
            if self.task == "audit":
                _draw_audit(db)
            rows = db.execute(
                f"""SELECT job, question, answer, output, label, code
                    FROM ({_CASES[self.task]}) JOIN results USING (job)
                    LEFT JOIN (
                        SELECT job, label FROM labels WHERE task = ? AND coder = ? AND (task = 'code' OR grader = ?)
                    ) USING (job)
                    ORDER BY number LIMIT ?""",
                [self.task, self.name, VERSION, None if self.task == "audit" else count],
            ).fetchall()
        if not rows:
            raise InputError(f"There is no {'reply to audit' if self.task == 'audit' else 'wrong answer to code'} yet.")
        return [Case(*row) for row in rows]

    def save(self, labels: Mapping[str, str]) -> None:
        """By job."""
        who = {"task": self.task, "coder": self.name, "by": "model" if self.is_model else "person", "grader": VERSION}
        with writing(self.database, self.command) as db:
            for job, label in labels.items():
                notes.put(db, "label", digest(self.task, self.name, job), who | {"job": job, "label": label})


def _draw_audit(db: DuckDBPyConnection) -> None:
    """What is drawn stays drawn, so that an audit can be resumed and cannot be redrawn."""
    [(drawn,)] = db.execute("SELECT count(*) FROM audit").fetchall()
    found = db.execute(_DRAW, {"salt": VERSION, "count": AUDITED - drawn}).fetchall()
    for number, (job,) in enumerate(found, drawn + 1):
        notes.put(db, "audit", f"{VERSION}/{job}", {"number": number})
