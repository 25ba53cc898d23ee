"""A table for a terminal."""

from collections.abc import Sequence

from jostle.tools.tables.catalogue import Shown
from jostle.tools.terminal import grid, paragraph, printable


def plain(tables: Sequence[Shown]) -> str:
    parts = []
    for table in tables:
        parts.append(f"== {table.title} ==")
        for block in table.blocks:
            lines = [printable(block.heading), grid(table.header, block.rows, left=table.left, gap=1)]
            parts.append("\n".join(filter(None, [*lines, *map(paragraph, block.remarks)])))
        parts.append(paragraph(table.note))
    return "\n\n".join(filter(None, parts))
