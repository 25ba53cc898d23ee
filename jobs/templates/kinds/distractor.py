"""The story with one more sentence, whose number does not matter."""

from collections.abc import Iterator

from jostle.jobs.arithmetic.expression import evaluate
from jostle.jobs.templates.kinds.variant import Source, Variant
from jostle.jobs.templates.problem import Problem
from jostle.jobs.templates.template import EXTRA, Distractor, Template


def variants(source: Source) -> Iterator[Variant]:
    template = source.template
    for number, (sentence, distractor) in enumerate(zip(source.text.distractors, template.distractors, strict=True), 1):
        sentences = source.sentences
        sentences.insert(distractor.after, sentence)
        yield source.variant(
            f"distractor-{number}",
            sentences,
            source.problem.original,
            distractor.value,
            **source.credit,
            position=_position(template, distractor),
            same_unit=_has_a_unit_of_the_problem(template, distractor),
            traps=_trap_answers(source.problem, distractor),
        )


def _position(template: Template, distractor: Distractor) -> str:
    if distractor.after == len(template.zh.story):
        return "end"
    return "middle" if distractor.after else "start"


def _has_a_unit_of_the_problem(template: Template, distractor: Distractor) -> bool | None:
    if template.generated_by:
        return None  # a generated template declares no units
    return distractor.unit.word in {quantity.unit.word for quantity in template.quantities.values()}


def _trap_answers(problem: Problem, distractor: Distractor) -> list[str]:
    """Returns the wrong answers that using the irrelevant number would give."""
    original, answers = problem.original, []
    for trap in distractor.traps:
        try:
            answer = evaluate(trap.tree, {**original.values, EXTRA: distractor.value.value})
        except ArithmeticError as error:
            raise ValueError(f"the trap `{trap.text}` cannot be computed: {error}") from error
        if answer == original.answer:
            raise ValueError(f"the trap `{trap.text}` gives the right answer")
        answers.append(problem.written(answer))
    if distractor.value.value == original.answer:
        raise ValueError("a distractor's number is the answer")
    return answers
