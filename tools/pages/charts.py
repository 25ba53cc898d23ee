"""The figures. Each function takes a view's rows for one setting and condition, and returns what draws them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullFormatter

from jostle.jobs.perturb.hypotheses import KINDS
from jostle.tools.pages.drawing import series
from jostle.tools.pages.html import text
from jostle.tools.tables.catalogue import word
from jostle.tools.terminal import clip

Row = Mapping[str, Any]
Rows = Sequence[Row]
Draw = Callable[[Figure], None]

_WIDTH = 8


def split(rows: Rows, key: str) -> dict[Any, list[Row]]:
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        groups.setdefault(row[key], []).append(row)
    return groups


def _label(name: str) -> str:
    return clip(name, 36).replace("\n", " ")


def _legend(figure: Figure, names: Sequence[str]) -> float:
    """Returns the inches that it takes."""
    columns = max(1, min(len(names), 110 // (max(len(_label(name).encode()) for name in names) + 10)))
    handles = [Line2D([], [], **series(index)) for index in range(len(names))]
    figure.legend(handles, [_label(name) for name in names], loc="outside upper center", ncols=columns)
    return 0.1 + 0.2 * -(-len(names) // columns)


def _panels(figure: Figure, count: int, height: float, most: int, extra: float = 0, **shared: Any) -> list[Axes]:
    columns = min(count, most)
    lines = -(-count // columns)
    figure.set_size_inches(_WIDTH, height * lines + extra)
    panels = list(figure.subplots(lines, columns, squeeze=False, **shared).flat)
    for spare in panels[count:]:
        spare.remove()
    return panels[:count]


def _dots(panel: Axes, lines: Sequence[str], values: Mapping[str, Sequence[float | None]]) -> None:
    """A line for each label, with a dot for each series. Values are shares."""
    for index, shares in enumerate(values.values()):
        offset = 0.55 * ((index + 0.5) / len(values) - 0.5)
        points = [(100 * share, line + offset) for line, share in enumerate(shares) if share is not None]
        panel.plot(*zip(*points, strict=True), linestyle="", clip_on=False, **series(index))
    panel.set_yticks(range(len(lines)), lines)
    panel.set(xlim=(0, 100), ylim=(len(lines) - 0.5, -0.5))
    panel.grid(axis="x")
    for line in range(0, len(lines), 2):
        panel.axhspan(line - 0.5, line + 0.5, color="#f5f5f5", zorder=0)


def spectrum(rows: Rows, language: str) -> Draw:
    def draw(figure: Figure) -> None:
        models, kinds = list(split(rows, "model")), split(rows, "kind")
        order = sorted(kinds, key=lambda kind: (*KINDS, kind).index(kind))
        panels = _panels(figure, len(kinds), 0.75 + 0.26 * len(models), 4, 0.3, sharex=True, sharey=True)
        for panel, kind in zip(panels, order, strict=True):
            for row in kinds[kind]:
                line = models.index(row["model"])
                panel.plot([100 * row["ci_low"], 100 * row["ci_high"]], [line, line], color=series(line)["color"])
                panel.plot(100 * row["delta"], line, **series(line))
            panel.axvline(0, color="#555555", linewidth=0.8)
            panel.set_yticks(range(len(models)), [_label(model) for model in models])
            panel.set(title=clip(word(kind, language), 24), ylim=(len(models) - 0.4, -0.6))
            panel.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            panel.tick_params(labelbottom=True)
            panel.grid(axis="x")
        figure.supxlabel(text(language, "spectrum_x"), fontsize=9)

    return draw


def mastery(rows: Rows, stages: Rows, language: str) -> Draw:
    def draw(figure: Figure) -> None:
        names, by_model = list(split(stages, "stage")), split(stages, "model")
        values = {
            r["model"]: [r["accuracy"], r["mastery"], *(s["pass_rate"] for s in by_model[r["model"]])] for r in rows
        }
        [panel] = _panels(figure, 1, 1.9 + 0.2 * len(rows), 1, _legend(figure, list(values)))
        _dots(panel, [word(name, language) for name in ("accuracy", "mastery", *names)], values)
        panel.set_xlabel(text(language, "percent_of_problems"))

    return draw


def dimensions(rows: Rows, language: str) -> Draw:
    def draw(figure: Figure) -> None:
        values = {model: [row["pass_rate"] for row in own] for model, own in split(rows, "model").items()}
        [panel] = _panels(figure, 1, 2.6 + 0.3 * len(values), 1, _legend(figure, list(values)))
        _dots(panel, [f"{n} {word(kind, language)}" for n, kind in enumerate(split(rows, "kind"), 1)], values)
        panel.set_xlabel(text(language, "percent_of_problems"))

    return draw


def _lines(panel: Axes, rows: Rows, models: Sequence[str], x: str, y: str, low: str, high: str) -> None:
    for model, own in split(rows, "model").items():
        look, xs = series(models.index(model)), [row[x] for row in own]
        panel.plot(xs, [100 * row[y] for row in own], **look)
        lows, highs = ([100 * row[end] for row in own] for end in (low, high))
        panel.fill_between(xs, lows, highs, color=look["color"], alpha=0.13, linewidth=0)
    panel.grid(axis="y")


def _by_size(figure: Figure, rows: Rows, x: str, language: str) -> list[tuple[Axes, Rows]]:
    models, sizes = list(split(rows, "model")), dict(sorted(split(rows, "n").items()))
    panels = _panels(figure, len(sizes), 2.3, 2, _legend(figure, models), sharey=True)
    for panel, (n, own) in zip(panels, sizes.items(), strict=True):
        _lines(panel, own, models, x, "error", "ci_low", "ci_high")
        panel.set_title(f"n = {n}")
    panels[0].set_ylim(bottom=0)
    figure.set_layout_engine("constrained", h_pad=0.08, w_pad=0.08)
    figure.supylabel(text(language, "error_y"), fontsize=9)
    return list(zip(panels, sizes.values(), strict=True))


def curve(rows: Rows, language: str) -> Draw:
    def draw(figure: Figure) -> None:
        for panel, own in _by_size(figure, rows, "p", language):
            marks = [own[0]["p_giant"], own[0]["p_connected"]]
            for mark, style in zip(marks, (":", "--"), strict=True):
                panel.axvline(mark, color="#444444", linestyle=style, linewidth=1)
            ps = [row["p"] for row in own]
            panel.set(xscale="log" if min(ps) > 0 else "linear", xlabel="p")
            ticks = [*marks, *(p for p in (min(ps), max(ps)) if not marks[0] / 1.4 < p < marks[1] * 1.4)]
            panel.set_xticks(ticks, [f"{tick:.2g}" for tick in ticks])
            panel.xaxis.set_minor_formatter(NullFormatter())

    return draw


def depth(rows: Rows, language: str) -> Draw:
    def draw(figure: Figure) -> None:
        for panel, _ in _by_size(figure, rows, "depth", language):
            panel.set_xlabel(text(language, "depth_x"))
            panel.xaxis.set_major_locator(MaxNLocator(integer=True))

    return draw


def peak(rows: Rows, language: str) -> Draw:
    def draw(figure: Figure) -> None:
        models = list(split(rows, "model"))
        [panel] = _panels(figure, 1, 2.5, 1, _legend(figure, models))
        _lines(panel, rows, models, "n", "peak_error", "peak_error_low", "peak_error_high")
        panel.set(xlabel="n", ylabel=text(language, "error_y"), xticks=list(split(rows, "n")))
        panel.set_ylim(bottom=0)

    return draw


def timeline(rows: Rows, language: str) -> Draw:
    def draw(figure: Figure) -> None:
        models = split(rows, "model")
        measures = {"tokens_per_second": "tokens"} | ({"cost": "cny"} if any(row["cost"] for row in rows) else {})
        panels = _panels(figure, len(measures), 2.3, 2, _legend(figure, list(models)))
        for panel, (measure, label) in zip(panels, measures.items(), strict=True):
            for index, own in enumerate(models.values()):
                minutes, values = [row["seconds"] / 60 for row in own], [row[measure] for row in own]
                panel.plot(minutes, values, markevery=max(1, len(own) // 6), **series(index))
            panel.set(xlabel=text(language, "minutes"), ylabel=text(language, label))
            panel.set_ylim(bottom=0)
            panel.set_xlim(left=0)
            panel.grid(axis="y")

    return draw
