"""The story with one more sentence, whose number does not matter."""

from collections.abc import Iterator

from jostle.jobs.templates import irrelevant
from jostle.jobs.templates.instance import Instance
from jostle.jobs.templates.kinds.variant import Source, Variant
from jostle.jobs.templates.template import Distractor, Template


def variants(source: Source) -> Iterator[Variant]:
    return variants_at(source, source.problem.original)


def variants_at(source: Source, instance: Instance) -> Iterator[Variant]:
    template, problem = source.template, source.problem
    for number, (sentence, distractor) in enumerate(zip(source.text.distractors, template.distractors, strict=True), 1):
        if instance is problem.original:
            extra = distractor.value
            irrelevant.check(distractor, instance, extra.value)
        else:
            extra = irrelevant.number_beside(template, distractor, problem.original, instance)
        sentences = source.sentences
        sentences.insert(distractor.after, sentence)
        traps = irrelevant.trap_answers(distractor, instance.values, extra.value)
        yield source.variant(
            f"distractor-{number}",
            sentences,
            instance,
            extra,
            **source.credit,
            position=_position(template, distractor),
            same_unit=_has_a_unit_of_the_problem(template, distractor),
            traps=[problem.written(answer) for answer in traps],
        )


def _position(template: Template, distractor: Distractor) -> str:
    if distractor.after == len(template.zh.story):
        return "end"
    return "middle" if distractor.after else "start"


def _has_a_unit_of_the_problem(template: Template, distractor: Distractor) -> bool | None:
    if template.generated_by:
        return None  # a generated template declares no units
    return distractor.unit.word in {quantity.unit.word for quantity in template.quantities.values()}
