"""Writing to the terminal. Results go to standard output, and everything else to standard error."""

import re
import sys
import textwrap
from collections.abc import Iterable, Sequence

import orjson
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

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


def as_text(value: object) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def paragraph(text: str) -> str:
    return textwrap.fill(printable(text), 80, break_on_hyphens=False)
