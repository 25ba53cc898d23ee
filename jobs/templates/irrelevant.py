"""A distractor's number beside drawn givens. It keeps its value unless that would no longer make sense."""

from collections.abc import Iterator
from fractions import Fraction

from jostle.jobs.arithmetic.expression import Values, evaluate
from jostle.jobs.arithmetic.numerals import Numeral
from jostle.jobs.templates.draws import place_value
from jostle.jobs.templates.instance import Instance
from jostle.jobs.templates.template import EXTRA, Distractor, Template

_STEPS_EACH_WAY = 200


def trap_answers(distractor: Distractor, values: Values, extra: Fraction) -> list[Fraction]:
    """Returns the wrong answers that using the irrelevant number would give."""
    answers = []
    for trap in distractor.traps:
        try:
            answers.append(evaluate(trap.tree, {**values, EXTRA: extra}))
        except ArithmeticError as error:
            raise ValueError(f"the trap `{trap.text}` cannot be computed: {error}") from error
    return answers


def check(distractor: Distractor, instance: Instance, extra: Fraction) -> None:
    """Raises ValueError if the number breaks one of its constraints, or if using it could not be noticed."""
    for constraint in distractor.constraints or ():
        if not evaluate(constraint.tree, {**instance.values, EXTRA: extra}):
            raise ValueError(f"`{constraint.text}` does not hold")
    for trap, answer in zip(distractor.traps, trap_answers(distractor, instance.values, extra), strict=True):
        if answer == instance.answer:
            raise ValueError(f"the trap `{trap.text}` gives the right answer")
    if extra == instance.answer:
        raise ValueError("a distractor's number is the answer")


def number_beside(template: Template, distractor: Distractor, original: Instance, drawn: Instance) -> Numeral:
    """Returns the distractor's number for an instance with new givens. Raises ValueError if there is none."""
    own = distractor.value
    ceilings = _ceilings(template, distractor, original)
    taken = {drawn.values[name] for name in template.givens if original.values[name] != own.value}

    def fault(value: Fraction) -> str | None:
        try:
            check(distractor, drawn, value)
        except (ValueError, ArithmeticError) as error:
            return str(error)
        if any(value >= drawn.values[name] for name in ceilings):
            return "it would not stay below the givens of its unit"
        return "it would equal a given" if value in taken else None

    if not fault(own.value):
        return own
    start = own.value * _growth(distractor, ceilings, original, drawn)
    for value in _nearest_first(start, distractor):
        if not fault(value):
            return Numeral(value, own.form)
    raise ValueError(f"no number can stand in for the distractor's {own} beside the new givens: {fault(own.value)}")


def _ceilings(template: Template, distractor: Distractor, original: Instance) -> list[str]:
    """Names the quantities that the number must stay below.

    With no `constraints` to say otherwise, it may be part of any larger given of its unit.
    """
    if distractor.part_of:
        return [distractor.part_of]
    if distractor.constraints is not None:
        return []
    return [
        name
        for name, given in template.givens.items()
        if given.unit.word == distractor.unit.word and distractor.value.value < original.values[name]
    ]


def _growth(distractor: Distractor, ceilings: list[str], original: Instance, drawn: Instance) -> Fraction:
    """Returns by how much a quantity has grown that the number has fallen out of step with, or 1."""
    at_new_givens = {**drawn.values, EXTRA: distractor.value.value}
    names = [name for name in ceilings if drawn.values[name] <= distractor.value.value]
    for constraint in distractor.constraints or ():
        if not evaluate(constraint.tree, at_new_givens):
            names += sorted(constraint.names - {EXTRA})
    return next(
        (abs(drawn.values[name] / original.values[name]) for name in names if original.values[name]), Fraction(1)
    )


def _nearest_first(start: Fraction, distractor: Distractor) -> Iterator[Fraction]:
    """Yields positive values around `start`: first those as round as the distractor's own, and then finer ones."""
    own = distractor.value
    if own.digits is None:
        steps = [Fraction(1, own.value.denominator * finer) for finer in (1, 2, 5)]
    else:
        finest = min(0, own.digits[1]) - (0 if distractor.unit.counts else 1)
        steps = [place_value(exponent, own) for exponent in range(own.digits[1], finest - 1, -1)]
    for step in steps:
        centre = round(start / step)
        multiples = range(max(1, centre - _STEPS_EACH_WAY), centre + _STEPS_EACH_WAY)
        for multiple in sorted(multiples, key=lambda each: abs(each - centre)):
            if own.form == "decimal" or (multiple * step < 1) == (own.value < 1):  # a share stays a share
                yield multiple * step
