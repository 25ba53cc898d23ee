"""The sentences and charts that any study gets: its paired results, or else its accuracy, and the timeline."""

from collections.abc import Iterator, Sequence
from functools import partial

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from jostle.jobs.presentation.charts import Chart
from jostle.jobs.presentation.panels import add_panels, series_style, short_label
from jostle.jobs.presentation.results import Finding, Results, group_by
from jostle.jobs.presentation.text import clip
from jostle.jobs.presentation.wording import Wording
from jostle.store.query import ViewRow


def findings(results: Results, wording: Wording) -> Iterator[Finding]:
    for scope, rows in results.main_conditions("paired").items():
        originals = {row["model"]: row for row in results.rows("accuracy", scope) if row["kind"] == "original"}
        for model, kinds in group_by(rows, "model").items():
            yield Finding(scope, wording.join([_solved(originals[model], wording), *_changes(kinds, wording)]))
    for scope, rows in results.main_conditions("accuracy").items():
        if not results.rows("paired", scope):
            for row in rows:
                yield Finding(scope, _solved(row, wording))


def _solved(row: ViewRow, wording: Wording) -> str:
    return wording.say("solved", model=row["model"], base=f"{row['accuracy']:.0%}", problems=row["problems"])


def _changes(kinds: Sequence[ViewRow], wording: Wording) -> Iterator[str]:
    """`kinds` holds one model's rows of the table `paired`."""
    largest = max(kinds, key=lambda row: row["problems"])
    if all(row["remark"] for row in kinds):
        yield wording.say("doubt", remark=wording.word(largest["remark"]))
        return
    for row in sorted(filter(_is_clear, kinds), key=lambda row: row["delta"]):
        low, points, high = sorted(100 * abs(row[column]) for column in ("ci_low", "delta", "ci_high"))
        direction, cut_off = ("lost", row["unfinished"]) if row["delta"] < 0 else ("gained", row["base_unfinished"])
        yield wording.say(
            f"{direction}_with_cut" if cut_off >= 0.0005 else direction,
            cut=f"{min(points, 100 * cut_off):.1f}",
            kind=wording.kind(row["kind"]),
            points=f"{points:.1f}",
            low=f"{low:.1f}",
            high=f"{high:.1f}",
        )
    unclear = [wording.kind(row["kind"]) for row in kinds if not _is_clear(row)]
    if unclear:
        yield wording.say("unclear", kinds=wording.listing(unclear))


def _is_clear(row: ViewRow) -> bool:
    """A change is claimed only if it survives Holm's correction, and its interval excludes zero."""
    return not row["remark"] and row["p_holm"] < 0.05 and (row["ci_low"] > 0 or row["ci_high"] < 0)


def charts(results: Results, wording: Wording) -> Iterator[Chart]:
    for scope, rows in results.main_conditions("paired").items():
        yield Chart("spectrum", scope, partial(_draw_spectrum, rows, wording))
    timeline = results.rows("timeline")
    if len(group_by(timeline, "seconds")) > 1:
        yield Chart("timeline", None, partial(_draw_timeline, timeline, wording))


def _draw_spectrum(rows: Sequence[ViewRow], wording: Wording, figure: Figure) -> None:
    models, by_kind = list(group_by(rows, "model")), group_by(rows, "kind")
    kinds = [kind for kind in dict.fromkeys([*wording.kinds, *by_kind]) if kind in by_kind]
    panels = add_panels(figure, len(kinds), height=0.75 + 0.26 * len(models), per_row=4, sharex=True, sharey=True)
    for panel, kind in zip(panels, kinds, strict=True):
        for row in by_kind[kind]:
            line = models.index(row["model"])
            panel.plot([100 * row["ci_low"], 100 * row["ci_high"]], [line, line], color=series_style(line)["color"])
            panel.plot(100 * row["delta"], line, **series_style(line))
        panel.axvline(0, color="#555555", linewidth=0.8)
        panel.set_yticks(range(len(models)), [short_label(model) for model in models])
        panel.set(title=clip(wording.word(kind), 24), ylim=(len(models) - 0.4, -0.6))
        panel.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        panel.tick_params(labelbottom=True)
        panel.grid(axis="x")
    figure.supxlabel(wording.say("spectrum_x"), fontsize=9)


def _draw_timeline(rows: Sequence[ViewRow], wording: Wording, figure: Figure) -> None:
    models, labels = group_by(rows, "model"), {"tokens_per_second": wording.say("tokens")}
    if any(row["cost"] for row in rows):
        labels["cost"] = wording.say("cny")
    panels = add_panels(figure, len(labels), height=2.3, per_row=2, legend=list(models))
    for panel, (column, label) in zip(panels, labels.items(), strict=True):
        for index, own in enumerate(models.values()):
            minutes, values = [row["seconds"] / 60 for row in own], [row[column] for row in own]
            panel.plot(minutes, values, markevery=max(1, len(own) // 6), **series_style(index))
        panel.set(xlabel=wording.say("minutes"), ylabel=label)
        panel.set_ylim(bottom=0)
        panel.set_xlim(left=0)
        panel.grid(axis="y")
