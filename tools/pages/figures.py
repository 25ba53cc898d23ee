"""Which charts a set of rows gives."""

from collections import Counter
from collections.abc import Mapping

from jostle.tools.pages import charts
from jostle.tools.pages.charts import Draw, Row, Rows
from jostle.tools.pages.drawing import Chart
from jostle.tools.pages.html import text

Data = Mapping[str, Rows]
"""Each table's rows, by its name."""


def where(row: Row) -> tuple[str, str, str]:
    return row["study"], row["setting"], row["condition"]


def main(rows: Rows) -> list[list[Row]]:
    """For each setting, the rows of its main condition: a greedy one, and of those the one with the most results."""
    weights: Counter[tuple[str, str, str]] = Counter()
    for row in rows:
        weights[where(row)] += row.get("problems") or row.get("queries") or 1
    ranked = sorted(
        weights, key=lambda key: (key[2].endswith("t=0"), weights[key], "plain" in key[2], " zh " in key[2])
    )
    chosen = {key[:2]: key for key in ranked}
    return [[row for row in rows if where(row) == key] for key in sorted(chosen.values())]


def beside(rows: Rows, row: Row) -> list[Row]:
    """Those of the same setting and condition."""
    return [other for other in rows if where(other) == where(row)]


def charts_of(data: Data, language: str) -> list[Chart]:
    found: list[Chart] = []

    def add(name: str, rows: Rows, draw: Draw) -> None:
        source = "{}: {}, {}".format(*where(rows[0])) if "study" in rows[0] else ""
        found.append(Chart(name, text(language, name), source, draw))

    for rows in main([row for row in data.get("paired", ()) if row["problems"]]):
        add("spectrum", rows, charts.spectrum(rows, language))
    for rows in main([row for row in data.get("cogmath", ()) if row["problems"]]):
        if stages := beside(data.get("cogmath_stages", ()), rows[0]):
            add("mastery", rows, charts.mastery(rows, stages, language))
            add("dimensions", rows, charts.dimensions(beside(data["cogmath_dimensions"], rows[0]), language))
    for rows in main(data.get("ecp_curve", ())):
        add("curve", rows, charts.curve(rows, language))
        if depths := [row for row in beside(data.get("ecp_depth", ()), rows[0]) if row["queries"] >= 5]:
            add("depth", rows, charts.depth(depths, language))
        peaks = [row for row in beside(data.get("ecp_peaks", ()), rows[0]) if row["peak_error"] is not None]
        if len({row["n"] for row in peaks}) > 1:
            add("peak", rows, charts.peak(peaks, language))
    if len({row["seconds"] for row in data.get("timeline", ())}) > 1:
        add("timeline", data["timeline"], charts.timeline(data["timeline"], language))
    return found
