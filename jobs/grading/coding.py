"""Suggesting why a wrong answer is wrong. docs/study.md has the codebook."""

import re
from fractions import Fraction
from itertools import pairwise

from jostle.jobs.arithmetic import expression
from jostle.jobs.grading import comparison, markup, quantities
from jostle.jobs.grading import question as questions
from jostle.jobs.grading.question import Question
from jostle.store.records import Item

CODES = ("distractor", "slip", "misread", "other")
_LONGEST = 8000
_ARITHMETIC = re.compile(r"[0-9.,+\-×÷*/()%=≈又 ]{5,300}")
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?")
_WHOLE = re.compile("[1-9][0-9]{0,30}")
_GROUP = re.compile(r",(?<=[0-9],)(?=[0-9]{3})")


def suggest(item: Item, reply: str, extracted: str | None) -> str:
    """The first of `CODES` whose rule applies."""
    question, text = questions.read(item.question), markup.plain(markup.visible(reply)[-_LONGEST:])
    traps = item.meta.get("traps")
    for answer in quantities.find(extracted or "")[:1]:
        golds = filter(None, map(comparison.number, traps if isinstance(traps, list) else ()))
        if any(comparison.equal(answer, gold, question) for gold in golds):
            return "distractor"
    if any(_slips(text, run) for run in _ARITHMETIC.finditer(text)):
        return "slip"
    return "misread" if _misreads(question, _GROUP.sub("", text)) else "other"


def _value(side: str) -> Fraction | None:
    formula = _GROUP.sub("", side.strip(" .,"))
    if _WHOLE.fullmatch(formula):
        return Fraction(int(formula))
    formula = re.sub(r"(?:([0-9]+)[又 ])?([0-9]+/[0-9]+)(?![0-9.])", lambda m: f"({m[1] or 0}+{m[2]})", formula)
    formula = re.sub(r"([0-9.]+)%", r"(\1/100)", formula).replace("×", "*").replace("÷", "/")
    try:
        return expression.evaluate(expression.parse(formula).tree, {})
    except (ValueError, ArithmeticError):
        return None


def _slips(text: str, run: re.Match[str]) -> bool:
    """Whether a sum that is written in full equals something else than is claimed, rounding aside."""
    if len(sides := re.split("[=≈]", run[0])) < 2:
        return False
    if re.match(r"[A-Za-zπ^²³…]|余|[万亿]", text[run.end() :][:1]) and not run[0].endswith(" "):
        sides.pop()  # more of it follows
    if re.search(r"[A-Za-zπ^}]$", text[: run.start()][-1:]) and not run[0].startswith(" "):
        sides = sides[1:]
    for left, right in pairwise(sides):
        is_sum = re.search(r"[0-9)%] ?[+\-×÷*/] ?[0-9(]", left) and not re.match(r" ?[+\-×÷*/]", left)
        # "3+4=7×2=14" is a careless way to write two steps, and no slip.
        claims = [right, *_NUMBER.findall(right)[:1]]
        value = _value(left) if is_sum else None
        if value is not None and not any(_agrees(value, claim) for claim in claims):
            return True
    return False


def _agrees(value: Fraction, claim: str) -> bool:
    if (claimed := _value(claim)) is None:
        return True
    if value == claimed:
        return True
    places = len(claim.strip(" .,%").partition(".")[2]) + 2 * ("%" in claim)
    is_rounded = _NUMBER.fullmatch(claim.strip(" .,%")) and (value * 10**places).denominator > 1
    return bool(is_rounded and abs(value - claimed) < Fraction(1, 10**places))


def _misreads(question: Question, text: str) -> bool:
    """Whether a given never appears, while a number one digit away from it comes from nowhere."""
    givens, used = set(_NUMBER.findall(_GROUP.sub("", question.text))), set(_NUMBER.findall(text))
    results = set(re.findall(rf"[=≈] ?({_NUMBER.pattern})", text))
    strangers = used - givens - results
    return any(_looks_like(given, number) for given in givens - used if len(given) > 1 for number in strangers)


def _looks_like(a: str, b: str) -> bool:
    if len(a) == len(b):
        return sorted(a) == sorted(b) or sum(x != y for x, y in zip(a, b, strict=True)) == 1
    short, long = sorted((a, b), key=len)
    return len(short) > 1 and any(long[:i] + long[i + 1 :] == short for i in range(len(long)))
