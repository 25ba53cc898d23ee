"""Redoing stored grades from stored replies."""

from collections.abc import Callable, Iterator, Sequence

from duckdb import DuckDBPyConnection

from jostle.store.plans import stage
from jostle.store.query import rows_of
from jostle.store.records import Completion, Grade, Item, grade_row
from jostle.store.writer import TableRow


def versions(db: DuckDBPyConnection) -> list[tuple[str, str]]:
    """Returns each study with each version of a grader that has graded its replies."""
    return db.execute("SELECT DISTINCT study, grader FROM raw_plan WHERE done AND key IS NOT NULL").fetchall()


def redo(
    db: DuckDBPyConnection, study: str, version: str, grade: Callable[[Item, Completion], Sequence[Grade]]
) -> tuple[int, int]:
    """Regrades the study's replies. Returns how many there are, and how many changed their outcome."""

    def rows() -> Iterator[TableRow]:
        with db.cursor() as cursor:
            found = cursor.execute(
                """SELECT j.id, c.text, c.reasoning, c.finish_reason, i.*
                   FROM raw_grades g JOIN raw_jobs j ON j.id = g.job JOIN raw_items i ON i.id = j.item
                   JOIN raw_completions c USING (key) WHERE i.study = ?""",
                [study],
            )
            for job, text, reasoning, finish, *item in rows_of(found):
                grades = grade(Item.from_row(item), Completion.bare(text, finish, reasoning))
                yield grade_row(job, version, grades)

    stage(db, "raw_grades", rows())
    [(replies, changed)] = db.execute(
        """SELECT count(*), count(*) FILTER (new.outcome IS DISTINCT FROM old.outcome OR new.correct <> old.correct)
           FROM staged new JOIN raw_grades old USING (job)"""
    ).fetchall()
    db.execute("INSERT OR REPLACE INTO raw_grades FROM staged; DROP TABLE staged")
    return replies, changed
