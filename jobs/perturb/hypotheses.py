"""The two hypotheses' terms, which are stored before the results that test them."""

from collections.abc import Iterator

from duckdb import DuckDBPyConnection
from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from jostle.store import notes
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


def register(db: DuckDBPyConnection, setting: Setting, wanted: Hypotheses) -> Iterator[str]:
    """Stores the terms. Once there are results, a term stays as it was, and the user is told so.

    A model may still be exchanged while neither it nor its replacement has answered.
    """
    subject = digest(setting.study, setting.name)
    terms = wanted.model_dump() | {"study": setting.study, "setting": setting.name}
    sql = "SELECT DISTINCT name FROM results JOIN models USING (model) WHERE study = ? AND setting = ?"
    answered = {name for (name,) in db.execute(sql, [setting.study, setting.name]).fetchall()}
    for key, old in (notes.get(db, "hypotheses", subject) or {}).items():
        if terms[key] != old and (answered & {old, terms[key]} if key in ("local", "flagship") else answered):
            yield f"hypotheses.{key} stays {old}, not {terms[key]}: it was stored before the results, and they exist."
            terms[key] = old
    notes.put(db, "hypotheses", subject, terms)
