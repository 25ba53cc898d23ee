"""A table for a terminal."""

from collections.abc import Sequence

from rich.cells import cell_len

from jostle.tools.tables.catalogue import Shown
from jostle.tools.terminal import WIDTH, clip, grid, paragraph, printable

_NARROWEST = 10


def plain(tables: Sequence[Shown]) -> str:
    parts = []
    for table in tables:
        parts.append(f"== {table.title} ==")
        for block in table.blocks:
            lines = [*map(paragraph, block.heading.split("\n")), _grid(table, block.rows)]
            parts.append("\n".join(filter(None, [*lines, *map(paragraph, block.remarks)])))
        parts.append(paragraph(table.note))
    return "\n\n".join(filter(None, parts))


def _grid(table: Shown, rows: Sequence[Sequence[str]]) -> str:
    """Where it would be too wide, its widest column of names is shortened."""
    widths = [max(cell_len(printable(cell)) for cell in column) for column in zip(table.header, *rows, strict=True)]
    gap = 2 if sum(widths) + 2 * (len(widths) - 1) <= WIDTH else 1
    widest = max(range(max(1, table.left)), key=widths.__getitem__)
    room = max(_NARROWEST, WIDTH - sum(widths) - gap * (len(widths) - 1) + widths[widest])
    fitted = [[clip(cell, room) if index == widest else cell for index, cell in enumerate(row)] for row in rows]
    return grid(table.header, fitted, left=table.left, gap=gap)
