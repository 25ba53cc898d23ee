"""The studies by name. Each is imported only when it is asked for, since some need SymPy."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from jostle.store.errors import InputError

if TYPE_CHECKING:
    from jostle.jobs.study import Study

NAMES = ("perturb",)
VIEWS = sorted(Path(__file__).parent.glob("*/views.sql"))


def load(name: str) -> "Study":
    if name not in NAMES:
        raise InputError(f"There is no study named {name!r}. The studies are: {', '.join(NAMES)}.")
    study: Study = importlib.import_module(f"jostle.jobs.{name}.study").STUDY
    return study
