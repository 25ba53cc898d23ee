"""A study that a user's program supplies."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import orjson

from jostle.engine.scheduler import Grader
from jostle.jobs import studies
from jostle.jobs.custom import problems
from jostle.jobs.custom.study import arrange
from jostle.jobs.grading.regrading import OWN
from jostle.jobs.reading.rows import Row
from jostle.jobs.study import ASKING, Options, Study
from jostle.jobs.work import Work
from jostle.store.errors import InputError
from jostle.store.records import Completion, Expected, Grade, Item, Outcome, canonical, digest

Record = tuple[Mapping[str, object], Mapping[str, object]]
"""The columns that a file of problems would have, and the others."""


def study(name: str, records: Callable[[int], Iterable[Record]], check: Callable[[Item, str], object] | None) -> Study:
    if not re.fullmatch(r"\w[\w.-]{0,39}", name) or name in studies.RESERVED:
        raise InputError(
            f"A study's name has up to 40 letters or digits, and is none of: {', '.join(studies.RESERVED)}."
        )

    def work(options: Options) -> Work:
        rows = [Row(Path(f"The study {name}"), n, *record) for n, record in enumerate(records(options.seed), 1)]
        if not rows:
            raise InputError(f"The study {name} has no question.")
        found = problems.items([replace(row, cells={**row.cells, "answer": None}) for row in rows] if check else rows)
        found = [replace(item, meta=_plain(name, row.others)) for item, row in zip(found, rows, strict=True)]
        if not check:
            return arrange(name, found, options, {})
        # A user's check gets each answer as it was given, and not as a number would be written.
        given = [replace(i, expected=(Expected(row.verbatim("answer")),)) for i, row in zip(found, rows, strict=True)]
        # What a check reads in `meta` is part of the setting, since stored items keep theirs.
        work = arrange(name, given, options, {})
        setting = replace(work.setting, name=f"{work.setting.name} meta={digest([item.meta for item in found])[:8]}")
        return replace(work, setting=setting, grader=_grader(check))

    return Study(name, work, (*ASKING, "language"))


def _plain(name: str, meta: Mapping[str, object]) -> dict[str, object]:
    """As it will come back from the database."""
    try:
        return dict(orjson.loads(canonical(dict(meta))))
    except TypeError as error:
        raise InputError(f"The study {name}: `meta` must be fit for JSON ({error}).") from error


def _grader(check: Callable[[Item, str], object]) -> Grader:
    def grade(item: Item, completion: Completion) -> list[Grade]:
        verdict = check(item, completion.text)
        nothing: Outcome = "truncated" if completion.cut_off else "unparsed"
        outcome: Outcome = nothing if verdict is None else "correct" if verdict else "wrong"
        return [Grade(expected.part, expected.answer, None, outcome) for expected in item.expected]

    return Grader(OWN, grade)
