"""The study's items: each template's variants, in the seeded order."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from jostle.jobs.grading.grader import GRADER
from jostle.jobs.perturb.selection import select
from jostle.jobs.perturb.template import Template
from jostle.jobs.perturb.variants import Problem
from jostle.jobs.reading import golds
from jostle.jobs.reading.rows import read_rows
from jostle.jobs.study import ASKING, Options, Study
from jostle.jobs.work import Work
from jostle.store.errors import InputError
from jostle.store.records import Expected, Item, Setting


def build(options: Options, needs: Sequence[str] = ()) -> tuple[Setting, Sequence[Item]]:
    """`options.data` is templates in place of the bank, or a Math23K file that adds each record's own text."""
    chosen = select(options)
    verbatim = _verbatim(options.data, chosen.templates) if options.data and not chosen.own else {}
    version = chosen.version(verbatim)
    name = f"{'templates' if chosen.own else 'bank+verbatim' if verbatim else 'bank'}-{version} seed={options.seed}"
    if options.draws != Options.draws:
        name += f" draws={options.draws}"
    items = chosen.items(options, lambda problem, at: _items(problem, at, options, verbatim.get(problem.name)), needs)
    details = {"templates": version, "count": len(chosen.templates), "draws": options.draws}
    return Setting("perturb", name, options.seed, details), items


def _verbatim(path: Path, templates: Mapping[str, Template]) -> dict[str, str]:
    """Other data sets use the same ids, so a record must also have its template's answer."""
    wanted: dict[tuple[str, object], str] = {
        (t.source.id, t.source.answer.value): name for name, t in templates.items() if t.source
    }
    rows = ((row["id"], golds.value(golds.exact(row["answer"])), row["question"]) for row in read_rows(path))
    if texts := {wanted[id_, answer]: text for id_, answer, text in rows if (id_, answer) in wanted}:
        return texts
    raise InputError(
        f"{path} has none of the Math23K records that the bank's templates come from. "
        "To ask its own problems, use `jostle templatize` or `jostle run custom`."
    )


def describe(problem: Problem) -> dict[str, object]:
    template = problem.template
    return {
        "source_id": template.source.id if template.source else None,
        "topic": template.topic,
        "level": template.level,
        "steps": len(problem.original.trace),
        "written_by": template.written_by,
    }


def _items(problem: Problem, position: int, options: Options, verbatim: str | None) -> Iterator[Item]:
    meta, language = describe(problem), options.language or "zh"
    variants = list(problem.variants(options.seed, options.draws, language))
    for v in variants:
        yield Item(problem.name, v.name, v.kind, position, v.question, (Expected(v.answer),), meta | v.meta, language)
    if verbatim and language == "zh":
        expected = (Expected(variants[0].answer),)
        yield Item(problem.name, "verbatim", "verbatim", position, verbatim, expected, meta | {"written_by": None})


def _work(options: Options) -> Work:
    setting, items = build(options)
    return Work(setting, [options.part(items)], GRADER, ("paired", "hypotheses", "gates"))


STUDY = Study("perturb", _work, (*ASKING, "data", "draws", "level", "language"))
