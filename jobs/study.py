"""What every study offers, and the order in which its problems are asked."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from jostle.jobs import prompting
from jostle.jobs.agents import Author
from jostle.jobs.work import Work
from jostle.store.errors import InputError
from jostle.store.records import Item, Part, digest

_RANGES = {
    "seed": (0, 2**63 - 1),
    "limit": (1, math.inf),
    "temperature": (0, 2),
    "samples": (1, 1000),
    "draws": (1, 100),
    "graphs": (1, 10_000),
    "k": (1, 100),
}


@dataclass(frozen=True)
class Options:
    """Each is named after its flag."""

    data: Path | None = None
    seed: int = 0
    limit: int | None = None
    """Counts problems."""
    language: str | None = None
    prompt: Path | None = None
    temperature: float = 0.0
    samples: int = 1
    draws: int = 2
    level: str | None = None
    condition: str | None = None
    agent_model: Author | None = None
    n: str | None = None
    p: str | None = None
    graphs: int = 10
    k: int = 10
    pairs: str = "uniform"
    ablation: str | None = None

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            value, is_whole = getattr(self, name), name != "temperature"
            is_number = isinstance(value, int if is_whole else (int, float)) and not isinstance(value, bool)
            if not (is_number and low <= value <= high) and (name, value) != ("limit", None):
                raise InputError(f"--{name} must be a {'whole ' * is_whole}number from {low} to {high}.")
        for name, known in {"language": (None, "zh", "en"), "pairs": ("uniform", "depth")}.items():
            if getattr(self, name) not in known:
                raise InputError(f"--{name} takes {' or '.join(filter(None, known))}.")

    def part(self, items: Sequence[Item], style: str = prompting.DEFAULT) -> Part:
        """The items, which are of one language, asked as the user chose."""
        temperature = abs(float(self.temperature))  # -0 is 0
        return Part(prompting.condition(items[0].language, temperature, self.prompt, style), items, self.samples)


ASKING = ("prompt", "temperature", "samples")


@dataclass(frozen=True)
class Study:
    name: str
    build: Callable[[Options], Work]
    takes: Sequence[str]
    """The options that it uses, beside the seed and the limit."""

    def work(self, options: Options) -> Work:
        for field in fields(options):
            if field.name not in (*self.takes, "seed", "limit") and getattr(options, field.name) != field.default:
                raise InputError(f"--{field.name.replace('_', '-')} does not apply to the study {self.name}.")
        return self.build(options)


def shuffled(problems: Iterable[str], options: Options) -> list[str]:
    """The first `limit` of one seeded order. Adding a problem does not reorder the others."""
    return sorted(problems, key=lambda problem: digest(options.seed, problem))[: options.limit]


def choices(flag: str, text: str, known: Collection[str]) -> list[str]:
    """Names with commas between, or `all`. They come back in the order of `known`."""
    wanted = {word.strip() for word in text.split(",")}
    if strange := wanted - {*known, "all"}:
        raise InputError(f"{flag} takes all, or some of {', '.join(known)}; not {min(strange)!r}.")
    return [name for name in known if wanted & {name, "all"}]
