"""The study's items: each template's variants, in the seeded order."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from jostle.jobs.grading.grader import GRADER
from jostle.jobs.perturb.folder import BANK, blaming, read_template, template_files
from jostle.jobs.perturb.template import Template
from jostle.jobs.perturb.variants import Problem
from jostle.jobs.reading import golds
from jostle.jobs.reading.rows import read_rows
from jostle.jobs.reading.text import read_text
from jostle.jobs.study import ASKING, Options, Study, shuffled
from jostle.jobs.work import Work
from jostle.store.errors import InputError
from jostle.store.records import Expected, Item, Setting, digest

GENERATOR = 1
"""Part of a setting's name. It goes up whenever the same templates and seed would give other items."""
_LEVELS = {"primary": "1-6", "junior": "7-9", "all": "1-12"}


def build(options: Options, needs: Sequence[str] = ()) -> tuple[Setting, Sequence[Item]]:
    """`options.data` is templates in place of the bank, or a Math23K file that adds each record's own text.

    Only templates that also have the languages in `needs` are asked.
    """
    data = options.data
    own = data if data and (data.is_dir() or data.suffix.lower() == ".toml") else None
    files = {file.stem: file for file in template_files(own or BANK)}
    # Every file is read, so that a pilot finds a malformed one.
    templates = {name: read_template(file) for name, file in files.items()}
    if level := options.level or (None if own else "primary"):
        grades = _grades(level)
        templates = {name: template for name, template in templates.items() if template.level in grades}
        if not templates:
            raise InputError(f"No template has the level {level}.")
    verbatim = _verbatim(data, templates) if data and not own else {}

    version = digest(GENERATOR, {name: read_text(files[name]) for name in templates}, verbatim)[:8]
    name = f"{'templates' if own else 'bank+verbatim' if verbatim else 'bank'}-{version} seed={options.seed}"
    if options.draws != Options.draws:
        name += f" draws={options.draws}"
    # A problem has one position in its setting, whichever language asks it.
    order = enumerate(shuffled(templates, replace(options, limit=None)))
    language = options.language or "zh"
    chosen = [(at, problem) for at, problem in order if {language, *needs} <= templates[problem].texts.keys()]
    if not chosen:
        raise InputError("None of these templates has English text.")
    items: list[Item] = []
    for position, problem in chosen[: options.limit]:
        with blaming(files[problem]):
            items += _items(Problem(problem, templates[problem]), position, options, verbatim.get(problem))
    details = {"templates": version, "count": len(templates), "draws": options.draws}
    return Setting("perturb", name, options.seed, details), items


def _grades(level: str) -> Container[int | None]:
    if not (found := re.fullmatch(r"([0-9]{1,2})(?:-([0-9]{1,2}))?", _LEVELS.get(level, level))):
        raise InputError(f"--level takes {', '.join(_LEVELS)}, a grade such as 5, or grades such as 3-6.")
    return [*range(int(found[1]), int(found[2] or found[1]) + 1), *([None] if level == "all" else [])]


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


def _items(problem: Problem, position: int, options: Options, verbatim: str | None) -> Iterator[Item]:
    template = problem.template
    meta = {
        "source_id": template.source.id if template.source else None,
        "topic": template.topic,
        "level": template.level,
        "steps": len(problem.original.trace),
        "written_by": template.written_by,
    }
    language = options.language or "zh"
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
