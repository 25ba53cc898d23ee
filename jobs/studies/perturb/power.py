"""What a sample of this size can show, by simulating the study.

Each problem has a chance of being solved, drawn from a beta distribution, which its variants share. A change that
costs accuracy turns a share of the right answers wrong. Intervals are normal ones, which the bootstrap's approach.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from jostle.jobs.studies.perturb.terms import KINDS, Hypotheses

_Array: TypeAlias = NDArray[np.float64]
_STUDIES = 800
_PROBLEMS_DRAWN = 300
"""A larger sample is simulated as one of this size, with its noise scaled down."""


@dataclass(frozen=True)
class Solver:
    accuracy: float = 0.7
    flips: float = 0.15
    """How often it gets one of two equally hard variants right and the other wrong."""


@cache
def _originals(solver: Solver, problems: int, seed: int) -> tuple[_Array, _Array]:
    """Each problem's chance of being solved, and whether its original was."""
    rng, accuracy = np.random.default_rng(seed), solver.accuracy
    flipping = min(0.99, solver.flips / (2 * accuracy * (1 - accuracy)))
    weight = flipping / (1 - flipping)
    ease = rng.beta(accuracy * weight, (1 - accuracy) * weight, (_STUDIES, problems))
    return ease, (rng.random(ease.shape) < ease).astype(np.float64)


@dataclass(frozen=True)
class Design:
    problems: int
    variants: Mapping[str, int]
    """Of each kind."""
    solver: Solver

    def detectable(self, kind: str) -> float | None:
        """The smallest drop that a test at 5% finds four times in five, if the model has so much to lose."""
        low, high = 0.0, self.solver.accuracy
        for _ in range(10):
            middle = (low + high) / 2
            found = np.mean(self._interval(self._drops({kind: middle})[kind])[0] > 0) >= 0.8
            low, high = (low, middle) if found else (middle, high)
        return high if high < self.solver.accuracy else None

    def clears(self, terms: Hypotheses) -> float:
        """The chance that a true drop of zero is shown to be within H1's bound for numbers."""
        return float(np.mean(self._interval(self._drops({"numbers": 0})["numbers"])[1] <= terms.numbers / 100))

    def h1(self, terms: Hypotheses, truth: Mapping[str, float]) -> tuple[float, float]:
        """The chances of `supported` and of `refuted`."""
        drops = self._drops(truth)
        return self._verdicts([terms.numbers / 100 - drops["numbers"], drops["distractor"] - terms.distractor / 100])

    def h2(self, terms: Hypotheses, local: Mapping[str, float], flagship: Mapping[str, float]) -> tuple[float, float]:
        ours, theirs = self._drops(local), Design(self.problems, self.variants, Solver(0.95, 0.04))._drops(flagship, 1)
        gap = np.mean([ours[kind] - terms.ratio * theirs[kind] for kind in KINDS], axis=0)
        return self._verdicts([gap, *(ours["rewrite"] - ours[kind] for kind in KINDS if kind != "rewrite")])

    def _drops(self, truth: Mapping[str, float], seed: int = 0) -> dict[str, _Array]:
        """For each kind, a drop for each problem of each simulated study."""
        rng, accuracy = np.random.default_rng([seed, 1]), self.solver.accuracy
        ease, base = _originals(self.solver, min(self.problems, _PROBLEMS_DRAWN), seed)
        kept = {kind: ease * max(0, 1 - drop / accuracy) for kind, drop in truth.items()}
        return {kind: base - rng.binomial(self.variants[kind], kept[kind]) / self.variants[kind] for kind in truth}

    def _interval(self, values: _Array, clauses: int = 1) -> tuple[_Array, _Array]:
        mean = values.mean(axis=1)
        centre = mean.mean()
        mean = centre + (mean - centre) * (values.shape[1] / self.problems) ** 0.5
        is_widened = self.problems < 50 or np.count_nonzero(values, axis=1) * self.problems < 20 * values.shape[1]
        variance = values.var(axis=1) + 2 / self.problems * is_widened
        margin = NormalDist().inv_cdf(1 - 0.025 / clauses) * np.sqrt(variance / self.problems)
        return mean - margin, mean + margin

    def _verdicts(self, margins: list[_Array]) -> tuple[float, float]:
        """A clause holds where its margin is positive."""
        supported = np.all([self._interval(values)[0] > 0 for values in margins], axis=0)
        refuted = np.any([self._interval(values, len(margins))[1] < 0 for values in margins], axis=0)
        return float(supported.mean()), float(refuted.mean())
