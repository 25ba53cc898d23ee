"""What a question asks for, as far as its words show."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import pairwise

from jostle.jobs.arithmetic import measures
from jostle.jobs.grading import markup, quantities

_LONGEST = 4000
_ASKED = re.compile(
    rf"(?:多少|几(?![分何折成])|几(?=分钟)|(?i:how many|how much|, in|answer in))\ ?(?:more |total )?"
    rf"(?P<scale>[百千]?万|亿)?(?P<unit>{quantities.UNIT})?"
)
_ASKS = re.compile(r"多少|几|求|多[长远高宽深重大久]|\?|(?i:how |what |find |calculate )")
_NOUN = re.compile(
    r"(?i:(?:how many|number of) (?:more |total |different )?([a-z]{3,}?)e?s?\b)|(?:多少|几)([\u4e00-\u9fff])"
)
_PERCENT = re.compile(
    r"百分之|百分[比数率点]|(?:率|浓度)(?:[是为约有]|达到|大约){0,3}(?:多少|几|[?=.。])|多少 ?%|(?i:percent)"
)
_SENTENCE_END = re.compile(r"(?<=[。?!\n])|(?<=\. )(?<!\b[MD]r\. )(?<!\bMs\. )(?<!\bMrs\. )")


@dataclass(frozen=True)
class Question:
    text: str
    ask: str
    """The clause that asks."""
    unit: str
    noun: str
    """What it counts, which may be no known unit: the stem "post" for "how many posts"."""
    scale: int
    """10000 for 多少万元."""
    percent: bool
    tenths: bool
    """It asks 几折 or 几成."""
    fraction: bool
    """It asks 几分之几, or for a ratio."""
    ordinal: bool

    @cached_property
    def givens(self) -> frozenset[tuple[Fraction, str]]:
        return frozenset((given.value, given.unit) for given in quantities.find(self.text))

    @cached_property
    def ask_grams(self) -> set[str]:
        return grams(re.sub("多少|几|(?i:how many|how much|what)", " ", self.ask))

    @cached_property
    def values(self) -> frozenset[Fraction]:
        return frozenset(value for value, _ in self.givens)


def grams(text: str) -> set[str]:
    """Word stems, and Chinese characters with their pairs: a cheap measure of what a text is about."""
    words = {word[:5] for word in re.findall(r"[a-z]{3,}", text.lower())}
    runs = re.findall(r"[\u4e00-\u9fff]+", text)
    return words | {a + b for run in runs for a, b in pairwise(run)} | {c for run in runs for c in run}


@lru_cache(256)
def read(question: str) -> Question:
    text = markup.plain(question[-_LONGEST:])
    sentences = [sentence for sentence in _SENTENCE_END.split(text) if _ASKS.search(sentence)] or [text]
    clauses = [clause for clause in re.split("[，；]", sentences[-1]) if _ASKS.search(clause)] or [text]
    asked = [match for match in _ASKED.finditer(clauses[-1]) if match["unit"] or match["scale"]]
    unit, scale = (asked[-1]["unit"] or "", asked[-1]["scale"]) if asked else ("", None)
    if large := re.search(r"(?i)\b(?:in|many)( thousand| million| billion)s?\b", sentences[-1]):
        scale = large[1].lower()
    return Question(
        text,
        clauses[-1],
        quantities.SYNONYMS.get(unit, unit),
        "".join((_NOUN.findall(clauses[-1]) or [""])[-1]).lower(),
        quantities.SCALES.get(scale or "", 1),
        percent=bool(_PERCENT.search(sentences[-1])) and unit not in (*measures.UNITS, "度", "摄氏度"),
        tenths=bool(re.search("(?:几|多少)[折成]", clauses[-1])),
        fraction=bool(re.search("几分之几|比(?:[是为]多少|值)", clauses[-1])),
        ordinal=bool(re.search(r"第几|第多少|名次|(?i:(?:what|which) (?:place|position|floor|day|rank))", clauses[-1])),
    )
