"""Whether an extracted number is the expected one. docs/grading.md states the rules."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache

from jostle.jobs.arithmetic import measures
from jostle.jobs.grading import markup, quantities
from jostle.jobs.grading.quantities import Quantity
from jostle.jobs.grading.question import Question
from jostle.jobs.reading import golds

_PI = Fraction("3.14")
_UNIT = re.compile(r"\)?[\u4e00-\u9fff/]{0,6}| [a-z]{3,}[a-z ]{0,20}(?:\^\{?[23]\}?)?")


@lru_cache(1024)
def number(gold: str) -> Quantity | None:
    """The expected answer, if it is one number with at most a unit. Anything else is symbolic."""
    text = markup.plain(golds.exact(gold)[:200]).strip(" 。")
    found = quantities.find(text)
    if len(found) != 1 or found[0].start or found[0].form == "pi":
        return None
    return found[0] if _UNIT.fullmatch(text, found[0].end) else None


def _multipliers(answer: Quantity, gold: Quantity, question: Question) -> Iterator[Fraction]:
    """Each factor by which the answer's value may be brought to the terms that the expected answer is in."""
    unit = gold.unit or question.unit
    convert = (measures.factor(answer.unit, unit) if answer.unit and unit else None) or Fraction(1)
    convert *= _PI if answer.form == "pi" else 1
    if question.scale > 1 and gold.scale == 1:
        yield convert / question.scale if answer.scale > 1 or answer.unit else convert
        if answer.scale > 1 and gold.value >= question.scale:  # the expected answer may be written out in full
            yield convert
        return
    yield convert
    if answer.scale > 1 and not question.unit and re.search("[0-9] ?(?:万|亿|[mb]illion)", question.text):
        yield convert / answer.scale  # the problem counts in 万 throughout, and its answer may too
    if gold.scale > 1 and answer.scale == 1 and not answer.unit:
        yield Fraction(gold.scale)
    yield from _bare_shares(answer, gold, question)


def _bare_shares(answer: Quantity, gold: Quantity, question: Question) -> Iterator[Fraction]:
    """A question for a percentage or a 折 may be answered, on either side, with the bare number of them.

    A bare expected answer below 1 is the share itself, and a whole one counts hundredths or tenths.
    Between 1 and 10 it may be either: 1.25 is 125% in one data set and 1.25% in another.
    """
    is_bare = gold.form == "number"
    is_share = not is_bare or gold.value <= 1 or (question.percent and gold.value < 10 and gold.value.denominator > 1)
    for asks, parts in ((question.percent, 100), (question.tenths, 10)):
        if asks and is_share and answer.form == "number":
            yield Fraction(1, parts)
        if asks and is_bare and gold.value >= 1 and (answer.form != "number" or question.tenths):
            yield Fraction(parts)


def _rounds_to(exact: Fraction, written: Fraction, precision: Fraction | None, *, cut: bool = False) -> bool:
    """`cut` allows 0.666… for two thirds."""
    terminates = pow(10, exact.denominator.bit_length(), exact.denominator) == 0
    if terminates or precision is None or precision > Fraction(1, 100):
        return False
    return abs(exact - written) * 2 < precision or (cut and 0 < abs(exact) - abs(written) < precision)


def equal(answer: Quantity, gold: Quantity, question: Question) -> bool:
    for factor in _multipliers(answer, gold, question):
        value = answer.value * factor
        # A percentage's places are those of its share of one, so a bare 33.3 has three.
        as_share = answer.precision / 100 if answer.precision and factor == Fraction(1, 100) else None
        if (
            value == gold.value
            or _rounds_to(gold.value / factor, answer.value, answer.precision, cut=answer.goes_on)
            or _rounds_to(gold.value, value, as_share)
            or _rounds_to(value, gold.value, gold.precision)
        ):
            return True
    return False
