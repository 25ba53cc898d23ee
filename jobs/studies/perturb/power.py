"""What a sample of this size can show, by simulating the study.

Each problem has a chance of being solved, drawn from a beta distribution, which its variants share. A change that
costs accuracy turns a share of the right answers wrong. Normal intervals stand in for the bootstrap's.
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
    """The simulated model."""

    accuracy: float = 0.7
    flips: float = 0.15
    """The chance that it gets one of two equally hard variants right and the other wrong."""


_FLAGSHIP = Solver(accuracy=0.95, flips=0.04)


@cache
def _originals(solver: Solver, problems: int, seed: int) -> tuple[_Array, _Array]:
    """Returns each problem's chance of being solved, and whether its original was, with a row for each study."""
    rng, accuracy = np.random.default_rng(seed), solver.accuracy
    # The flip rate is highest where all problems are equally hard. The share of that rate fixes the beta's spread.
    flip_share = min(0.99, solver.flips / (2 * accuracy * (1 - accuracy)))
    concentration = flip_share / (1 - flip_share)
    chances = rng.beta(accuracy * concentration, (1 - accuracy) * concentration, (_STUDIES, problems))
    return chances, (rng.random(chances.shape) < chances).astype(np.float64)


@dataclass(frozen=True)
class Design:
    problems: int
    variants: Mapping[str, int]
    """How many variants of each kind a problem has."""
    solver: Solver

    def detectable(self, kind: str) -> float | None:
        """Returns the smallest drop that a test at 5% finds four times in five, if the model has so much to lose."""
        low, high = 0.0, self.solver.accuracy
        for _ in range(10):
            middle = (low + high) / 2
            ci_low = self._interval(self._drops({kind: middle})[kind])[0]
            power = np.mean(ci_low > 0)
            if power >= 0.8:
                high = middle
            else:
                low = middle
        return high if high < self.solver.accuracy else None

    def clears(self, terms: Hypotheses) -> float:
        """Returns the chance that a true drop of zero is shown to be within H1's bound for numbers."""
        ci_high = self._interval(self._drops({"numbers": 0})["numbers"])[1]
        return float(np.mean(ci_high <= terms.numbers / 100))

    def h1(self, terms: Hypotheses, truth: Mapping[str, float]) -> tuple[float, float]:
        """Returns the chances that H1 is supported and that it is refuted, given the true drop of each kind."""
        drops = self._drops(truth)
        return self._verdicts([terms.numbers / 100 - drops["numbers"], drops["distractor"] - terms.distractor / 100])

    def h2(self, terms: Hypotheses, local: Mapping[str, float], flagship: Mapping[str, float]) -> tuple[float, float]:
        """Returns the chances that H2 is supported and that it is refuted, given each model's true drops."""
        local_drops = self._drops(local)
        flagship_drops = Design(self.problems, self.variants, _FLAGSHIP)._drops(flagship, seed=1)
        gap = np.mean([local_drops[kind] - terms.ratio * flagship_drops[kind] for kind in KINDS], axis=0)
        rewrite_leads = [local_drops["rewrite"] - local_drops[kind] for kind in KINDS if kind != "rewrite"]
        return self._verdicts([gap, *rewrite_leads])

    def _drops(self, truth: Mapping[str, float], seed: int = 0) -> dict[str, _Array]:
        """Returns, for each kind, the observed drop on each problem of each simulated study."""
        rng, accuracy = np.random.default_rng([seed, 1]), self.solver.accuracy
        chances, solved = _originals(self.solver, min(self.problems, _PROBLEMS_DRAWN), seed)
        variant_chances = {kind: chances * max(0, 1 - drop / accuracy) for kind, drop in truth.items()}
        return {
            kind: solved - rng.binomial(self.variants[kind], variant_chances[kind]) / self.variants[kind]
            for kind in truth
        }

    def _interval(self, values: _Array, clauses: int = 1) -> tuple[_Array, _Array]:
        """Returns each study's 95% interval for the mean, with a Bonferroni correction for the number of clauses."""
        drawn = values.shape[1]
        mean = values.mean(axis=1)
        centre = mean.mean()
        mean = centre + (mean - centre) * (drawn / self.problems) ** 0.5
        # Like the real intervals, these are widened where there are under 50 problems, or under 20 that differ.
        is_widened = self.problems < 50 or np.count_nonzero(values, axis=1) * self.problems < 20 * drawn
        variance = values.var(axis=1) + np.where(is_widened, 2 / self.problems, 0.0)
        margin = NormalDist().inv_cdf(1 - 0.025 / clauses) * np.sqrt(variance / self.problems)
        return mean - margin, mean + margin

    def _verdicts(self, margins: list[_Array]) -> tuple[float, float]:
        """Returns the chances that every clause is shown to hold, and that some clause is shown to fail.

        There is one margin for each clause of the hypothesis, and the clause holds where it is positive.
        """
        supported = np.all([self._interval(values)[0] > 0 for values in margins], axis=0)
        refuted = np.any([self._interval(values, len(margins))[1] < 0 for values in margins], axis=0)
        return float(supported.mean()), float(refuted.mean())
