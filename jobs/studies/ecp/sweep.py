"""Which sizes and densities are asked, and in what order."""

import math
from collections.abc import Sequence

_GOLDEN = (5**0.5 - 1) / 2


def densities(n: int) -> list[float]:
    """Returns the edge probabilities for n variables, to three significant digits.

    They run from below 1/n, where long chains appear, to beyond ln n/(n-1), where the graph becomes connected.
    """
    low, high = 1 / n, math.log(n) / (n - 1)
    between = [low * (high / low) ** (step / 6) for step in range(7)]
    unrounded = (0.5 * low, 0.75 * low, *between, 1.3 * high, 1.7 * high)
    return sorted({min(1.0, float(f"{p:.3g}")) for p in unrounded})


def spread(grid: Sequence[tuple[int, Sequence[float]]]) -> list[tuple[int, float]]:
    """Orders the grid's points (n, p) so that any first few cover the sizes and range widely over the densities."""
    points = []
    for row, (n, probabilities) in enumerate(grid):
        unused = list(range(len(probabilities)))
        for turn in range(len(probabilities)):
            # Steps of the golden ratio cover [0, 1) evenly. Each size starts at its own offset.
            position = (0.5 + turn * _GOLDEN + row / len(grid)) % 1
            target = position * len(probabilities) - 0.5
            _, nearest = min((abs(index - target), index) for index in unused)
            unused.remove(nearest)
            points.append((turn, n, probabilities[nearest]))
    return [(n, p) for _, n, p in sorted(points)]
