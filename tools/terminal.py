"""Writing to the terminal. Results go to standard output, and everything else to standard error."""

import csv
import re
import sys
from collections.abc import Iterable, Sequence

import orjson
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from jostle.store.query import Table

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spells out what a terminal would obey, since a model's or a server's text may hold anything."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "?"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}h{minutes % 60:02}m" if minutes >= 60 else f"{minutes}m{rest:02}s"


def grid(header: Sequence[str], rows: Iterable[Sequence[str]], *, left: int = 1, gap: int = 2) -> str:
    """Aligned columns, in which Chinese counts double. The first `left` are text, and the rest are figures."""
    table = Grid(box=None, padding=(0, gap, 0, 0), pad_edge=False)
    for index, name in enumerate(header):
        table.add_column(Text(printable(name)), justify="left" if index < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 10_000, color_system=None)
    with console.capture() as capture:
        console.print(table)
    return "\n".join(line.rstrip() for line in capture.get().splitlines())


def print_rows(table: Table, style: str) -> None:
    if style == "json":
        print(orjson.dumps(table.dicts()).decode())
    elif style == "csv":
        writer = csv.writer(sys.stdout)
        writer.writerows([_cell(value) for value in row] for row in (table.columns, *table.rows))
    else:
        rows = [["NULL" if value is None else _text(value) for value in row] for row in table.rows]
        print(grid(table.columns, rows, left=len(table.columns)))


def _text(value: object) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _cell(value: object) -> str:
    """A spreadsheet runs text that begins like a formula; an apostrophe keeps it text."""
    text = "" if value is None else _text(value)
    if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", text) and not re.fullmatch(r"-[0-9.]+", text):
        text = f"'{text}"
    return printable(text) if sys.stdout.isatty() else text
