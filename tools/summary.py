"""Progress and money, as a person reads them."""

from collections.abc import Mapping, Sequence
from typing import Any

from jostle.store.ledger import yuan
from jostle.tools.terminal import duration, grid, printable

Rows = Sequence[Mapping[str, Any]]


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
