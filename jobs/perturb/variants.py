"""One template's variants. Each differs from the original in one factor, and is verified before it exists."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from random import Random

from jostle.jobs.perturb import consistency, draws
from jostle.jobs.perturb.expression import Values, evaluate
from jostle.jobs.perturb.figures import Figure
from jostle.jobs.perturb.instance import Instance, work
from jostle.jobs.perturb.proof import NoSingleSolution, System
from jostle.jobs.perturb.template import ANSWER, EXTRA, PLACEHOLDER, Distractor, Template

MAX_UNSOLVED = 500


@dataclass(frozen=True)
class Variant:
    name: str
    question: str
    answer: str
    instance: Instance
    meta: dict[str, object] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return self.name.partition("-")[0]


class Problem:
    """A template that holds at its original numbers. Every method raises ValueError with its reason."""

    def __init__(self, name: str, template: Template) -> None:
        consistency.check(template)
        self.name = name
        self.template = template
        self._system = System(template, template.relations)
        self.original = work(template, template.original)
        self.solution = self._system.solution(template.original)
        self._compare(self.original, self.solution)
        if template.source and template.source.answer.value != self.original.answer:
            raise ValueError(f"the answer is {self.original.answer}, but its source has {template.source.answer}")

    def _compare(self, instance: Instance, solution: Values) -> None:
        for name, value in instance.values.items():
            if solution.get(name, value) != value:
                where = ", ".join(f"{given}={figure}" for given, figure in self._figures(instance.values).items())
                raise ValueError(
                    f"the formula gives {name} = {value}, but the relations give {solution[name]} (at {where})"
                )

    def _fresh(self, seed: int, *, long: bool) -> Iterator[Instance]:
        """Numbers with no single solution are passed over. A formula that is wrong for any numbers is an error."""
        rng = Random(f"{seed}/{self.name}/{long}")
        refused = 0
        for instance in draws.draw(self.template, self.original, rng, long=long):
            try:
                solution = self._system.solution({name: instance.values[name] for name in self.template.original})
            except NoSingleSolution as error:
                if (refused := refused + 1) == MAX_UNSOLVED:
                    raise ValueError(f"in {MAX_UNSOLVED} draws in a row, {error}") from error
                continue
            self._compare(instance, solution)
            refused = 0
            yield instance

    def variants(self, seed: int, count: int = 2, language: str = "zh") -> Iterator[Variant]:
        """`count` is the number of `numbers` variants. A template has only those that its fields allow."""
        template, text = self.template, self.template.texts[language]
        story = [*text.story, text.question]

        def variant(name: str, sentences: Sequence[str], instance: Instance, extra: Figure | None = None) -> Variant:
            figures = self._figures(instance.values)
            question = self.tell(sentences, instance.values, language, extra)
            givens = {name: str(figures[name]) for name in template.givens}
            generated = template.generated_by and name.startswith(("distractor", "rewrite"))
            mark: dict[str, object] = {"generated_by": template.generated_by} if generated else {}
            return Variant(name, question, self.written(instance.answer), instance, {"givens": givens} | mark)

        yield variant("original", story, self.original)
        if any(given.varies for given in template.givens.values()):
            for index, instance in zip(range(1, count + 1), self._fresh(seed, long=False), strict=False):
                yield variant(f"numbers-{index}", story, instance)
        if any(given.long for given in template.givens.values()):
            yield variant("digits", story, next(self._fresh(seed, long=True)))
        for index, (sentence, distractor) in enumerate(zip(text.distractors, template.distractors, strict=True), 1):
            sentences = [*story[: distractor.after], sentence, *story[distractor.after :]]
            distracted = variant(f"distractor-{index}", sentences, self.original, distractor.value)
            distracted.meta.update(self._describe(distractor))
            yield distracted
        for index, retelling in enumerate(text.retellings, 1):
            yield variant(f"rewrite-{index}", [retelling], self.original)

    def tell(self, sentences: Sequence[str], values: Values, language: str, extra: Figure | None = None) -> str:
        figures = self._figures(values) | ({EXTRA: extra} if extra else {})
        return PLACEHOLDER.sub(lambda match: str(figures[match[1]]), ("" if language == "zh" else " ").join(sentences))

    def _describe(self, distractor: Distractor) -> dict[str, object]:
        traps = []
        for trap in distractor.traps:
            try:
                traps.append(evaluate(trap.tree, {**self.original.values, EXTRA: distractor.value.value}))
            except ArithmeticError as error:
                raise ValueError(f"the trap `{trap.text}` cannot be computed: {error}") from error
            if traps[-1] == self.original.answer:
                raise ValueError(f"the trap `{trap.text}` gives the right answer")
        if distractor.value.value == self.original.answer:
            raise ValueError("a distractor's number is the answer")
        used = {quantity.unit.word for quantity in self.template.quantities.values()}
        return {
            "position": {0: "start", len(self.template.zh.story): "end"}.get(distractor.after, "middle"),
            "same_unit": distractor.unit.word in used if not self.template.generated_by else None,
            "traps": [self.written(trap) for trap in traps],
        }

    def check_inquiries(self) -> None:
        """Verifies the parts that no variant of this study shows: the missing given, the step and the redefinition."""
        template = self.template
        if template.missing and not self._system.needs(template.missing):
            raise ValueError(f"the answer does not depend on the missing given, `{template.missing}`")
        if template.step and self.solution[template.step] == self.original.answer:
            raise ValueError(f"the step `{template.step}` has the answer's value, so reciting that would pass")
        if change := template.redefinition:
            relations = [change.relation if r.tree == change.replaces.tree else r for r in template.relations]
            try:
                answer = System(template, relations).solution(template.original)[ANSWER]
                stated = evaluate(change.answer.tree, self.original.values)
            except (ValueError, ArithmeticError) as error:
                raise ValueError(f"after the redefinition, {error}") from error
            if answer != stated:
                raise ValueError(f"redefinition.answer is {stated}, but the relations give {answer}")
            if answer == self.original.answer:
                raise ValueError("the redefinition leaves the answer as it was")

    def _figures(self, values: Values) -> dict[str, Figure]:
        known = {**self.template.givens, **self.template.constants}
        return {name: Figure(values[name], spec.value.form) for name, spec in known.items()}

    @cached_property
    def _in_fractions(self) -> bool:
        return any(given.value.form == "fraction" for given in self.template.givens.values())

    def written(self, value: Fraction) -> str:
        return str(Figure(value, "fraction" if self._in_fractions else "decimal"))
