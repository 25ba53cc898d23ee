"""A table for a terminal."""

import textwrap
from collections.abc import Sequence

from jostle.tools.tables.catalogue import Shown
from jostle.tools.terminal import grid, printable


def plain(tables: Sequence[Shown]) -> str:
    parts = []
    for table in tables:
        parts.append(f"== {table.title} ==")
        for block in table.blocks:
            lines = [printable(block.heading), grid(table.header, block.rows, left=table.left, gap=1)]
            parts.append("\n".join(filter(None, [*lines, *(_wrap(printable(remark)) for remark in block.remarks)])))
        parts.append(_wrap(table.note))
    return "\n\n".join(filter(None, parts))


def _wrap(text: str) -> str:
    return textwrap.fill(text, 80, break_on_hyphens=False)
