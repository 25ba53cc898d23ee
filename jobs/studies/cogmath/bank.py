"""The nine inquiries into a template, made with no model."""

import re
from collections.abc import Iterator
from contextlib import suppress
from random import Random

from jostle.jobs.arithmetic.expression import evaluate
from jostle.jobs.arithmetic.numerals import Numeral
from jostle.jobs.grading import question as questions
from jostle.jobs.studies.cogmath import proofs, shuffling
from jostle.jobs.studies.cogmath.dimensions import Inquiry
from jostle.jobs.templates import kinds
from jostle.jobs.templates.problem import Problem

# A sentence that tells the answer, a question for the masked given, and that question for a percentage.
_BACKWARD = {
    "zh": ("已知上面这个问题的答案是{answer}。", "题中的{mask}是多少？", "题中的{mask}是百分之几？"),
    "en": ("The answer to that question is {answer}.", "What is {mask}?", "What percentage is {mask}?"),
}
_LONE_X = re.compile(r"(?<![A-Za-z])x(?![A-Za-z])")


class Irreversible(Exception):
    """No given can be recovered from the answer alone, as where the answer is rounded."""


def inquiries(problem: Problem, seed: int, language: str) -> Iterator[Inquiry]:
    """Yields the original, then its inquiries. Raises ValueError if the template lacks a part or a proof fails."""
    template, text = problem.template, problem.template.texts[language]
    for part in ("paraphrase", "missing", "distractors", "retellings", "redefinition", "step_question"):
        if not getattr(text, part):
            raise ValueError(f"CogMath needs {language}.{part}; for problems without it, use --agent-model")
    assert text.paraphrase and text.missing and text.redefinition and text.step_question
    assert template.redefinition and template.step
    problem.check_inquiries()
    rng = Random(f"{seed}/{problem.name}/cogmath")
    values = problem.original.values
    story = [*text.story, text.question]
    answer = problem.written(problem.original.answer)
    variants = list(kinds.variants(problem, seed, 2, language))
    numbers = [variant for variant in variants if variant.kind == "numbers"]
    if not numbers:
        raise ValueError("CogMath needs a given that can change")
    redundant = rng.choice([variant for variant in variants if variant.kind == "distractor"])
    retelling = rng.choice(text.retellings)
    disruption_rng = Random(rng.random())
    backward_rng = Random(rng.random())

    def say(*sentences: str) -> str:
        return problem.tell(sentences, values, language)

    yield Inquiry("original", say(*story), answer)
    yield Inquiry("paraphrase", say(text.paraphrase), answer)
    yield Inquiry("disruption", shuffling.disrupt(say(*story), language, disruption_rng), answer)
    other_answer = proofs.leaves_open(problem)
    yield Inquiry("missing", say(text.missing), answer, {"missing": template.missing, "could_also_be": other_answer})
    yield Inquiry("redundant", redundant.question, answer, redundant.meta)
    yield Inquiry("analogy", problem.tell([retelling], numbers[1].instance.values, language), numbers[1].answer)
    yield Inquiry("numbers", numbers[0].question, numbers[0].answer)
    redefined = evaluate(template.redefinition.answer.tree, values)
    yield Inquiry("redefinition", say(text.redefinition, *story), problem.written(redefined))
    yield Inquiry("step", say(*text.story, text.step_question), problem.written(problem.solution[template.step]))
    yield _backward(problem, story, language, backward_rng)


def _backward(problem: Problem, story: list[str], language: str, rng: Random) -> Inquiry:
    """Masks one given, tells the answer, and asks for the given."""
    givens, original = problem.template.givens, problem.original
    shown = [original.answer, *(given.value.value for given in givens.values())]
    names = rng.sample(list(givens), len(givens))
    question = problem.tell(story, original.values, language)
    mask = "□" if _LONE_X.search(question) else "x"
    tell, ask, ask_percent = _BACKWARD[language]

    def drawbacks(name: str) -> tuple[bool, bool]:
        """A given whose value stands elsewhere in the question could be copied, so it is the last resort."""
        could_be_copied = shown.count(givens[name].value.value) > 1
        is_fixed = not givens[name].varies
        return could_be_copied, is_fixed

    for name in sorted(names, key=drawbacks):
        with suppress(ValueError):
            proofs.recovers(problem, name)
            numeral = givens[name].value
            sentences = [sentence.replace(f"{{{name}}}", mask) for sentence in story]
            sentences.append(tell.format(answer=_answer_as_asked(problem, question)))
            sentences.append((ask_percent if numeral.form == "percent" else ask).format(mask=mask))
            return Inquiry(
                "backward", problem.tell(sentences, original.values, language), str(numeral), {"masked": name}
            )
    raise Irreversible


def _answer_as_asked(problem: Problem, question: str) -> str:
    """Writes the answer in the form that the question asks for."""
    asked, value = questions.read(question), problem.original.answer
    if asked.percent and (percent := Numeral(value, "percent")).digits:
        return str(percent)
    if asked.tenths and value < 1:
        word = "折" if "折" in asked.ask else "成"
        return f"{Numeral(10 * value, 'decimal')}{word}"
    return str(value) if asked.fraction else problem.written(value)
