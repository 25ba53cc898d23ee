"""Which sizes and densities are asked, and in what order."""

import math
from collections.abc import Sequence

_GOLDEN = (5**0.5 - 1) / 2


def densities(n: int) -> list[float]:
    """From below 1/n, where long chains appear, to beyond ln n/(n-1), where all becomes one class."""
    low, high = 1 / n, math.log(n) / (n - 1)
    between = [low * (high / low) ** (step / 6) for step in range(7)]
    return sorted({min(1.0, float(f"{p:.3g}")) for p in (0.5 * low, 0.75 * low, *between, 1.3 * high, 1.7 * high)})


def spread(grid: Sequence[tuple[int, Sequence[float]]]) -> list[tuple[int, float]]:
    """Every point once, so that any first few cover the sizes and range widely over the densities."""
    keyed = []
    for row, (n, ps) in enumerate(grid):
        unused = list(range(len(ps)))
        for turn in range(len(ps)):
            aim = (0.5 + turn * _GOLDEN + row / len(grid)) % 1 * len(ps) - 0.5
            unused.remove(nearest := min((abs(index - aim), index) for index in unused)[1])
            keyed.append((turn, n, ps[nearest]))
    return [(n, p) for _, n, p in sorted(keyed)]
