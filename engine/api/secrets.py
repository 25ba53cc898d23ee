"""Keeping keys out of what is stored and shown."""

import re
from collections.abc import Iterator
from typing import Any

from jostle.store.records import digest

_SECRET_NAME = re.compile(
    r"(?i)(?<![a-z])(key|token|auth)$|(api|access|auth)(key|token)|secret|password|authoriz|credential"
)
_RANDOM_RUN = r"(?=[A-Za-z0-9]*[0-9])(?=[A-Za-z0-9]*[A-Za-z])[A-Za-z0-9]{16,}"
_SECRET_VALUE = re.compile(rf"(?<![A-Za-z])(sk[-_]|Bearer )\S{{6}}|{_RANDOM_RUN}")
_SHORTEST = 8
"""A shorter text, such as "EMPTY", is no secret and may be an ordinary word."""
MASK = "[key]"


def _is_secret(name: str, value: object) -> bool:
    if not isinstance(value, str) or len(value) < _SHORTEST or value.startswith("[key"):
        return False
    return bool(_SECRET_NAME.search(name) or _SECRET_VALUE.search(value))


def find(value: object, name: str = "") -> Iterator[str]:
    """Yields each text in a JSON value that is named like a key, or looks like one."""
    if isinstance(value, dict):
        for field, member in value.items():
            yield from find(member, field)
    elif isinstance(value, list):
        for member in value:
            yield from find(member, name)
    elif _is_secret(name, value):
        yield str(value)


def masked(value: Any, name: str = "") -> Any:
    """Returns a JSON value without its keys.

    A text that only looks like a key may be a setting, such as an adapter's id, so a digest still tells two apart.
    """
    if isinstance(value, dict):
        return {field: masked(member, field) for field, member in value.items()}
    if isinstance(value, list):
        return [masked(member, name) for member in value]
    if not _is_secret(name, value):
        return value
    return MASK if _SECRET_NAME.search(name) else f"[key {digest(value)[:8]}]"


def removed(text: str, secrets: list[str]) -> str:
    for secret in secrets:
        if len(secret) >= _SHORTEST:
            text = text.replace(secret, MASK)
    return text


def variable(name: str) -> str:
    """Names a key's variable in a message. What was typed in its place may be the key itself."""
    if re.fullmatch(r"[A-Z][A-Z0-9_]{0,47}", name) and not re.search(_RANDOM_RUN, name):
        return name
    return "the variable that `api_key_env` names"
