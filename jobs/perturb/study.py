"""The study's items: each template's variants, in the seeded order."""

from collections.abc import Iterator, Sequence

from jostle.jobs.files import read_text
from jostle.jobs.grading.grader import GRADER
from jostle.jobs.perturb.folder import BANK, blaming, read_template, template_files
from jostle.jobs.perturb.variants import Problem
from jostle.jobs.study import Options, Study, shuffled
from jostle.store.records import Expected, Item, Setting, digest

GENERATOR = 1
"""Part of a setting's name. It goes up whenever the same templates and seed would give other items."""


def build(options: Options) -> tuple[Setting, Sequence[Item]]:
    files = {file.stem: file for file in template_files(options.data or BANK)}
    # Every file is read, so that a pilot finds a malformed one.
    templates = {name: read_template(file) for name, file in files.items()}
    version = digest(GENERATOR, {name: read_text(file) for name, file in files.items()})[:8]
    name = f"{'templates' if options.data else 'bank'}-{version} seed={options.seed}"
    if options.draws != Options.draws:
        name += f" draws={options.draws}"

    items: list[Item] = []
    for position, problem in enumerate(shuffled(files, options)):
        with blaming(files[problem]):
            items += _items(Problem(problem, templates[problem]), position, options)
    return Setting("perturb", name, options.seed, {"templates": version, "draws": options.draws}), items


def _items(problem: Problem, position: int, options: Options) -> Iterator[Item]:
    template = problem.template
    meta = {
        "source_id": template.source.id if template.source else None,
        "topic": template.topic,
        "level": template.level,
        "steps": len(problem.original.trace),
        "written_by": template.written_by,
    }
    for variant in problem.variants(options.seed, options.draws, options.language):
        expected = (Expected(variant.answer),)
        yield Item(
            problem.name,
            variant.name,
            variant.kind,
            position,
            variant.question,
            expected,
            meta | variant.meta,
            options.language,
        )


STUDY = Study("perturb", build, GRADER)
