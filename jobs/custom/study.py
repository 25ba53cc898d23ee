"""`jostle run custom`: the problems of a user's file, as they are."""

from collections import defaultdict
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
    """The setting is named by the file's content, so another name or format of it resumes the same run."""
    if not options.data:
        raise InputError("The study custom needs your file: --data FILE.")
    found = problems.items(read_rows(options.data))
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
    details = {"file": options.data.name.encode(errors="replace").decode(), "count": len(by_problem)}
    setting = Setting("custom", f"data-{version} seed={options.seed}", options.seed, details)
    if not items[0].expected:
        return Work(setting, [options.part(items, prompting.BARE)], GRADER, tables=())
    return Work(setting, [options.part(items)], GRADER, ["paired" if len(found) > len(by_problem) else "accuracy"])


STUDY = Study("custom", _work, (*ASKING, "data", "language"))
