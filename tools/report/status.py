"""Where the work stands, from the views alone. `jostle status` and the dashboard both show it."""

from dataclasses import dataclass

from jostle.jobs.presentation.wording import Wording
from jostle.store.database import Database
from jostle.store.lock import Lock
from jostle.store.query import ViewRow
from jostle.tools.report import definitions, summary, tables
from jostle.tools.report.tables import FINGERPRINTS, GATES, Table

# These are one statement, so that `progress` is computed once. It reads every job.
_WORK = """WITH studies AS MATERIALIZED (FROM progress)
SELECT
    (SELECT coalesce(list(o ORDER BY model), []) FROM outlook_of('studies') o) AS models,
    (SELECT coalesce(list(s ORDER BY study, model), []) FROM studies s) AS progress,
    (SELECT b FROM budget b) AS budget"""


@dataclass(frozen=True)
class Status:
    wording: Wording
    run: Lock | None
    """The process that is writing the database now."""
    models: list[ViewRow]
    """The rows of the view `outlook`."""
    progress: list[ViewRow]
    budget: ViewRow
    results: list[Table]

    @property
    def headline(self) -> str:
        if self.run:
            return self.wording.say("running", pid=self.run.pid, command=self.run.command)
        has_work_left = any(model["left_to_do"] for model in self.models)
        return self.wording.say("idle" if has_work_left else "finished")

    @property
    def work_tables(self) -> list[Table]:
        return summary.work_tables(self.models, self.budget, self.wording, running=self.run is not None)


def read(database: Database, language: str = "en") -> Status:
    statements = [tables.statement(name) for name in ("paired", FINGERPRINTS, GATES)]
    work_result, paired, fingerprints, gates = database.query(_WORK, *statements)
    [work] = work_result.dicts()

    results = []
    if paired.rows:
        results += [tables.from_result("paired", paired, language), tables.from_result(GATES, gates, language)]
    begun = {row["study"] for row in work["progress"]}
    own_tables = [name for study, file in definitions.of_studies().items() if study in begun for name in file.status]
    if own_tables:
        results += [table for table in tables.fetch(database, own_tables, None, language) if table.name != FINGERPRINTS]
    if fingerprints.rows:
        results.append(tables.from_result(FINGERPRINTS, fingerprints, language))

    wording = definitions.wording(language)
    return Status(wording, database.held_lock(), work["models"], work["progress"], work["budget"], results)
