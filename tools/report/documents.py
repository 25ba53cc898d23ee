"""A table as Markdown or LaTeX, for a paper. Cells are escaped, so none is read as markup."""

import re
from collections.abc import Sequence

from jostle.jobs.presentation.text import printable
from jostle.tools.report.tables import Table

_LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "×": r"$\times$",
}


def _one_line(text: str) -> str:
    return " ".join(printable(text.replace("\n", "; ")).split())


def markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~#]", r"\\\g<0>", _one_line(text))

    def row(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(escape, cells))} |"

    rule = "|" + "".join(":--|" if index < table.text_columns else "--:|" for index in range(len(table.header)))
    parts = [f"## {table.title}"]
    for block in table.blocks:
        lines = "\n".join([row(table.header), rule, *map(row, block.rows)])
        remarks = "\n".join(f"- {escape(remark)}" for remark in block.remarks)
        parts += [escape(block.heading), lines, remarks]
    return "\n\n".join(filter(None, [*parts, escape(table.note)])) + "\n"


def latex(table: Table) -> str:
    def escape(text: str) -> str:
        return "".join(_LATEX_ESCAPES.get(character, character) for character in _one_line(text))

    def row(cells: Sequence[str]) -> str:
        return " & ".join(map(escape, cells)) + r" \\"

    alignment = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    parts = ["% Needs the package booktabs, and for Chinese, ctex."]
    for block in table.blocks:
        caption = f"{table.title} ({block.heading})." if block.heading else f"{table.title}."
        lines = [
            r"\begin{table}[htbp]\centering\small",
            rf"\caption{{{escape(caption)} {escape(table.note)}}}",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            row(table.header),
            r"\midrule",
            *map(row, block.rows),
            r"\bottomrule",
            r"\end{tabular}",
            *(rf"\par{{\footnotesize {escape(remark)}}}" for remark in block.remarks),
            r"\end{table}",
        ]
        parts.append("\n".join(lines))
    return "\n\n".join(parts) + "\n"
