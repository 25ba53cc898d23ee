"""The kinds of variant, one in each file. A variant differs from the original in one factor, and is verified."""

from collections.abc import Iterator

from jostle.jobs.templates.kinds import crossed, digits, distractor, numbers, original, rewrite
from jostle.jobs.templates.kinds.variant import Source, Variant
from jostle.jobs.templates.problem import Problem

_KINDS = (original, numbers, digits, distractor, rewrite)


def variants(problem: Problem, seed: int, draws: int = 2, language: str = "zh") -> Iterator[Variant]:
    """A template gives only the variants that its fields allow. Raises ValueError where one cannot be verified."""
    source = Source(problem, seed, draws, language)
    for kind in _KINDS:
        yield from kind.variants(source)


def factorial_variants(problem: Problem, seed: int, language: str = "zh") -> list[Variant]:
    """Gives each wording with the record's numbers, one fresh set and one long set."""
    single = list(variants(problem, seed, 1, language))
    with_new_numbers = [variant for variant in single if variant.kind in ("numbers", "digits")]
    return [*single, *crossed.variants(Source(problem, seed, 1, language), with_new_numbers)]
