"""Keeping new numbers as large as the record's, on average.

A record's numbers tend to lie low among those of their digit count, so plain draws would be larger, and so harder.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from jostle.jobs.templates.draws import Drawer
from jostle.jobs.templates.instance import Instance
from jostle.jobs.templates.template import Template

_CANDIDATES = 16
_TRIES = 1000
"""Each pair is chosen from so many new candidates, or from as many as so many tries give."""


class Growth(NamedTuple):
    """The logarithms of how many times larger an instance's numbers are than the original's."""

    answer: float
    givens: float


def growth(template: Template, original: Instance, new: Instance) -> Growth:
    def log_ratio(before: Fraction, after: Fraction) -> float:
        return math.log(abs(after / before)) if before and after else 0

    givens = fmean(log_ratio(original.values[name], new.values[name]) for name in template.givens)
    return Growth(log_ratio(original.answer, new.answer), givens)


def in_pairs(drawer: Drawer, template: Template, original: Instance) -> Iterator[Instance]:
    """Yields pairs of instances, of which one is as nearly as much larger than the original as the other is smaller."""
    pool: list[tuple[Instance, Growth]] = []
    while True:
        new = drawer.some(_CANDIDATES, _TRIES)
        if not pool and not new:
            new = [drawer.one()]
        pool += [(instance, growth(template, original, instance)) for instance in new]
        pairs = combinations(pool[-2 * _CANDIDATES :], 2)
        chosen = min(pairs, key=lambda pair: _imbalance(pair[0][1], pair[1][1]), default=(pool[0],))
        for candidate in chosen:
            pool.remove(candidate)
            yield candidate[0]


def _imbalance(one: Growth, other: Growth) -> float:
    """It is rounded, so that another machine's logarithms choose the same pair."""
    return round(abs(one.answer + other.answer) + abs(one.givens + other.givens), 6)
