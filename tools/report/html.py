"""Filling the templates. Every value is escaped, and only a chart's SVG is not."""

import difflib
import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from jostle.jobs.presentation.text import printable
from jostle.tools.report import definitions

_HERE = Path(__file__).parent
_MOST_WORDS = 3000
"""Beyond this, comparing word by word is slow, and lines are compared."""


def _words(question: str) -> list[str]:
    import rjieba

    runs = re.findall(r"[0-9]+(?:[./][0-9]+)?%?|[A-Za-z]+|[\u4e00-\u9fff]+|.", question, re.S)
    return [word for run in runs for word in (rjieba.cut(run) if "\u4e00" <= run[0] <= "\u9fff" else [run])]


def changes(own: str, other: str) -> list[tuple[str, bool]]:
    """Cuts `own` into pieces, and says of each whether `other` lacks it."""
    a, b = _words(own), _words(other)
    if max(len(a), len(b)) > _MOST_WORDS:
        a, b = own.splitlines(keepends=True), other.splitlines(keepends=True)
    opcodes = difflib.SequenceMatcher(None, a, b, autojunk=len(a) > _MOST_WORDS).get_opcodes()
    return [("".join(a[start:end]), tag != "equal") for tag, start, end, _, _ in opcodes if end > start]


@cache
def _environment() -> jinja2.Environment:
    def finalize(value: object) -> object:
        return printable(value) if type(value) is str else value

    loader = jinja2.FileSystemLoader(_HERE / "templates")
    options: dict[str, Any] = {"trim_blocks": True, "lstrip_blocks": True, "undefined": jinja2.StrictUndefined}
    return jinja2.Environment(loader=loader, autoescape=True, finalize=finalize, **options)


def render(template: str, language: str, **values: object) -> str:
    wording = definitions.wording(language)
    helpers = {"say": wording.say, "word": wording.word, "changes": changes}
    return _environment().get_template(template).render(language=language, **helpers, **values)
