"""Bringing stored grades up to today's grader. No model is called."""

from collections import defaultdict
from collections.abc import Mapping

from duckdb import DuckDBPyConnection

from jostle.engine.scheduler import Grader
from jostle.jobs import studies
from jostle.store import grades

OWN = "own"
"""The version of a grader that a user's program supplied."""


def regrade(db: DuckDBPyConnection, *, stale_only: bool, own: Mapping[str, Grader] | None = None) -> list[str]:
    """A line on what was done for each study.

    A user's own check is known only to a run of its study, which gives it in `own`. It may have been edited, and so
    is applied again each time.
    """
    stored: defaultdict[str, set[str]] = defaultdict(set)
    for study, version in grades.versions(db):
        stored[study].add(version)
    lines = []
    for study, versions in sorted(stored.items()):
        if not (grader := (own or {}).get(study) or (OWN not in versions and studies.grader(study))):
            continue
        if not stale_only or versions != {grader.version} or grader.version == OWN:
            replies, changed = grades.redo(db, study, grader.version, grader.grade)
            lines.append(f"{study}: {replies} replies graded again by grader {grader.version}; {changed} changed.")
    return lines
