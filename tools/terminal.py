"""Writing to the terminal. Results go to standard output, and everything else to standard error."""

import contextlib
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import zip_longest
from pathlib import Path

import orjson
from rich.cells import cell_len, chop_cells

WIDTH = 80
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spells out what a terminal would obey, since a model's or a server's text may hold anything."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(message: str) -> None:
    log(message)
    print(printable(message), file=sys.stderr, flush=True)


_logs: list[Path] = []


def log_to(path: Path) -> None:
    _logs[:] = [path]


def log(message: str) -> None:
    """Into the run's log alone. A full disk is for the database to report."""
    for path in _logs:
        with contextlib.suppress(OSError), path.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"{datetime.now():%Y-%m-%d %H:%M:%S} {printable(message)}\n")


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "?"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}h{minutes % 60:02}m" if minutes >= 60 else f"{minutes}m{rest:02}s"


def grid(header: Sequence[str], rows: Iterable[Sequence[str]], *, left: int = 1, gap: int = 2) -> str:
    """Aligned columns, in which Chinese counts double. The first `left` are text, and the rest are figures."""
    lines = [[printable(cell).expandtabs().split("\n") for cell in row] for row in (header, *rows)]
    widths = [max(cell_len(part) for cell in column for part in cell) for column in zip(*lines, strict=True)]

    def pad(text: str, index: int) -> str:
        space = " " * (widths[index] - cell_len(text))
        return text + space if index < left else space + text

    parts = (part for row in lines for part in zip_longest(*row, fillvalue=""))
    return "\n".join((" " * gap).join(pad(text, i) for i, text in enumerate(part)).rstrip() for part in parts)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def paragraph(text: str) -> str:
    lines = textwrap.wrap(printable(text), WIDTH, break_on_hyphens=False)
    return "\n".join(part for line in lines for part in chop_cells(line, WIDTH))


def clip(text: str, width: int) -> str:
    """A long name loses its middle, since two names often differ only at the end."""
    if cell_len(text := printable(text)) <= width:
        return text
    head = chop_cells(text, (width - 1) // 2)[0]
    return f"{head}…{chop_cells(text[::-1], width - 1 - cell_len(head))[0][::-1]}"
