"""New numbers for a template: equally hard ones, or longer ones."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction
from random import Random

from jostle.jobs.arithmetic.expression import Values, evaluate
from jostle.jobs.arithmetic.numerals import Numeral, places
from jostle.jobs.templates.instance import Instance, work
from jostle.jobs.templates.template import ANSWER, Bounds, Drawn, Given, Template

MAX_TRIES = 20_000

Sampler = Callable[[Random], Fraction]


def draw(
    template: Template, original: Instance, rng: Random, *, long: bool, tries: int = MAX_TRIES
) -> Iterator[Instance]:
    """Distinct instances without end, by rejection. Raises ValueError when no further one is found."""
    samplers = {name: _helper(spec, long) for name, spec in template.draws.items()}
    for name, given in template.givens.items():
        if not given.derived and (given.long if long else given.varies):
            samplers[name] = _sampler(name, given, long)
    derived = [(name, given, given.derived.tree) for name, given in template.givens.items() if given.derived]
    seen: list[Values] = []
    refusals: Counter[str] = Counter()
    while refusals.total() < tries:
        values = template.original | {name: sample(rng) for name, sample in samplers.items()}
        try:
            for name, given, formula in derived:
                values[name] = evaluate(formula, values)
                if not _fits(given, values[name], long):
                    raise ValueError(f"`{name}` falls outside its bounds, or has another shape")
            instance = work(template, {name: values[name] for name in template.original})
            _compare(template, original, instance, long)
            if instance.values in seen:
                raise ValueError("these numbers were drawn already")
        except (ValueError, ArithmeticError) as error:
            refusals[str(error)] += 1
            continue
        seen.append(instance.values)
        refusals.clear()
        yield instance
    reasons = "; ".join(f"{reason} ({count / tries:.0%})" for reason, count in refusals.most_common(3))
    raise ValueError(f"no {'longer' if long else 'new'} numbers in {tries:,} draws: {reasons}")


def _compare(template: Template, original: Instance, new: Instance, long: bool) -> None:
    """Refuses an instance that differs from the original in more than its numbers."""
    if new.answer == original.answer:
        raise ValueError("the answer is the original's")
    # Among fractions, whether a step happens to terminate is no measure of its difficulty.
    fractions = any(given.value.form == "fraction" for given in template.givens.values())
    for before, after in zip(original.trace, new.trace, strict=True):
        if before.denominator == 1 and after.denominator != 1:
            raise ValueError("a step that was whole is not")
        if not fractions and (most := places(before)) is not None:
            count = places(after)
            if count is None or (count > most and not long):
                raise ValueError("a step has more decimal places")
    # Two equal numbers let a model confuse them, or copy one as the answer, and still be right.
    names = [*template.givens, ANSWER]
    if len({new.values[name] for name in names}) < len({original.values[name] for name in names}):
        raise ValueError("two of the numbers coincide")
    if long:
        gained = sum(
            max(0, (places(new.values[name]) or 0) - (places(given.value.value) or 0))
            for name, given in template.givens.items()
        )
        if not fractions and (places(new.answer) or 0) > max(2, places(original.answer) or 0) + gained:
            raise ValueError("the answer has too many decimal places")
        return
    if len(str(int(abs(new.answer)))) != len(str(int(abs(original.answer)))):
        raise ValueError("the answer has another digit count")
    kept = [new.values[name] == given.value.value for name, given in template.givens.items() if given.varies]
    if 2 * sum(kept) >= len(kept):
        raise ValueError("half of the givens are unchanged")


def _fits(given: Given, value: Fraction, long: bool) -> bool:
    numeral = Numeral(value, given.value.form)
    if long and given.long:
        if not given.long[0].value <= value <= given.long[1].value:
            return False
        if numeral.form != "fraction":
            digits = numeral.digits
            if digits is None or digits[1] < min(0, _exponent(given.value, *given.long)):
                return False
        return numeral.longer_than(given.value)
    if given.range:
        allowed = given.range[0].value <= value <= given.range[1].value
    else:
        allowed = any(value == choice.value for choice in given.choices)
    return allowed and numeral.shape == given.value.shape


def _exponent(*numerals: Numeral) -> int:
    """The place of the last digit that any of them writes: 2 for 800, -1 for 3.6."""
    return min((digits[1] for numeral in numerals if (digits := numeral.digits)), default=0)


def _grid(bounds: Bounds, step: Fraction) -> Sampler:
    low, high = math.ceil(bounds[0].value / step), math.floor(bounds[1].value / step)
    return lambda rng: rng.randint(low, max(low, high)) * step


def pitch(exponent: int, like: Numeral) -> Fraction:
    """The value of a 1 in that place of a numeral written like this one."""
    return Fraction(10) ** (exponent - 2 * (like.form == "percent"))


def _helper(spec: Drawn, long: bool) -> Sampler:
    """A number that the text never shows. It is drawn at the precision of its bounds."""
    bounds = (long and spec.long) or spec.range
    if not bounds:
        return lambda rng: rng.choice(spec.choices).value
    return _grid(bounds, pitch(_exponent(*bounds), bounds[0]))


def _sampler(name: str, given: Given, long: bool) -> Sampler:
    bounds = given.long if long else given.range
    propose: Sampler
    if not bounds:
        propose = _helper(given, long)
    elif given.value.form == "fraction":
        low, high = bounds[0].value, bounds[1].value
        largest = max(9, 2 * given.value.value.denominator) * (3 if long else 1)
        unit = given.value.value.numerator == 1 and not long

        def propose(rng: Random) -> Fraction:
            bottom = rng.randint(2, largest)
            return Fraction(1 if unit else rng.randint(math.floor(low * bottom), math.ceil(high * bottom)), bottom)

    else:
        propose = _grid(bounds, pitch(_exponent(given.value, *(bounds if long else ())), given.value))
    verdicts: dict[Fraction, bool] = {}

    def sample(rng: Random) -> Fraction:
        for _ in range(MAX_TRIES):
            value = propose(rng)
            if (fits := verdicts.get(value)) is None:
                fits = verdicts[value] = _fits(given, value, long)
            if fits:
                return value
        wanted = "is longer than" if long else "has the digits and roundness of"
        raise ValueError(f"no value within the bounds of `{name}` {wanted} {given.value}")

    return sample
