"""What SymPy must show before an inquiry is asked. Each function raises ValueError with its reason."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from jostle.jobs.arithmetic.numerals import Numeral
from jostle.jobs.templates.problem import Problem
from jostle.jobs.templates.proof import Irrational, System
from jostle.jobs.templates.template import ANSWER, Constant, Template


def _as_read(template: Template, **changes: Any) -> Template:
    """As a reader has it, who cannot see the constraints that keep our own draws realistic."""
    fields: dict[str, Any] = {name: getattr(template, name) for name in Template.model_fields}
    return Template.model_construct(None, **fields | {"constraints": []} | changes)


def _others(value: Fraction) -> Iterator[Fraction]:
    for step in range(1, 61):
        yield from (value + step, value - step, value * (step + 1), value / (step + 1), value + Fraction(step, 100))


def leaves_open(problem: Problem) -> str:
    """Another answer, which another value of the missing given makes just as admissible."""
    template, name, original = _as_read(problem.template), problem.template.missing, problem.original.answer
    assert name
    system = System(template, template.relations)
    for value in _others(template.original[name]):
        try:
            if (answer := system.solution(template.original | {name: value})[ANSWER]) != original:
                return problem.written(answer)
        except Irrational as found:
            if found.answer and not template.steps[ANSWER].unit.counts and not math.isclose(found.answer, original):
                return f"{found.answer:.6g}…"
        except ValueError:
            continue
    raise ValueError(f"no other value of the missing given, `{name}`, was found to give another answer")


def recovers(problem: Problem, masked: str) -> None:
    """With the answer told and this given unknown, the relations have one admissible solution: the given."""
    forward = problem.template
    told = Constant.model_construct(value=Numeral(problem.original.answer, "decimal"), unit=forward.steps[ANSWER].unit)
    template = _as_read(
        forward,
        givens={name: given for name, given in forward.givens.items() if name != masked},
        constants=forward.constants | {ANSWER: told},
        unknowns=forward.unknowns | {masked: forward.givens[masked]},
    )
    if System(template, template.relations).solution(template.original)[masked] != forward.original[masked]:
        raise ValueError(f"the answer leads back to another `{masked}`")
