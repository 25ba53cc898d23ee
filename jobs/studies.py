"""The studies by name. Each is imported only when it is asked for, since some need SymPy."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from jostle.store.errors import InputError

if TYPE_CHECKING:
    from jostle.engine.scheduler import Grader
    from jostle.jobs.study import Study

_WHERE = {
    "perturb": "perturb.study:STUDY",
    "sampling": "perturb.appendices:SAMPLING",
    "bilingual": "perturb.appendices:BILINGUAL",
    "gsm8k": "gsm8k.study:STUDY",
    "cogmath": "cogmath.study:STUDY",
    "ecp": "ecp.study:STUDY",
    "custom": "custom.study:STUDY",
}
RESERVED = (*_WHERE, "imported")
VIEWS = sorted(Path(__file__).parent.glob("*/*.sql"))


def load(name: str) -> "Study":
    if name not in _WHERE:
        raise InputError(f"There is no study named {name!r}. The studies are: {', '.join(_WHERE)}.")
    module, _, attribute = _WHERE[name].partition(":")
    study: Study = getattr(importlib.import_module(f"jostle.jobs.{module}"), attribute)
    return study


def grader(study: str) -> "Grader":
    """Of the results that are stored under this name."""
    module = "ecp.grading" if study == "ecp" else "grading.grader"
    grader: Grader = importlib.import_module(f"jostle.jobs.{module}").GRADER
    return grader
