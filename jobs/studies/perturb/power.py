"""What a design can show, by simulating the study.

A reply is right if its problem's ease, plus the luck of its numbers, of its wording and of the two together, less any
harm, is above zero. Harm varies between problems. A large pool of such problems gives the variance of each drop, and
the looks are then simulated with normal errors.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from jostle.jobs.studies.perturb.options import KINDS
from jostle.jobs.studies.perturb.terms import Hypotheses, look_sizes

_Array: TypeAlias = NDArray[np.float64]
Drops = Mapping[str, float]
"""The true drop of each kind, as a fraction. A kind that is left out does no harm."""

_POOL, _STUDIES = 20_000, 4000
_NUMBERS_SHARE, _WORDING_SHARE = 0.25, 0.15
"""These shares of the noise between two sets of numbers are assumed to go with a set of numbers, and with a wording."""
CRITICAL = {1: 2.004, 2: 2.272, 3: 2.419, 4: 2.519}
"""O'Brien and Fleming's constants by the number of comparisons, as in the macro `raw_critical`."""


@dataclass(frozen=True)
class Solver:
    """The simulated model."""

    accuracy: float = 0.7
    flips: float = 0.15
    """The chance that it gets one of two equally hard variants right and the other wrong."""

    @cached_property
    def ability(self) -> float:
        return NormalDist().inv_cdf(self.accuracy)

    @cached_property
    def noise(self) -> float:
        """This is the share of the variance that two such variants do not have in common, by Sheppard's formula."""
        angles = np.linspace(0, math.acos(_WORDING_SHARE), 2000)
        flips = np.cumsum(np.exp(-(self.ability**2) / (1 + np.cos(angles)))) * angles[1] / math.pi
        return 1 - math.cos(np.interp(self.flips, flips, angles))


FLAGSHIP = Solver(accuracy=0.95, flips=0.05)


class Chances(NamedTuple):
    supported: float
    refuted: float

    @property
    def of_a_verdict(self) -> float:
        return self.supported + self.refuted


@dataclass(frozen=True)
class Layout:
    """What is asked of each problem."""

    is_factorial: bool = False
    draws: int = 2
    distractors: int = 2
    retellings: int = 2


class _Clause(NamedTuple):
    margin: float
    """The true distance from the bound, which is positive if the clause holds."""
    values: _Array
    """Each problem's value, signed likewise."""


@dataclass(frozen=True)
class Design:
    planned: int
    layout: Layout
    solver: Solver
    asked: int | None = None
    """A run may stop short of the planned sample, and then has only the looks that it reaches."""

    @property
    def problems(self) -> int:
        return self.asked or self.planned

    def detectable(self, kind: str) -> float | None:
        """Returns the smallest drop that a test at 5% finds four times in five, if the model has so much to lose."""
        drop = 0.0
        for _ in range(4):  # a larger drop has a larger variance
            drop = 2.80 * _error(self._drops({kind: drop})[kind], self.problems)
            if drop >= self.solver.accuracy:
                return None
        return drop

    def clears(self, terms: Hypotheses) -> float:
        """Returns the chance that a true drop of zero is shown to be within H1's bound for numbers."""
        return self._chances([_Clause(terms.numbers / 100, self._drops({})["numbers"])]).supported

    def h1(self, terms: Hypotheses, truth: Drops) -> Chances:
        drops = self._drops(truth)
        return self._chances(
            [
                _Clause(terms.numbers / 100 - truth.get("numbers", 0), -drops["numbers"]),
                _Clause(truth.get("distractor", 0) - terms.distractor / 100, drops["distractor"]),
            ]
        )

    def h2(self, terms: Hypotheses, truth: Drops, flagship_truth: Drops, flagship: Solver = FLAGSHIP) -> Chances:
        drops, theirs = self._drops(truth), _drops(flagship, self.layout, _frozen(flagship_truth), seed=1)
        gap = _Clause(
            (sum(truth.values()) - terms.ratio * sum(flagship_truth.values())) / len(KINDS),
            np.mean([drops[kind] - terms.ratio * theirs[kind] for kind in KINDS], axis=0),
        )
        leads = [
            _Clause(truth.get("rewrite", 0) - truth.get(kind, 0), drops["rewrite"] - drops[kind])
            for kind in KINDS
            if kind != "rewrite"
        ]
        return self._chances([gap, *leads])

    def _drops(self, truth: Drops) -> Mapping[str, _Array]:
        return _drops(self.solver, self.layout, _frozen(truth), seed=0)

    def _chances(self, clauses: Sequence[_Clause]) -> Chances:
        """Follows the rules of the view `hypotheses`."""
        rng, margins = np.random.default_rng(0), np.array([clause.margin for clause in clauses])
        covariance = np.atleast_2d(np.cov([clause.values for clause in clauses]))
        totals, shown = np.zeros((_STUDIES, len(clauses))), np.zeros((_STUDIES, len(clauses)), bool)
        supported, refuted, previous = np.zeros(_STUDIES, bool), np.zeros(_STUDIES, bool), 0
        for look, size in enumerate(look_sizes(self.planned), 1):
            if size > self.problems:
                break
            totals += rng.multivariate_normal((size - previous) * margins, (size - previous) * covariance, _STUDIES)
            previous = size
            if size < 20:
                continue
            scores = totals / size / np.array([_error(clause.values, size) for clause in clauses]) / math.sqrt(3 / look)
            shown |= scores > CRITICAL[1]
            refuted |= ~supported & np.any(scores < -CRITICAL[len(clauses)], axis=1)
            supported |= ~refuted & shown.all(axis=1)
        return Chances(float(supported.mean()), float(refuted.mean()))


