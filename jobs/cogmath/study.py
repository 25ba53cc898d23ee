"""`jostle run cogmath`: each problem and its nine inquiries, from templates or from agents."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from jostle.jobs import prompting
from jostle.jobs.cogmath import bank, writing
from jostle.jobs.cogmath.dimensions import KINDS, Inquiry
from jostle.jobs.custom import problems
from jostle.jobs.grading.grader import GRADER
from jostle.jobs.perturb.selection import is_templates, select
from jostle.jobs.perturb.study import describe
from jostle.jobs.perturb.variants import Problem
from jostle.jobs.reading.rows import read_rows
from jostle.jobs.study import Options, Study, choices, shuffled
from jostle.jobs.work import Work
from jostle.store.errors import InputError
from jostle.store.records import Item, Setting, digest

GENERATOR = 1
"""Part of a setting's name. It goes up whenever the same templates and seed would give other inquiries."""
_STYLES = {"plain": "plain-v1", "cot": prompting.DEFAULT, "example": "example-v1"}
_TABLES = ("cogmath", "cogmath_stages", "cogmath_dimensions", "cogmath_conditions")


def _work(options: Options) -> Work:
    conditions = choices("--condition", options.condition or "plain", _STYLES)
    if options.prompt and options.condition:
        raise InputError("Give --prompt or --condition, not both.")
    has_file = bool(options.data and not is_templates(options.data))
    if has_file != bool(options.agent_model):
        raise InputError(
            "A file of problems (--data) and a model to write their inquiries (--agent-model) go together."
        )
    setting, items, notices = _from_agents(options) if has_file else _from_templates(options)
    parts = [options.part(items, _STYLES[name]) for name in conditions]
    for item in items:
        if len(item.question) > 20 and any(item.question in part.condition.prompt for part in parts):
            raise InputError(f"Problem {item.problem} is the prompt's own example, and cannot be tested with it.")
    return Work(setting, parts, GRADER, _TABLES, notices)


def _items(original: Item, inquiries: Iterable[Inquiry]) -> Iterator[Item]:
    for inquiry in inquiries:
        dimension = KINDS.index(inquiry.kind) + 1 if inquiry.kind in KINDS else None
        meta = {**original.meta, **inquiry.meta, "dimension": dimension, "check": inquiry.expected.check}
        kind, expected = inquiry.kind, (inquiry.expected,)
        yield replace(original, variant=kind, kind=kind, question=inquiry.question, expected=expected, meta=meta)


def _from_templates(options: Options) -> tuple[Setting, list[Item], list[str]]:
    chosen, language = select(options), options.language or "zh"

    notices = []

    def make(problem: Problem, position: int) -> list[Item]:
        blank = Item(problem.name, "", "", position, "", (), describe(problem), language)
        try:
            return list(_items(blank, bank.inquiries(problem, options.seed, language)))
        except bank.Irreversible:
            notices.append(f"{problem.name} is left out: none of its givens can be recovered from the answer alone.")
            return []

    if not (items := chosen.items(options, make)):
        raise InputError("\n".join(notices))
    version = chosen.version(GENERATOR)
    name = f"{'templates' if chosen.own else 'bank'}-{version} seed={options.seed}"
    details = {"templates": version, "count": len(chosen.templates)}
    return Setting("cogmath", name, options.seed, details), items, notices


def _from_agents(options: Options) -> tuple[Setting, list[Item], list[str]]:
    author = options.agent_model
    assert options.data and author
    if options.level:
        raise InputError("--level chooses among templates, and does not apply to a file of problems.")
    found = [item for item in problems.items(read_rows(options.data)) if item.kind == problems.ORIGINAL]
    if unfit := [item.problem for item in found if not item.expected or item.expected[0].check != "equals"]:
        raise InputError(f"{options.data}: problem {unfit[0]} has no answer, and CogMath needs one.")
    language = options.language or problems.language(found)
    content = [(item.problem, item.question, item.expected) for item in found]
    version = digest(writing.VERSION, author.identity, language, content)[:8]
    by_name = {item.problem: item for item in found}
    originals = {
        f"{version}/{name}": replace(by_name[name], position=position, language=language)
        for position, name in enumerate(shuffled(by_name, options))
    }
    tasks = {subject: partial(writing.inquire, original) for subject, original in originals.items()}
    written = author.write("inquiries", tasks, writing.CALLS)

    items: list[Item] = []
    for subject, original in originals.items():
        itself = Inquiry(problems.ORIGINAL, original.question, original.expected[0].answer)
        if inquiries := written.get(subject, {}).get("inquiries"):
            made = [
                Inquiry(**fields | {"meta": fields["meta"] | {"generated_by": author.name}}) for fields in inquiries
            ]
            items += _items(original, [itself, *made])
        elif subject not in written and author.is_plan:  # the original stands in for each, for its length
            items += _items(
                original, [itself, *(replace(itself, kind=k, question=f"{itself.question} {k}") for k in KINDS)]
            )
    if not items:
        raise InputError(f"{author.name} completed the nine inquiries for none of the {len(originals)} problems.")
    left_out = sum("left_out" in written.get(subject, {}) for subject in originals)
    notices = [f"{left_out} problems are left out, since the agents' rounds ran out."] if left_out else []
    details = {"inquiries": version, "count": len(found), "agent": author.name, "agent_identity": author.identity}
    return Setting("cogmath", f"agents-{version} seed={options.seed}", options.seed, details), items, notices


STUDY = Study("cogmath", _work, ("data", "language", "level", "prompt", "temperature", "condition", "agent_model"))
