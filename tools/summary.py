"""The views as a person reads them: progress, and the paired table."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from jostle.store.ledger import yuan
from jostle.tools.terminal import duration, grid, printable

Rows = Sequence[Mapping[str, Any]]

_HEADER = ("kind", "n", "original", "variant", "change", "95% interval", "p", "Holm", "cut", "none")
_LEGEND = """\
n problems; accuracy in %, change in points. cut, none: % of original/variant
replies that were cut off, or gave no answer. Neither counts as correct."""
_WIDENED = "* Under 10 problems differ, too few for the bootstrap: the interval is widened."


def paired(rows: Rows) -> str:
    """`rows` are in the order of the `paired` view."""
    if not rows:
        return "No complete pair yet."
    blocks = []
    for (study, setting, condition), table in groupby(rows, lambda r: (r["study"], r["setting"], r["condition"])):
        blocks.append(printable(f"{study}: {setting}, {condition}"))
        for model, kinds in groupby(table, lambda row: row["model"]):
            blocks.append(f"{printable(model)}\n{grid(_HEADER, map(_line, kinds), gap=1)}")
    legend = [_LEGEND, _WIDENED] if any(row["widened"] for row in rows) else [_LEGEND]
    return "\n\n".join([*blocks, "\n".join(legend)])


def _line(row: Mapping[str, Any]) -> list[str]:
    return [
        row["kind"],
        str(row["problems"]),
        f"{100 * row['base_accuracy']:.1f}",
        f"{100 * row['accuracy']:.1f}",
        f"{100 * row['delta']:+.1f}",
        f"[{100 * row['ci_low']:+.1f}, {100 * row['ci_high']:+.1f}]{'*' if row['widened'] else ' '}",
        *("<.001" if row[p] < 0.001 else f"{row[p]:.3f}" for p in ("p_value", "p_holm")),
        *(f"{100 * row[f'base_{rate}']:.0f}/{100 * row[rate]:.0f}" for rate in ("truncated", "unparsed")),
    ]


def progress(rows: Rows) -> str:
    lines = [
        [
            row["study"],
            row["model"],
            *map(str, (row["done"], row["failed"], row["total"] - row["done"])),
            f"{row['tokens_per_second']:.1f}" if row["tokens_per_second"] else "?",
            duration(row["elapsed_seconds"]),
            duration(row["eta_seconds"]),
        ]
        for row in rows
    ]
    return grid(("study", "model", "done", "failed", "left", "tokens/s", "worked", "to go"), lines, left=2)


def spend(rows: Rows) -> list[str]:
    header = "model", "attempts", "errors", "CNY", "estimated", "reserved"
    lines = [
        [r["model"], str(r["attempts"]), str(r["errors"]), *(yuan(r[c]) for c in ("cost", "estimated", "reserved"))]
        for r in rows
    ]
    errors = [printable(f"{r['model']}: the latest error: {r['latest_error']}") for r in rows if r["latest_error"]]
    return ["\n".join([grid(header, lines), *errors])] if rows else []


def budget(rows: Rows) -> list[str]:
    [row] = rows
    if not row["cost"] and not row["reserved"]:
        return []
    estimated = f", of which {yuan(row['estimated'])} is an estimate" if row["estimated"] else ""
    return [f"Spent {yuan(row['cost'])} of the budget of {yuan(row['cap'])} CNY{estimated}."]
