"""Finding a reply's final answer."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction

_NUMBER = re.compile(
    r"(?P<sign>(?<![0-9A-Za-z)%])-)?"
    r"(?:(?P<whole>[0-9]{1,30})又)?"
    r"(?P<top>[0-9]{1,3}(?:,[0-9]{3}){1,9}(?![0-9])(?:\.[0-9]{1,30})?|[0-9]{1,30}(?:\.[0-9]{1,30})?)"
    r"(?:/(?P<bottom>[1-9][0-9]{0,30}))?(?P<percent> ?%)?"
)
_MARKER = re.compile(
    r"答案(?:是|为)?\s{0,3}:|答案[是为]|答\s{0,3}:|(?i:answer)(?: is|\s{0,3}:)|^#### (?=-?[0-9])", re.M
)
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]{0,200}\}){0,200})\}")


@dataclass(frozen=True)
class Answer:
    value: Fraction
    text: str
    final: bool
    """The reply called it the answer, and went on far enough to show that the number was complete."""


def extract(question: str, reply: str) -> Answer | None:
    text = _plain(reply.rpartition("</think>")[2])
    if boxes := _BOXED.findall(text):
        return _pick(question, boxes[-1], final=True)
    for marker in reversed(list(_MARKER.finditer(text))[-20:]):
        line, ended, _ = text[marker.end() : marker.end() + 500].lstrip().partition("\n")
        if answer := _pick(question, line.rpartition("=")[2], final=bool(ended) or line.endswith("。")):
            return answer
    numbers = list(_NUMBER.finditer(text))
    return _answer(numbers[-1], final=False) if numbers else None


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("\\%", "%").replace("{,}", ",")
    text = re.sub(r"(?<=[0-9]) ?(?=\\[dt]?frac)", "又", text)
    text = re.sub(r"\\[dt]?frac\{([0-9]{1,30})\}\{([0-9]{1,30})\}", r"\1/\2", text)
    return re.sub(r"\*\*|\$|\\[()\[\]]|\^\{?[23]\}?", "", text)


def _pick(question: str, sentence: str, *, final: bool) -> Answer | None:
    """An answer sentence often repeats a given, so a number that the question lacks comes first."""
    given = {match[0] for match in _NUMBER.finditer(_plain(question))}
    found = list(_NUMBER.finditer(sentence))
    new = [match for match in found if match[0] not in given]
    return _answer(new[0] if new else found[-1], final=final) if found else None


def _answer(match: re.Match[str], *, final: bool) -> Answer:
    value = int(match["whole"] or 0) + Fraction(match["top"].replace(",", "")) / int(match["bottom"] or 1)
    return Answer(value * (-1 if match["sign"] else 1) / (100 if match["percent"] else 1), match[0], final)