def _error(values: _Array, problems: int) -> float:
    """Like the real intervals, this is widened where there are under 50 problems, or under 20 that differ."""
    is_widened = problems < 50 or problems * np.mean(abs(values) > 1e-9) < 20
    return math.sqrt((values.var() + (2 / problems if is_widened else 0)) / problems)


def _frozen(truth: Drops) -> tuple[float, ...]:
    return tuple(truth.get(kind, 0) for kind in KINDS)


@cache
def _drops(solver: Solver, layout: Layout, truth: tuple[float, ...], seed: int) -> Mapping[str, _Array]:
    """Returns, for each kind, the observed drop on each problem of the pool."""
    ask = _Pool(solver, dict(zip(KINDS, truth, strict=True)), seed).score
    plain, record = [("plain", 0)], [("record", 0)]
    fresh, long = [("numbers", n) for n in range(1 if layout.is_factorial else layout.draws)], [("digits", 0)]
    distractors = [("distractor", n) for n in range(layout.distractors)]
    retellings = [("rewrite", n) for n in range(layout.retellings)]
    wordings = plain + distractors + retellings if layout.is_factorial else plain
    numbers = record + fresh if layout.is_factorial else record
    return {
        "numbers": ask(wordings, record) - ask(wordings, fresh),
        "digits": ask(wordings, record) - ask(wordings, long),
        "distractor": ask(plain, numbers) - ask(distractors, numbers),
        "rewrite": ask(plain, numbers) - ask(retellings, numbers),
    }


_Level = tuple[str, int]
"""A wording or a set of numbers: its kind, and which one of that kind."""


class _Pool:
    def __init__(self, solver: Solver, truth: Drops, seed: int) -> None:
        self._rng, self._noise = np.random.default_rng(seed), solver.noise
        self._luck: dict[object, _Array] = {}
        self._ease = solver.ability + self._luck_of("problem", 1 - solver.noise * (1 + _WORDING_SHARE))
        self._harm: dict[str, _Array] = {}
        original = self._margin(("plain", 0), ("record", 0))
        for kind, drop in truth.items():
            proneness = self._rng.gamma(2, 0.5, _POOL)
            share_wrong = min(1, np.mean(original <= 0) + max(0, drop))
            self._harm[kind] = proneness * np.quantile(original / proneness, share_wrong)

    def _luck_of(self, what: object, variance: float) -> _Array:
        if what not in self._luck:
            self._luck[what] = math.sqrt(variance) * self._rng.standard_normal(_POOL)
        return self._luck[what]

    def _margin(self, wording: _Level, numbers: _Level) -> _Array:
        luck = (
            self._luck_of(numbers, self._noise * _NUMBERS_SHARE)
            + self._luck_of(wording, self._noise * _WORDING_SHARE)
            + self._luck_of((wording, numbers), self._noise * (1 - _NUMBERS_SHARE))
        )
        return self._ease + luck - self._harm.get(wording[0], 0) - self._harm.get(numbers[0], 0)

    def score(self, wordings: Sequence[_Level], numbers: Sequence[_Level]) -> _Array:
        """Returns each problem's share of right replies over these wordings with these sets of numbers."""
        return np.asarray(np.mean([self._margin(w, n) > 0 for w in wordings for n in numbers], axis=0))
