"""The hypotheses' terms. They belong to the study, and each change is stored with what had been seen by then."""

import math
from collections.abc import Collection
from typing import Any

import orjson
from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from jostle.jobs.studies import IMPORTED
from jostle.jobs.study import Registration
from jostle.store import notes
from jostle.store.database import Connection, Database
from jostle.store.records import Setting

_TOPIC = "hypotheses"
_STORED = f"""SELECT value FROM notes WHERE topic = '{_TOPIC}'
              ORDER BY (value ->> 'number')::INTEGER NULLS FIRST, recorded_at"""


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


def look_sizes(planned: int) -> list[int]:
    """Returns how many problems each of the three looks has."""
    return [math.ceil(planned * look / 3) for look in (1, 2, 3)]


def _terms_of(note: dict[str, Any]) -> Hypotheses:
    return Hypotheses(**{key: note[key] for key in Hypotheses.model_fields})


def _over(stated: Hypotheses, history: list[dict[str, Any]]) -> Hypotheses:
    """A term that the configuration does not state stays as it was stored."""
    if not history:
        return stated
    return _terms_of(history[-1]).model_copy(update=stated.model_dump(exclude_unset=True))


def _history(database: Database) -> list[dict[str, Any]]:
    return [orjson.loads(row["value"]) for row in database.rows(_STORED)] if database.exists() else []


def in_force(database: Database, stated: Hypotheses) -> Hypotheses:
    """Returns the terms that a run with this configuration would have."""
    return _over(stated, _history(database))


def stored_terms(database: Database, number: int) -> Hypotheses:
    """`number` is the column `terms` of the view `hypotheses`."""
    return _terms_of(_history(database)[number - 1])


def register(db: Connection, setting: Setting, kinds: Collection[str], stated: Hypotheses) -> list[str]:
    """Stores the terms if they are new, and notes a setting that tests them: this study's, or an import on H1.

    Any study's run stores them, since this one may reuse its replies.
    """
    history = [orjson.loads(value) for (value,) in db.execute(_STORED).fetchall()]
    terms = _over(stated, history)
    changed = [key for key, value in terms if history and value != history[-1][key]]
    bears_on_h1 = setting.study == IMPORTED and ("numbers" in kinds or "distractor" in kinds)
    is_noted = any((note["study"], note["setting"]) == (setting.study, setting.name) for note in history)
    is_new_setting = (setting.study == "perturb" or bears_on_h1) and not is_noted
    if history and not changed and not is_new_setting:
        return []

    [(answered, runs)] = db.execute(
        """SELECT (SELECT coalesce(list(DISTINCT name ORDER BY name), []) FROM raw_tested_models WHERE has_answered),
                  (SELECT coalesce(max(run), 0) FROM raw_arrivals)"""
    ).fetchall()
    roles = {
        name for key in changed if key in ("local", "flagship") for name in (history[-1][key], getattr(terms, key))
    }
    is_exchange = bool(changed) and set(changed) <= {"local", "flagship"} and not roles & set(answered)
    if is_exchange:  # of models that have not answered, which leaves the terms as early as they were
        [(answered, runs)] = db.execute(
            "SELECT answered, runs FROM raw_term_history WHERE next_runs IS NULL"
        ).fetchall()

    number = len(history) + 1
    place = {"study": setting.study, "setting": setting.name} if is_new_setting else {"study": None, "setting": None}
    notes.put(
        db, _TOPIC, str(number), terms.model_dump() | place | {"number": number, "answered": answered, "runs": runs}
    )
    if is_exchange or not answered:
        return []
    return [
        f"hypotheses.{key} was {history[-1][key]} when {', '.join(answered)} answered. Verdicts with "
        f"{getattr(terms, key)} that rest on those replies are marked post hoc, beside the registered ones."
        for key in changed
    ]


REGISTRATION = Registration(_TOPIC, Hypotheses, register)
