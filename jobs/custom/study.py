"""`jostle run custom`: the problems of a user's file, as they are."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from jostle.jobs import prompting
from jostle.jobs.custom import problems
from jostle.jobs.grading.grader import GRADER
from jostle.jobs.reading.rows import read_rows
from jostle.jobs.study import ASKING, Options, Study, shuffled
from jostle.jobs.work import Work
from jostle.store.errors import InputError
from jostle.store.records import Item, Setting, digest


def _work(options: Options) -> Work:
    if not options.data:
        raise InputError("The study custom needs your file: --data FILE.")
    source = {"file": options.data.name.encode(errors="replace").decode()}
    return arrange("custom", problems.items(read_rows(options.data)), options, source)


def arrange(study: str, found: Sequence[Item], options: Options, source: Mapping[str, object]) -> Work:
    """The setting is named by the items' content, so another name or format of their file resumes the same run."""
    language = options.language or problems.language(found)
    by_problem: defaultdict[str, list[Item]] = defaultdict(list)
    for item in found:
        by_problem[item.problem].append(item)
    items = [
        replace(item, position=position, language=language)
        for position, problem in enumerate(shuffled(by_problem, options))
        for item in by_problem[problem]
    ]
    version = digest([(item.problem, item.variant, item.kind, item.question, item.expected) for item in found])[:8]
    setting = Setting(study, f"data-{version} seed={options.seed}", options.seed, {**source, "count": len(by_problem)})
    if not items[0].expected:
        return Work(setting, [options.part(items, prompting.BARE)], GRADER, tables=())
    return Work(setting, [options.part(items)], GRADER, ["paired" if len(found) > len(by_problem) else "accuracy"])


STUDY = Study("custom", _work, (*ASKING, "data", "language"))
