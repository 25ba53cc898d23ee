"""A record's text and equation, with the numbers of each found."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction

from jostle.jobs.arithmetic import expression, numerals
from jostle.jobs.arithmetic.numerals import Numeral
from jostle.jobs.reading import golds
from jostle.jobs.templates.units import MEASURE_WORD

NUMBER = re.compile(r"[0-9]+/[0-9]+|[0-9]+(?:\.[0-9]+)?%?")
_UNIT = re.compile(
    rf"万?(?:{MEASURE_WORD.pattern}|[a-zA-Z]+|[人名位个只本页棵株台件辆箱袋筐盒张根支枝块条头瓶桶包套双朵枚次倍道间]|时)"
)


class Rejected(Exception):
    """The message is the reason, in words that many records share."""


@dataclass(frozen=True)
class Mention:
    """A number in the text."""

    numeral: Numeral
    before: str
    after: str

    @property
    def unit(self) -> str:
        found = _UNIT.match(self.after)
        return found[0] if found and self.numeral.form != "percent" else ""


@dataclass(frozen=True)
class Record:
    text: str
    mentions: list[Mention]
    equation: str
    """With each number in brackets of this kind: ⟨3/8⟩."""
    numbers: list[Fraction]
    """The equation's."""
    answer: Fraction

    @property
    def asked_unit(self) -> str:
        found = re.findall(rf"(?:多少|几)({_UNIT.pattern})", self.text)
        return found[-1] if found else ""


def tidy(text: str) -> str:
    """Undoes the data sets' own markup, so that a problem reads as its textbook had it."""
    text = "".join(unicodedata.normalize("NFKC", c) if c.isalnum() or c == "％" else c for c in text.strip())
    text = re.sub(r"\(\(\(\)\)/\(\(\)\)\)", "几分之几", text)
    text = re.sub(r"(?<![0-9])\(([0-9]+/[0-9]+)\)", r"\1", text)
    text = re.sub(r"=(?=多少|几|百分之几)", "是", text)
    text = re.sub(r"=[？?．。]?$", "是多少？", text)
    text = re.sub(r"(?<![0-9])．|．(?![0-9])", "。", text).replace("．", ".")
    return re.sub(r"((?:多少|几)[^，。？]*)。?$", r"\1？", text)


def parse(text: str, equation: str, answer: str) -> Record:
    text = tidy(text)
    if re.search(r"[0-9]\([0-9]", text):
        raise Rejected("a mixed number or a label in brackets")
    if re.search(r"[{}*+=^×÷\[\]()<>]|[-/]", re.sub(r"/(?=[\u4e00-\u9fff]|[a-z])", "", NUMBER.sub("0", text))):
        raise Rejected("the text holds a formula")
    try:
        mentions = [Mention(numerals.parse(m[0]), text[: m.start()], text[m.end() :]) for m in NUMBER.finditer(text)]
    except ValueError:
        raise Rejected("a number that cannot be read") from None
    if [str(mention.numeral) for mention in mentions] != NUMBER.findall(text):
        raise Rejected("a number that is not in its simplest form")

    source = equation.replace(" ", "").removeprefix("x=").replace("[", "(").replace("]", ")").replace("^", "**")
    # A fraction that the text states is one number. Any other is a division.
    stated = {str(mention.numeral) for mention in mentions}
    source = re.sub(r"\(([0-9]+/[0-9]+)\)", lambda m: f"⟨{m[1]}⟩" if m[1] in stated else m[0], source)
    source = re.sub(r"⟨.*?⟩|\*\*[0-9]|([0-9]+(?:\.[0-9]+)?%?)", lambda m: f"⟨{m[1]}⟩" if m[1] else m[0], source)
    try:
        numbers = [numerals.parse(found).value for found in re.findall("⟨(.*?)⟩", source)]
        tree = expression.parse(re.sub("⟨(.*?)⟩", lambda m: f"({numerals.parse(m[1]).value})", source)).tree
        computed = expression.evaluate(tree, {})
    except (ValueError, KeyError, ArithmeticError):
        raise Rejected("the equation cannot be read") from None
    if computed != golds.value(golds.exact(answer)):
        raise Rejected("the equation does not give the answer")
    if len(numbers) < 2 or computed <= 0:
        raise Rejected("the equation has no step, or no positive answer")
    return Record(text, mentions, source, numbers, computed)
