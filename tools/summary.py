"""Progress and money, as a person reads them."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from jostle.store.ledger import yuan
from jostle.tools.tables.catalogue import Block, Shown, word
from jostle.tools.terminal import duration

Rows = Sequence[Mapping[str, Any]]
_ERROR_CHARS = 300


def outlook(rows: Rows, money: Rows, *, running: bool, language: str = "en") -> list[Shown]:
    """From the views `outlook` and `budget`."""

    def table(title: str, note: str, header: Sequence[str], lines: list[list[str]], remarks: list[str]) -> list[Shown]:
        names = [word(name, language) for name in ("model", *header)]
        shown = Shown(title, word(title, language), word(note, language), names, 1, [Block("", lines, remarks, [])])
        return [shown] if lines else []

    def finish(seconds: float | None) -> str:
        if not seconds or seconds > 6 * 86400 or not running:
            return "-"
        return f"{datetime.now() + timedelta(seconds=seconds):{'%H:%M' if seconds < 43200 else '%m-%d %H:%M'}}"

    def figure(value: float | None) -> str:
        return "-" if value is None else f"{value:.0f}" if value >= 100 else f"{value:.1f}"

    def cny(value: float | None) -> str:
        return "?" if value is None else yuan(round(value, 4))

    work = [
        [
            row["model"],
            *(str(row[key]) for key in ("done", "failed", "left_to_do")),
            duration(row["elapsed_seconds"]),
            duration(row["eta_seconds"]),
            finish(row["eta_seconds"]),
        ]
        for row in rows
        if row["total"]
    ]
    keys = ("tokens_per_second", "first_median", "first_p95", "between_median", "between_p95")
    speed = [[row["model"], *(figure(row[key]) for key in keys)] for row in rows if row["tokens_per_second"]]
    paid = [row for row in rows if row["cost"] is not None]
    spend = [[r["model"], *(cny(r[key]) for key in ("cost", "reserved", "projected")), str(r["retries"])] for r in paid]
    errors = [
        f"{row['model']}: {word('the latest error', language)}: {row['latest_error'][:_ERROR_CHARS]}"
        for row in rows
        if row["latest_error"]
    ]
    totals = budget(money, language)
    if any(row["left_to_do"] for row in paid) and (projected := sum(row["projected"] or row["cost"] for row in paid)):
        over = ", which is over the budget" * (projected > money[0]["cap"])
        totals.append(word(f"All the work will have cost about {{}} CNY{over}.", language).format(cny(projected)))
    return [
        *table("Progress", "", ("done", "failed", "left", "worked", "to go", "finish"), work, errors),
        *table(
            "Speed",
            "Milliseconds to the first token and between tokens: the median, and the 95th percentile.",
            ("tokens/s", "first", "95%", "between", "95%"),
            speed,
            [],
        ),
        *table("Money, in CNY", "", ("spent", "reserved", "projected", "retries"), spend, totals),
    ]


def budget(rows: Rows, language: str = "en") -> list[str]:
    [row] = rows
    if not row["cost"] and not row["reserved"]:
        return []
    sentence = "Spent {} of the budget of {} CNY" + ", of which {} is an estimate" * bool(row["estimated"]) + "."
    return [word(sentence, language).format(*(yuan(row[key]) for key in ("cost", "cap", "estimated")))]
