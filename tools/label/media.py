"""Labelling at a prompt, and through a sheet."""

from collections.abc import Sequence
from pathlib import Path

from jostle.jobs.reading.rows import read_rows
from jostle.store.errors import InputError
from jostle.store.query import Table
from jostle.tools import export
from jostle.tools.label.tasks import ASKS, CHOICES, Case, Coder
from jostle.tools.terminal import paragraph, printable, say

_CELL_CHARS = 30_000
"""Excel's limit is a little more. A longer reply keeps its end."""


def converse(coder: Coder, cases: Sequence[Case], *, suggest: bool) -> None:
    """Each label is stored as it is given."""
    menu = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in CHOICES[coder.task])
    waiting = [(number, case) for number, case in enumerate(cases, 1) if not case.label]
    at = 0
    while at < len(waiting):
        number, case = waiting[at]
        print(
            printable(f"\n== {number} of {len(cases)} ==\n{case.question}\n\n{case.output}\n\nExpected: {case.answer}")
        )
        print(paragraph(ASKS[coder.task] + (f" A rule suggests: {case.suggestion}." if suggest else "")))
        try:
            typed = ""
            while typed not in ("q", "b") and not coder.choice(typed):
                typed = input(f"{menu}; [b]ack, [q]uit: ").strip().lower()
        except (EOFError, KeyboardInterrupt):
            typed = "q"
        if typed == "q":
            say(f"\n{len(waiting) - at} are left. The same command goes on from here.")
            return
        if label := coder.choice(typed):
            coder.save({case.job: label})
        at = at + 1 if label else max(0, at - 1)


def write_sheet(coder: Coder, cases: Sequence[Case], out: Path, *, suggest: bool) -> None:
    if out.exists():
        raise InputError(f"{out} exists, and may hold labels. Take them in with --from, or choose another name.")
    if out.suffix.lower() not in (".xlsx", ".csv"):
        raise InputError(f"{out}: end the name in .xlsx or .csv.")
    table = Table(["id", "coder", "question", "output", "answer", "label", *["rule suggests"] * suggest], [])
    for case in cases:
        cells = [_id(coder, case), coder.name, case.question, case.output, case.answer, case.label or ""]
        table.rows.append([printable(cell)[-_CELL_CHARS:] for cell in (*cells, *[case.suggestion or ""] * suggest)])
    with export.replacing(out, coder.database) as draft:
        if out.suffix.lower() == ".csv":
            draft.write_bytes(export.as_csv(table).encode("utf-8-sig"))
        else:
            _workbook(table, CHOICES[coder.task], draft)
    say(f"Wrote {len(cases)} replies to {out}. {ASKS[coder.task]}")
    say(f"Fill in `label` with {' or '.join(CHOICES[coder.task])}, and take it in with --from.")


def _id(coder: Coder, case: Case) -> str:
    return f"{coder.task}-{case.job}"


def _workbook(table: Table, choices: Sequence[str], out: Path) -> None:
    import openpyxl
    from openpyxl.styles import Alignment
    from openpyxl.worksheet.datavalidation import DataValidation

    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    for line, row in enumerate([table.columns, *table.rows], 1):
        for column, text in enumerate(row, 1):
            cell = sheet.cell(line, column, text.replace("\ufffe", "").replace("\uffff", ""))
            cell.data_type, cell.number_format = "s", "@"  # never a formula
            cell.alignment = Alignment(wrap_text=True, vertical="top")
    sheet.column_dimensions["C"].width, sheet.column_dimensions["D"].width = 45, 90
    sheet.freeze_panes = "A2"
    sheet.add_data_validation(DataValidation("list", f'"{",".join(choices)}"', sqref=f"F2:F{len(table.rows) + 1}"))
    book.save(out)


def read_sheet(coder: Coder, cases: Sequence[Case], file: Path) -> None:
    """All of its labels are stored, or none. A blank one is left for later."""
    jobs = {_id(coder, case): case.job for case in cases}
    labels: dict[str, str] = {}
    for row in (rows := read_rows(file)):
        if row["id"] not in jobs:
            raise row.error(f"{row['id']!r} is no reply of this database's `{coder.task}` task")
        if (name := row.get("coder") or coder.name) != coder.name:
            raise row.error(f"this sheet is {name}'s, not {coder.name}'s")
        if "label" in row.cells and not row.get("label"):
            continue
        if not (label := coder.choice(row["label"])):
            raise row.error(f"the label must be {' or '.join(CHOICES[coder.task])}, not {row['label'][:40]!r}")
        if labels.setdefault(jobs[row["id"]], label) != label:
            raise row.error("an earlier line gives this reply another label")
    coder.save(labels)
    say(f"Stored {len(labels)} labels from {len(rows)} rows.")
