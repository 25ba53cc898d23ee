"""The main study and its appendices: each template's variants, in the seeded order."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from jostle.jobs import prompting
from jostle.jobs.grading.grader import GRADER
from jostle.jobs.reading import golds
from jostle.jobs.reading.rows import read_rows
from jostle.jobs.studies.perturb import forecast
from jostle.jobs.studies.perturb.options import (
    USUAL_DRAWS,
    BilingualOptions,
    ItemOptions,
    PerturbOptions,
    SamplingOptions,
)
from jostle.jobs.study import Work
from jostle.jobs.templates import kinds
from jostle.jobs.templates.problem import Problem
from jostle.jobs.templates.selection import select
from jostle.jobs.templates.template import Template
from jostle.store.errors import InputError
from jostle.store.records import Expected, Item, Setting


def build(options: PerturbOptions | SamplingOptions | BilingualOptions) -> Work:
    match options:
        case PerturbOptions():
            return _main(options)
        case SamplingOptions():
            return _sampling(options)
        case BilingualOptions():
            return _bilingual(options)


def _main(options: PerturbOptions) -> Work:
    setting, items = _items(options, options.language or "zh")
    part = prompting.part(items, file=options.prompt, temperature=options.temperature, samples=options.samples)
    return Work(setting, [part], GRADER, ("paired", "hypotheses", "gates"), forecast=partial(forecast.describe, items))


def _sampling(options: SamplingOptions) -> Work:
    if not options.temperature:
        raise InputError("The study sampling compares sampling with greedy decoding, so --temperature must be above 0.")
    setting, items = _items(options, "zh")
    greedy = prompting.part(items, file=options.prompt)
    sampled = prompting.part(items, file=options.prompt, temperature=options.temperature, samples=options.samples)
    return Work(setting, [greedy, sampled], GRADER, ("sampling", "gates"))


def _bilingual(options: BilingualOptions) -> Work:
    setting, chinese = _items(options, "zh", also_in=["en"])
    _, english = _items(options, "en")
    return Work(setting, [prompting.part(chinese), prompting.part(english)], GRADER, ("bilingual", "gates"))


def _items(options: ItemOptions, language: str, also_in: Sequence[str] = ()) -> tuple[Setting, list[Item]]:
    """`options.data` is templates in place of the bank, or a Math23K file that adds each record's own text."""
    chosen = select(options.data, options.level)
    source, verbatim = chosen.source, {}
    if options.data and chosen.is_bank:
        source, verbatim = "bank+verbatim", _verbatim_texts(options.data, chosen.templates)

    version = chosen.version(verbatim)
    name = f"{source}-{version} seed={options.seed}"
    if options.draws != USUAL_DRAWS:
        name += f" draws={options.draws}"
    details = {"templates": version, "count": len(chosen.templates), "draws": options.draws}

    def problem_items(problem: Problem, position: int) -> Iterator[Item]:
        for variant in kinds.variants(problem, options.seed, options.draws, language):
            expected, meta = (Expected(variant.answer),), problem.meta | variant.meta
            yield Item(problem.name, variant.name, variant.kind, position, variant.question, expected, meta, language)
        if problem.name in verbatim and language == "zh":
            expected, meta = (Expected(problem.written(problem.original.answer)),), problem.meta | {"written_by": None}
            yield Item(problem.name, "verbatim", "verbatim", position, verbatim[problem.name], expected, meta)

    items = chosen.items(problem_items, options, languages={language, *also_in})
    return Setting("perturb", name, options.seed, details), items


def _verbatim_texts(path: Path, templates: Mapping[str, Template]) -> dict[str, str]:
    """Finds the record that each template came from. Other data sets use the same ids, so the answer must agree too."""
    names: dict[tuple[str, object], str] = {
        (template.source.id, template.source.answer.value): name
        for name, template in templates.items()
        if template.source
    }
    texts = {}
    for row in read_rows(path):
        record, question = (row["id"], golds.value(golds.exact(row["answer"]))), row["question"]
        if record in names:
            texts[names[record]] = question
    if not texts:
        raise InputError(
            f"{path} has none of the Math23K records that the bank's templates come from. "
            "To ask its own problems, use `jostle templatize` or `jostle run custom`."
        )
    return texts
