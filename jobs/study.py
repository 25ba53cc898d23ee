"""What every study offers, and the order in which its problems are asked."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from jostle.engine.scheduler import Grader
from jostle.store.records import Item, Setting, digest


@dataclass(frozen=True)
class Options:
    data: Path | None = None
    seed: int = 0
    limit: int | None = None
    """Counts problems."""
    draws: int = 2
    level: str | None = None
    language: str = "zh"


@dataclass(frozen=True)
class Study:
    name: str
    build: Callable[[Options], tuple[Setting, Sequence[Item]]]
    grader: Grader


def shuffled(problems: Iterable[str], options: Options) -> list[str]:
    """The first `limit` of one seeded order. Adding a problem does not reorder the others."""
    return sorted(problems, key=lambda problem: digest(options.seed, problem))[: options.limit]
