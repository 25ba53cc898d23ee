"""Pieces that several charts are drawn from."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jostle.jobs.presentation.text import clip

_WIDTH_INCHES = 8
_LEGEND_CHARACTERS = 110
# Okabe and Ito's colours survive colour-blindness. A series also has its own marker, for print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^DvPXh*<>"


def series_style(index: int) -> dict[str, Any]:
    return {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index % len(_MARKERS)], "markersize": 5}


def short_label(name: str) -> str:
    return clip(name, 36).replace("\n", " ")


def add_panels(
    figure: Figure, count: int, *, height: float, per_row: int = 1, legend: Sequence[str] = (), **sharing: Any
) -> list[Axes]:
    """Sizes the figure for `count` panels of `height` inches. `legend` names the series, in their order."""
    columns = min(count, per_row)
    rows = math.ceil(count / columns)
    margin = _add_legend(figure, legend) if legend else 0.3
    figure.set_size_inches(_WIDTH_INCHES, height * rows + margin)
    panels = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for spare in panels[count:]:
        spare.remove()
    return panels[:count]


def _add_legend(figure: Figure, names: Sequence[str]) -> float:
    """Returns the inches that the legend takes."""
    labels = [short_label(name) for name in names]
    widest = max(len(label.encode()) for label in labels) + 10
    columns = max(1, min(len(labels), _LEGEND_CHARACTERS // widest))
    handles = [Line2D([], [], **series_style(index)) for index in range(len(labels))]
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)
    return 0.1 + 0.2 * math.ceil(len(labels) / columns)
