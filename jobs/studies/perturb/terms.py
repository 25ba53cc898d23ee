"""The two hypotheses' terms, which are stored before the results that test them."""

from collections.abc import Collection

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from jostle.jobs.studies import IMPORTED
from jostle.jobs.study import Registration
from jostle.store import notes
from jostle.store.database import Connection
from jostle.store.records import Setting, digest

KINDS = ("numbers", "digits", "distractor", "rewrite")


class Hypotheses(BaseModel):
    """The table `[hypotheses]` of the configuration."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    numbers: float = Field(default=3, ge=0, le=100)
    """H1: same-size numbers cost at most so many points."""
    distractor: float = Field(default=10, ge=0, le=100)
    """H1: an irrelevant condition costs at least so many."""
    ratio: float = Field(default=2, gt=0, le=100)
    """H2: the local model's mean drop is at least so many times the flagship's."""
    local: str = "qwen1.5b"
    flagship: str = "deepseek"
    problems: PositiveInt | None = None
    """The planned sample, if it is not all of the setting's problems."""


def register(db: Connection, setting: Setting, kinds: Collection[str], wanted: Hypotheses) -> list[str]:
    """Stores the terms for this study's own settings, and for imported results that bear on H1.

    Once there are results, a term stays as it was, and a notice says so. A model may still be exchanged while neither
    it nor its replacement has answered.
    """
    bears_on_h1 = setting.study == IMPORTED and ("numbers" in kinds or "distractor" in kinds)
    if setting.study != "perturb" and not bears_on_h1:
        return []
    subject = digest(setting.study, setting.name)
    terms = wanted.model_dump() | {"study": setting.study, "setting": setting.name}
    sql = "SELECT DISTINCT name FROM results JOIN models USING (model) WHERE study = ? AND setting = ?"
    answered = {name for (name,) in db.execute(sql, [setting.study, setting.name]).fetchall()}
    notices = []
    for key, old in (notes.get(db, "hypotheses", subject) or {}).items():
        new = terms[key]
        rests_on_it = answered & {old, new} if key in ("local", "flagship") else answered
        if new != old and rests_on_it:
            notices.append(
                f"hypotheses.{key} stays {old}, not {new}: it was stored before the results, and they exist."
            )
            terms[key] = old
    notes.put(db, "hypotheses", subject, terms)
    return notices


REGISTRATION = Registration("hypotheses", Hypotheses, register)
