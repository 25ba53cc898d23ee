"""Models that write and judge text for a study. Their calls go through `ask`, and so are stored and resumable."""

import json
import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

ROUNDS = 3

Agent = Callable[[str, int], Awaitable[str]]
"""Takes a prompt and a round, and returns a reply. The round is the sample index, so a second try is a new call."""
T = TypeVar("T")


class SentBack(Exception):
    """An agent's reply was rejected. The message goes into the next round's prompt."""


def prompt(file: Path, **fields: object) -> str:
    """Fills `{field}` in one pass, so that braces in a problem stay text."""
    text = file.read_text("utf-8").strip()
    return re.sub(r"\{(\w+)\}", lambda match: str(fields[match[1]]), text).strip()


def fields(reply: str, *names: str) -> dict[str, Any]:
    """Returns the last JSON object in the reply that has these keys. Its numbers stay text, and so exact."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, strict=False)
    openings = list(re.finditer(r'\{\s*"', reply))
    for opening in reversed(openings[-50:]):
        try:
            found, _ = decoder.raw_decode(reply, opening.start())
        except (ValueError, RecursionError):
            continue
        has_fields = all(isinstance(found.get(name), str | bool) for name in names)
        if has_fields and "\\ud" not in repr(found):  # a lone surrogate could not be stored
            return dict(found)
    raise SentBack(f"JSON: {', '.join(names)}?")


def tagged(reply: str, name: str) -> str:
    """Returns the text of the last <name> element. Unlike JSON, this leaves LaTeX's backslashes alone."""
    head, closed, _ = reply.rpartition(f"</{name}>")
    _, opened, text = head.rpartition(f"<{name}>")
    if not (closed and opened and text.strip()):
        raise SentBack(f"<{name}>...</{name}>?")
    return text.strip()


async def in_rounds(attempt: Callable[[int, str], Awaitable[T]]) -> T | None:
    """Calls `attempt` until it does not raise `SentBack`, and returns None if the rounds run out.

    `attempt` gets the round and the reason that the previous one was sent back.
    """
    reason = ""
    for round_ in range(ROUNDS):
        try:
            return await attempt(round_, reason)
        except SentBack as error:
            reason = str(error)[:500]
    return None
