"""The names that `import jostle` gives. Every process of jostle imports this, so the rest is imported on use."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from jostle.store.errors import InputError

if TYPE_CHECKING:
    from decimal import Decimal

    from jostle.jobs import study as built
    from jostle.store.records import Item

File = str | os.PathLike[str]


@dataclass(frozen=True)
class Question:
    """One variant of a problem. Each other variant is compared with the one named `original`."""

    problem: str
    variant: str
    question: str
    answer: str
    kind: str | None = None
    """Variants of one kind are averaged. By default it is the variant's name."""
    meta: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Study:
    """A study of your own."""

    name: str
    questions: Callable[[int], Iterable[Question]]
    """Gets the seed. The same seed must give the same questions, or the run cannot be resumed."""
    check: Callable[[Question, str], bool | None] | None = None
    """In place of jostle's grader: whether a reply is right, or None if it gives no answer."""


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["correct", "wrong", "unparsed", "truncated"]
    extracted: str | None


class _Flags(TypedDict, total=False):
    data: File
    seed: int
    limit: int | None
    language: Literal["zh", "en"]
    prompt: File
    temperature: float
    samples: int
    draws: int
    level: str
    condition: str
    n: str
    p: str
    graphs: int
    k: int
    pairs: Literal["uniform", "depth"]
    ablation: str


def run(
    study: str | Study = "perturb",
    *,
    model: File | Sequence[File],
    db: File | None = None,
    config: File | None = None,
    budget: "float | Decimal | None" = None,
    served: Literal["old", "new"] | None = None,
    stop_loops: bool = False,
    ray: str | None = None,
    **options: Unpack[_Flags],
) -> list[dict[str, Any]]:
    """Runs or resumes a study, and returns its rows of the view `paired`. Each argument is as the flag of its name.

    It blocks, and may be called while an event loop is running. Raises InputError for bad input, and Stopped if work
    is left. KeyboardInterrupt first takes in the replies that are paid for.
    """
    from jostle.store.query import literal
    from jostle.tools import embedded, lock
    from jostle.tools.order import Order

    models = [os.fspath(name) for name in ([model] if isinstance(model, str | os.PathLike) else model)]
    if not models:
        raise InputError("Name at least one model.")
    if served not in (None, "old", "new"):
        raise InputError("`served` takes old or new.")
    command = f"{lock.PYTHON}{study if isinstance(study, str) else study.name!r}, model={models}, **{options})"
    where = config or os.environ.get("JOSTLE_CONFIG")
    order = Order(
        _study(study),
        models,
        _options(options),
        _database(db),
        command,
        Path(where) if where else None,
        embedded.money(budget),
        served,
        stop_loops=stop_loops,
        ray=ray,
    )
    setting = embedded.run(order)
    return query(f"FROM raw_paired([{literal(setting.study)}], true) WHERE setting = {literal(setting.name)}", db=db)


def items(study: str | Study = "perturb", **options: Unpack[_Flags]) -> list[Question]:
    """A study's questions and answers, in the order in which they are asked."""
    from jostle.tools.order import build

    return [_question(item) for item in build(_study(study), _options(options)).items]


def grade(question: str, answer: str, reply: str, *, cut_off: bool = False) -> Verdict:
    """Grades a model's reply against the expected answer. `cut_off` says that the reply ran into its cap."""
    from jostle.jobs.grading.grader import judge
    from jostle.jobs.reading import golds
    from jostle.jobs.reading.rows import Row

    expected = golds.expected(Row(Path("grade.json"), 0, {"answer": answer}, {}), strict=False)
    return Verdict(*judge(question, expected, reply, cut_off=cut_off))


def query(sql: str, *, db: File | None = None) -> list[dict[str, Any]]:
    """The rows of one SELECT on the views, during a run or after it. Values are JSON's, so a time is ISO text."""
    from jostle.tools import reader

    return reader.query(_database(db), sql)[0].dicts()


def _database(db: File | None) -> Path:
    return Path(db or os.environ.get("JOSTLE_DB") or "jostle.duckdb")


def _options(given: Mapping[str, Any]) -> "built.Options":
    from jostle.jobs.study import Options

    if strange := given.keys() - _Flags.__annotations__.keys():
        raise TypeError(f"There is no option {min(strange)!r}. The options are: {', '.join(_Flags.__annotations__)}.")
    readers: dict[str, Callable[[Any], Any]] = {"data": Path, "prompt": Path}
    readers |= dict.fromkeys(("level", "condition", "n", "p", "ablation"), str)
    values = {name: readers[name](v) if name in readers else v for name, v in given.items() if v is not None}
    return Options(**values)


def _question(item: "Item") -> Question:
    return Question(item.problem, item.variant, item.question, item.answer, item.kind, item.meta)


def _study(study: str | Study) -> "str | built.Study":
    if isinstance(study, str):
        return study
    from jostle.jobs.custom import supplied

    check, make = study.check, study.questions

    def records(seed: int) -> Iterable[supplied.Record]:
        for question in make(seed):
            if not isinstance(question, Question):
                raise InputError(f"The study {study.name} must give jostle.Question objects, not {question!r:.60}.")
            yield {name: value for name, value in vars(question).items() if name != "meta"}, question.meta

    return supplied.study(study.name, records, (lambda item, reply: check(_question(item), reply)) if check else None)
