"""What the user asked of `run` or `plan`, and the models and work that it comes to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from jostle.engine.catalogue import LocalSpec, Spec
from jostle.engine.versions import Choice
from jostle.jobs import studies
from jostle.jobs.study import Options, Study
from jostle.jobs.work import Work
from jostle.store.errors import InputError
from jostle.tools import config
from jostle.tools.terminal import say

PILOT_MODEL = "qwen0.5b"
ENGLISH_STAND_IN, LAST_STAND_IN = "smol1.7b", "smol"
"""A pilot's model, if the hub refuses the one before."""
PILOT_PROBLEMS = 8


@dataclass(frozen=True)
class Order:
    study: str | Study
    models: Sequence[str]
    """Empty for a pilot."""
    options: Options
    database: Path
    command: str
    config: Path | None = None
    budget: Decimal | None = None
    served: Choice | None = None
    end: datetime | None = None
    report: bool = True
    stop_loops: bool = False
    ray: str | None = None

    def specs(self, pilot: str = PILOT_MODEL) -> dict[str, Spec]:
        specs = config.choose(self.models or [pilot], config.catalogue(self.config))
        local = {name: spec for name, spec in specs.items() if isinstance(spec, LocalSpec)}
        if not local and (self.stop_loops or self.ray is not None):
            flag = "--stop-loops" if self.stop_loops else "--ray"
            raise InputError(f"{flag} applies to local models, and none was named.")
        looping = {name: spec.model_copy(update={"stop_loops": True}) for name, spec in local.items()}
        return specs | looping if self.stop_loops else specs

    def work(self) -> Work:
        options = self.options
        if not self.models:
            options = replace(options, limit=options.limit or PILOT_PROBLEMS)
            say(f"No model was named: a pilot on {options.limit} problems. The whole study: make run MODEL=qwen1.5b")
        return build(self.study, options)

    def pilot_in_english(self) -> Work | None:
        """The pilot's English items, unless the user chose the language or the problems, or paid to have them made."""
        options = self.options
        if "language" not in _load(self.study).takes or options.language or options.data or options.agent_model:
            return None
        return build(self.study, replace(options, language="en", limit=options.limit or PILOT_PROBLEMS))


def _load(study: str | Study) -> Study:
    return studies.load(study) if isinstance(study, str) else study


def build(study: str | Study, options: Options) -> Work:
    work = _load(study).work(options)
    for notice in work.notices:
        say(notice)
    return work
