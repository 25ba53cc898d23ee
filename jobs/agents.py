"""Models that write and judge text for a study. Their calls go through `ask`, and so are stored and resumable."""

import json
import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

ROUNDS = 3

Agent = Callable[[str, int], Awaitable[str]]
"""A prompt and a round, to a reply. The round is the sample index, so that a second try is a new call."""
T = TypeVar("T")


class SentBack(Exception):
    """The reason goes into the next round's prompt."""


def prompt(file: Path, **fields: object) -> str:
    """Fills `{field}` in one pass, so that braces in a problem stay text."""
    text = file.read_text("utf-8").strip()
    return re.sub(r"\{(\w+)\}", lambda match: str(fields[match[1]]), text).strip()


def fields(reply: str, *names: str) -> dict[str, Any]:
    """The last JSON object in the reply that has these keys."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, strict=False)
    for brace in reversed(list(re.finditer(r'\{\s*"', reply))[-50:]):
        try:
            found = decoder.raw_decode(reply, brace.start())[0]
        except (ValueError, RecursionError):
            continue
        if all(isinstance(found.get(name), str | bool) for name in names) and "\\ud" not in repr(found):
            return dict(found)
    raise SentBack(f"JSON: {', '.join(names)}?")


def tagged(reply: str, name: str) -> str:
    """The text of the last <name> element. Unlike JSON, this leaves LaTeX's backslashes alone."""
    head, closed, _ = reply.rpartition(f"</{name}>")
    _, opened, text = head.rpartition(f"<{name}>")
    if not (closed and opened and text.strip()):
        raise SentBack(f"<{name}>...</{name}>?")
    return text.strip()


async def in_rounds(attempt: Callable[[int, str], Awaitable[T]]) -> T | None:
    """`attempt` gets the round and the last reason for being sent back. None when the rounds run out."""
    reason = ""
    for round_ in range(ROUNDS):
        try:
            return await attempt(round_, reason)
        except SentBack as error:
            reason = str(error)[:500]
    return None
