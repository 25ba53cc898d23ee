"""Bringing stored grades up to today's grader. No model is called."""

from duckdb import DuckDBPyConnection

from jostle.jobs import studies
from jostle.store import grades


def regrade(db: DuckDBPyConnection, *, stale_only: bool) -> list[str]:
    """A line on what was done for each study."""
    stored = grades.versions(db)
    lines = []
    for study in sorted({study for study, old in stored if not stale_only or old != studies.grader(study).version}):
        grader = studies.grader(study)
        replies, changed = grades.redo(db, study, grader.version, grader.grade)
        lines.append(f"{study}: {replies} replies graded again by grader {grader.version}; {changed} changed.")
    return lines
