"""From a completion to an outcome."""

from fractions import Fraction

from jostle.engine.scheduler import Grader
from jostle.jobs.grading.extraction import extract
from jostle.store.records import Completion, Grade, Item, Outcome

VERSION = "1"
"""Stored with each grade. It goes up whenever any reply could be graded differently."""


def judge(question: str, gold: str, reply: str, *, cut_off: bool = False) -> tuple[Outcome, str | None]:
    answer = extract(question, reply)
    if cut_off and not (answer and answer.final):
        return "truncated", None
    if answer is None:
        return "unparsed", None
    readings = {answer.value}
    if "百分之几" in question and "%" not in answer.text:
        readings.add(answer.value / 100)
    return "correct" if Fraction(gold) in readings else "wrong", answer.text


def grade(item: Item, completion: Completion) -> list[Grade]:
    grades = []
    for expected in item.expected:
        cut_off = completion.finish_reason == "length"
        outcome, extracted = judge(item.question, expected.answer, completion.text, cut_off=cut_off)
        grades.append(Grade(expected.part, expected.answer, extracted, outcome))
    return grades


GRADER = Grader(VERSION, grade)
