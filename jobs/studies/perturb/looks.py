"""What `--stop-early` needs to know: where the looks are, and which models they have settled."""

from dataclasses import dataclass

from jostle.jobs.studies.perturb.terms import look_sizes
from jostle.store.database import Connection
from jostle.store.records import Setting


@dataclass(frozen=True)
class HypothesisLooks:
    setting: Setting
    condition: str

    def sizes(self, db: Connection) -> list[int]:
        found = db.execute(
            "SELECT DISTINCT coalesce(problems, ?) FROM raw_term_history", [self.setting.details["count"]]
        )
        return sorted({size for (planned,) in found.fetchall() for size in look_sizes(planned)})

    def settled(self, db: Connection) -> set[str]:
        """A model is not settled while its partner in H2 has yet to run."""
        found = db.execute(
            """WITH verdicts AS MATERIALIZED (FROM hypotheses WHERE study = ? AND setting = ? AND condition = ?)
               SELECT m.model
               FROM models m
               JOIN verdicts v ON list_has_any([v.model, v.flagship], if(verdict = 'not run', [m.name], [m.model]))
               WHERE problems > 0 OR verdict = 'not run'
               GROUP BY m.model
               HAVING NOT bool_or(provisional)""",
            [self.setting.study, self.setting.name, self.condition],
        )
        return {model for (model,) in found.fetchall()}
