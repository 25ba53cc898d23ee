"""Telling a refused parameter, which would fail every request, from a fault of one request."""

import re
from collections.abc import Collection

from jostle.engine.api.reply import ApiError

_THINKING_FIELDS = ("thinking", "enable_thinking", "thinking_budget", "chat_template_kwargs")
_CAP_FIELDS = ("max_tokens", "max_completion_tokens")
_ABOUT_THE_PROMPT = re.compile(r"(?i)context|too long|input length|prompt|token limit of|超长")
_ABOUT_THINKING = re.compile(r"(?i)thinking|思考")


def cure(error: ApiError, sent: Collection[str]) -> str | None:
    """If the error blames one of the fields that were sent, returns the change to jostle.toml that avoids it."""
    if _ABOUT_THE_PROMPT.search(error.message):
        return None
    candidates = [field for field in sent if field not in ("model", "messages")]
    words = [error.parameter, *re.findall(r"[a-z_]+", error.message.lower())]
    field = next((word for word in words if word in candidates), None)
    if field in _THINKING_FIELDS or (not field and _ABOUT_THINKING.search(error.message)):
        switches = [name for name in _THINKING_FIELDS if name in sent and name != "thinking_budget"]
        return f'change `thinking`, or set omit = ["{switches[0]}"]' if switches else "change `thinking`"
    if field in _CAP_FIELDS:
        other = "max_completion_tokens" if field == "max_tokens" else "max_tokens"
        return f'lower `max_tokens`, or set cap_field = "{other}"'
    if field == "stream":
        return "change `stream`"
    return f'set omit = ["{field}"]' if field else None
