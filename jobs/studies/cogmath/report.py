"""CogMath's sentences and charts."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from matplotlib.figure import Figure

from jostle.jobs.presentation.charts import Chart
from jostle.jobs.presentation.panels import add_panels, series_style
from jostle.jobs.presentation.results import Finding, Results, group_by
from jostle.jobs.presentation.wording import Wording
from jostle.store.query import ViewRow


def findings(results: Results, wording: Wording) -> Iterator[Finding]:
    for scope, models in results.main_conditions("cogmath").items():
        stages = group_by(results.rows("cogmath_stages", scope), "model")
        for row in models:
            yield Finding(scope, wording.join(_sentences(row, stages[row["model"]], wording)))


def _sentences(row: ViewRow, stages: Sequence[ViewRow], wording: Wording) -> Iterator[str]:
    yield wording.say(
        "mastered",
        model=row["model"],
        problems=row["problems"],
        accuracy=f"{row['accuracy']:.0%}",
        mastery=f"{row['mastery']:.0%}",
        slips=f"{row['mastery_by_slips']:.0%}",
    )
    weakest = [wording.word(stage["stage"]) for stage in stages if stage["weakest"]]
    if row["remark"]:
        yield wording.say("doubt", remark=wording.word(row["remark"]))
    elif weakest:
        yield wording.say("weakest", stage=wording.listing(weakest))


def charts(results: Results, wording: Wording) -> Iterator[Chart]:
    for scope, models in results.main_conditions("cogmath").items():
        if stages := results.rows("cogmath_stages", scope):
            dimensions = results.rows("cogmath_dimensions", scope)
            yield Chart("mastery", scope, partial(_draw_mastery, models, stages, wording))
            yield Chart("dimensions", scope, partial(_draw_dimensions, dimensions, wording))


def _draw_mastery(models: Sequence[ViewRow], stages: Sequence[ViewRow], wording: Wording, figure: Figure) -> None:
    stages_of = group_by(stages, "model")
    shares = {
        row["model"]: [row["accuracy"], row["mastery"], *(stage["pass_rate"] for stage in stages_of[row["model"]])]
        for row in models
    }
    labels = [wording.word(name) for name in ("accuracy", "mastery", *group_by(stages, "stage"))]
    _draw_dots(figure, labels, shares, wording, height=1.9 + 0.2 * len(shares))


def _draw_dimensions(rows: Sequence[ViewRow], wording: Wording, figure: Figure) -> None:
    shares = {model: [row["pass_rate"] for row in own] for model, own in group_by(rows, "model").items()}
    labels = [f"{number} {wording.word(kind)}" for number, kind in enumerate(group_by(rows, "kind"), 1)]
    _draw_dots(figure, labels, shares, wording, height=2.6 + 0.3 * len(shares))


def _draw_dots(
    figure: Figure, labels: Sequence[str], shares: Mapping[str, Sequence[float | None]], wording: Wording, height: float
) -> None:
    """Draws a line for each label, with a dot on it for each model."""
    [panel] = add_panels(figure, 1, height=height, legend=list(shares))
    for index, own in enumerate(shares.values()):
        offset = 0.55 * ((index + 0.5) / len(shares) - 0.5)
        points = [(100 * share, line + offset) for line, share in enumerate(own) if share is not None]
        panel.plot(*zip(*points, strict=True), linestyle="", clip_on=False, **series_style(index))
    panel.set_yticks(range(len(labels)), labels)
    panel.set(xlim=(0, 100), ylim=(len(labels) - 0.5, -0.5), xlabel=wording.say("percent_of_problems"))
    panel.grid(axis="x")
    for line in range(0, len(labels), 2):
        panel.axhspan(line - 0.5, line + 0.5, color="#f5f5f5", zorder=0)
