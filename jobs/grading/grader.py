"""From a reply to an outcome."""

import re

from jostle.engine.scheduler import Grader
from jostle.jobs.grading import coding, comparison, discourse, extraction, markup, symbolic
from jostle.jobs.grading import question as questions
from jostle.store.records import Completion, Expected, Grade, Item, Outcome

VERSION = "2"
"""Stored with each grade. It goes up whenever any reply could be graded differently."""


def judge(question: str, expected: Expected, reply: str, *, cut_off: bool = False) -> tuple[Outcome, str | None]:
    """The outcome, and the answer that was extracted."""
    asked = questions.read(question)
    answer = extraction.extract(asked, reply, cut_off=cut_off)
    gold = comparison.number(expected.answer) if expected.check != "unanswerable" else None
    nothing: Outcome = "truncated" if cut_off else "unparsed"
    if answer and answer.refusal:
        return nothing if expected.check == "equals" else "correct", answer.text
    if expected.check == "unanswerable":
        return ("wrong", answer.text) if answer else (nothing, None)
    if gold and answer and answer.quantity:
        counts = not answer.hedged or expected.check == "differs"  # a hedge earns nothing, either way
        same, text = counts and comparison.equal(answer.quantity, gold, asked), answer.text
    elif gold and answer:  # a boxed expression, such as 2^{10}
        text = extraction.latex(reply) or answer.text
        same = symbolic.equal(text, str(gold.value))
    elif not gold and (answer or not cut_off) and (written := extraction.latex(reply) or (answer and answer.text)):
        same, text = symbolic.equal(written, expected.answer), written
    elif expected.check == "differs" and not cut_off and re.search(r"\w", markup.visible(reply)):
        return "correct", None
    else:
        return nothing, None
    return "correct" if same == (expected.check == "equals") else "wrong", text


def grade(item: Item, completion: Completion) -> list[Grade]:
    grades = []
    for expected in item.expected:
        outcome, extracted = judge(item.question, expected, completion.text, cut_off=completion.cut_off)
        code = "refusal" if discourse.REFUSES.search(extracted or "") else None
        if outcome == "wrong" and expected.check == "equals":
            code = coding.suggest(item, completion.text, extracted)
        grades.append(Grade(expected.part, expected.answer, extracted, outcome, code))
    return grades


def _may_be_symbolic(item: Item, completion: Completion) -> bool:
    symbolic_gold = any(part.check != "unanswerable" and not comparison.number(part.answer) for part in item.expected)
    return symbolic_gold or bool(re.search(r"\\(?:boxed|fbox)(?!\{[0-9.]{1,30}\})", completion.text))


GRADER = Grader(VERSION, grade, _may_be_symbolic)
