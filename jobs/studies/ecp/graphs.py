"""A random graph of equalities, and the pairs that are asked about."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from random import Random


@dataclass(frozen=True)
class Query:
    u: str
    v: str
    truth: bool
    depth: int | None
    """The shortest path, or None where there is none."""


@dataclass(frozen=True)
class Graph:
    """G(n, p). These four fields are all that it depends on."""

    seed: int
    n: int
    p: float
    index: int

    @property
    def name(self) -> str:
        return f"n{self.n}-p{self.p!r}-{self.index}"

    def _random(self, purpose: str) -> Random:
        return Random(f"{self.seed}/{self.name}/{purpose}")

    @cached_property
    def _names(self) -> list[str]:
        return [f"a{number}" for number in self._random("names").sample(range(1, self.n + 1), self.n)]

    @cached_property
    def _pairs(self) -> list[tuple[int, int]]:
        rng = self._random("edges")
        return [pair for pair in combinations(range(self.n), 2) if rng.random() < self.p]

    @cached_property
    def edges(self) -> list[tuple[str, str]]:
        """In random order, and each either way round."""
        rng = self._random("order")
        return [self._named(pair, rng) for pair in rng.sample(self._pairs, len(self._pairs))]

    def _named(self, pair: tuple[int, int], rng: Random) -> tuple[str, str]:
        u, v = rng.sample(pair, 2)
        return self._names[u], self._names[v]

    @cached_property
    def _within(self) -> list[list[int]]:
        """For each depth up to the diameter, the set of nodes within it of each node, as bits."""
        levels = [[1 << node for node in range(self.n)]]
        while True:
            last, grown = levels[-1], levels[-1].copy()
            for u, v in self._pairs:
                grown[u] |= last[v]
                grown[v] |= last[u]
            if grown == last:
                return levels
            levels.append(grown)

    @property
    def diameter(self) -> int:
        """The longest shortest path within any class."""
        return len(self._within) - 1

    @property
    def mean_depth(self) -> float | None:
        """Over all connected pairs."""
        reached = [sum(nodes.bit_count() for nodes in level) for level in self._within]
        total = sum(reached[-1] - count for count in reached)
        return total / (reached[-1] - self.n) if self._pairs else None

    def _depth(self, u: int, v: int) -> int | None:
        if not self._within[-1][u] >> v & 1:
            return None
        return next(depth for depth, level in enumerate(self._within) if level[u] >> v & 1)

    def queries(self, k: int, *, by_depth: bool) -> list[Query]:
        """Distinct pairs. `by_depth` draws a depth first, and counts "not connected" as one of them."""
        rng, chosen = self._random("queries"), dict[tuple[int, int], None]()
        if by_depth:
            classes: dict[int | None, list[tuple[int, int]]] = {}
            for pair in combinations(range(self.n), 2):
                classes.setdefault(self._depth(*pair), []).append(pair)
        while len(chosen) < k:
            if by_depth:
                pairs = rng.choice([pairs for pairs in classes.values() if pairs])
                chosen[pairs.pop(rng.randrange(len(pairs)))] = None
            else:
                u, v = sorted(rng.sample(range(self.n), 2))
                chosen[u, v] = None
        depths = [self._depth(*pair) for pair in chosen]
        return [Query(*self._named(p, rng), d is not None, d) for p, d in zip(chosen, depths, strict=True)]
