"""The equivalence class study's sentences and charts."""

from collections.abc import Iterator, Sequence
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from jostle.jobs.presentation.charts import Chart
from jostle.jobs.presentation.panels import add_panels, series_style
from jostle.jobs.presentation.results import Finding, Results, group_by
from jostle.jobs.presentation.wording import Wording
from jostle.store.query import ViewRow

_FEWEST_QUERIES = 5
"""A depth with fewer is not drawn."""


def findings(results: Results, wording: Wording) -> Iterator[Finding]:
    for scope, rows in results.main_conditions("ecp_errors").items():
        fits = group_by(results.rows("ecp_fit", scope), "model")
        for row in rows:
            if row["kind"] == "original":
                yield Finding(scope, wording.join(_sentences(row, fits.get(row["model"], []), wording)))


def _sentences(row: ViewRow, fits: Sequence[ViewRow], wording: Wording) -> Iterator[str]:
    yield wording.say(
        "chains", model=row["model"], error=f"{row['error']:.1%}", constant=f"{row['constant_error']:.1%}"
    )
    for fit in fits:
        if fit["growth"]:
            growth, low, high = (f"{fit[column]:.2f}" for column in ("growth", "ci_low", "ci_high"))
            yield wording.say("growth", growth=growth, low=low, high=high)


def charts(results: Results, wording: Wording) -> Iterator[Chart]:
    for scope, curve in results.main_conditions("ecp_curve").items():
        yield Chart("curve", scope, partial(_draw_curve, curve, wording))
        depths = [row for row in results.rows("ecp_depth", scope) if row["queries"] >= _FEWEST_QUERIES]
        if depths:
            yield Chart("depth", scope, partial(_draw_depth, depths, wording))
        peaks = [row for row in results.rows("ecp_peaks", scope) if row["peak_error"] is not None]
        if len(group_by(peaks, "n")) > 1:
            yield Chart("peak", scope, partial(_draw_peak, peaks, wording))


def _draw_curve(rows: Sequence[ViewRow], wording: Wording, figure: Figure) -> None:
    for panel, own in _panel_for_each_n(figure, rows, "p", wording):
        giant, connected = own[0]["p_giant"], own[0]["p_connected"]
        panel.axvline(giant, color="#444444", linestyle=":", linewidth=1)
        panel.axvline(connected, color="#444444", linestyle="--", linewidth=1)
        lowest, highest = min(row["p"] for row in own), max(row["p"] for row in own)
        panel.set(xscale="log" if lowest > 0 else "linear", xlabel="p")
        ends_with_room = [p for p in (lowest, highest) if not giant / 1.4 < p < connected * 1.4]
        ticks = [giant, connected, *ends_with_room]
        panel.set_xticks(ticks, [f"{tick:.2g}" for tick in ticks])
        panel.xaxis.set_minor_formatter(NullFormatter())


def _draw_depth(rows: Sequence[ViewRow], wording: Wording, figure: Figure) -> None:
    for panel, _ in _panel_for_each_n(figure, rows, "depth", wording):
        panel.set_xlabel(wording.say("depth_x"))
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))


def _draw_peak(rows: Sequence[ViewRow], wording: Wording, figure: Figure) -> None:
    models = list(group_by(rows, "model"))
    [panel] = add_panels(figure, 1, height=2.5, legend=models)
    _draw_lines(panel, rows, models, x="n", y="peak_error", low="peak_error_low", high="peak_error_high")
    panel.set(xlabel="n", ylabel=wording.say("error_y"), xticks=list(group_by(rows, "n")))
    panel.set_ylim(bottom=0)


def _panel_for_each_n(
    figure: Figure, rows: Sequence[ViewRow], x: str, wording: Wording
) -> list[tuple[Axes, list[ViewRow]]]:
    """Draws the error against the column `x`, and returns each panel with its rows."""
    models, by_n = list(group_by(rows, "model")), dict(sorted(group_by(rows, "n").items()))
    panels = add_panels(figure, len(by_n), height=2.3, per_row=2, legend=models, sharey=True)
    for panel, (n, own) in zip(panels, by_n.items(), strict=True):
        _draw_lines(panel, own, models, x=x, y="error", low="ci_low", high="ci_high")
        panel.set_title(f"n = {n}")
    panels[0].set_ylim(bottom=0)
    figure.set_layout_engine("constrained", h_pad=0.08, w_pad=0.08)
    figure.supylabel(wording.say("error_y"), fontsize=9)
    return list(zip(panels, by_n.values(), strict=True))


def _draw_lines(
    panel: Axes, rows: Sequence[ViewRow], models: Sequence[str], *, x: str, y: str, low: str, high: str
) -> None:
    """Draws a line for each model, with its interval as a band. The keywords name columns."""
    for model, own in group_by(rows, "model").items():
        style, xs = series_style(models.index(model)), [row[x] for row in own]
        ys, lows, highs = ([100 * row[column] for row in own] for column in (y, low, high))
        panel.plot(xs, ys, **style)
        panel.fill_between(xs, lows, highs, color=style["color"], alpha=0.13, linewidth=0)
    panel.grid(axis="y")
