"""Keeping text as text in a CSV file that a spreadsheet will open, and reading it back."""

import re

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_CONVERTED = re.compile(
    r"\s*[=+\-@＝＋－＠]|[\t\r]"  # a formula
    r"|(?:\s*[0-9]{1,4}(?:[ .]?[-/:：年月日 ][ 0-9]{0,4}|\.[0-9]{1,2}\.[0-9]{1,4}){1,7}[.0-9]{0,7} ?(?:[ap]m?)?"
    rf"|[0-9]{{1,2}} ?[ap]m?|[0-9]{{0,2}}[-/ ]?{_MONTH}[-/ ,0-9]{{1,10}}|[0-9]{{1,2}}[-/ ]?{_MONTH}"  # a date or time
    r"|0[0-9]+|[0-9.]{16,}|[0-9.]+e[-+]?[0-9]+|\([0-9.,]+\))\s*\Z",  # a number that would be written otherwise
    re.I,
)
_NEGATIVE_NUMBER = re.compile(r"-[0-9.]{1,15}")


def guard(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would turn into a formula, a date or another number."""
    if _CONVERTED.match(text.lstrip("'")) and not _NEGATIVE_NUMBER.fullmatch(text):
        return f"'{text}"
    return text


def unguard(text: str) -> str:
    """Removes a leading apostrophe only if `guard` would have put it there."""
    return text[1:] if text.startswith("'") and guard(text[1:]) == text else text
