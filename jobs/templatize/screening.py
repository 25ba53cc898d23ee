"""Which of a record's numbers may change.

An equation shows what was computed with these numbers, and not what would be with others. So a record passes only
if every number in its text has one evident role in its equation, and nothing in its words ties the numbers together.
"""

import re
import tomllib
from collections import Counter
from fractions import Fraction
from pathlib import Path

from jostle.jobs.templates.units import MEASURE_WORD
from jostle.jobs.templatize.record import Mention, Record, Rejected

_TRAPS: dict[str, str] = tomllib.loads(Path(__file__).with_name("traps.toml").read_text("utf-8"))
_HARMLESS_WORDS = "商[店场品家贩城厦]|除草|大?楼房|教学楼"
"""These words only look like traps: 商店 is a shop and no quotient (商), and 除草 is weeding and no division (除)."""
_QUESTION_WORDS = r"多少|(?<!之)几(?!分之)|之几|(?<![要需])求(?![^，。]*(?:多少|几))|多[长远高宽深重大]"
_SHAPES = r"圆|方形|方体|梯形|边形|[直半]径|周长|棱|表面积"
_IMPLIES_TWO = r"两[^地城车队人站港村]|一半|往返|来回|中点|半|同样多|相等|一样多"
_CONVERSION_FACTORS = {10, 60, 100, 1000, 10000}
_UNIT_FAMILIES = ({"克", "千克", "吨"}, {"毫米", "厘米", "分米", "米", "千米"}, {"秒", "分钟", "小时"}, {"毫升", "升"})
_WORD_VALUES = dict(zip("两二三四五六七八九十", (2, 2, 3, 4, 5, 6, 7, 8, 9, 10), strict=True))
_PI = Fraction("3.14")


def variables(record: Record) -> list[Mention]:
    """Returns the numbers in the text that may change, or raises Rejected."""
    wording = re.sub(_HARMLESS_WORDS, "", record.text)
    for reason, pattern in _TRAPS.items():
        if re.search(pattern, wording):
            raise Rejected(reason)
    if len(re.findall(_QUESTION_WORDS, record.text)) != 1 or record.text.count("？") > 1:
        raise Rejected("it does not ask exactly one question")

    uses = Counter(record.numbers)
    labels = [mention for mention in record.mentions if _is_label(mention)]
    if any(uses[label.numeral.value] and label.numeral.value != 1 for label in labels):
        raise Rejected("a label has the value of a number in the equation")
    givens = [mention for mention in record.mentions if mention not in labels and mention.numeral.value != _PI]
    values = [given.numeral.value for given in givens]
    if len(set(values)) < len(values):
        raise Rejected("two givens are equal, so the equation does not say which is which")
    if not all(uses[value] for value in values):
        raise Rejected("a given is unused")
    for given in givens:
        _check_given(record, given, uses[given.numeral.value])
    _check_asked_unit(record)
    shares = [given for given in givens if given.numeral.form != "decimal" and not given.unit]
    # In "用去1/3，又用去1/4", the second share may be of the whole or of the rest.
    if len(shares) > 1 and any(re.search("[走去了掉出完]$", share.before) for share in shares[1:]):
        raise Rejected("it is unclear what a fraction is a fraction of")
    constants = _constants(record)
    if uses.keys() - values - constants:
        raise Rejected("the equation has a number that the text does not state in digits")
    # A 1 is "per one" or "the whole" as often as it is a quantity, so it stays.
    found = [given for given in givens if given.numeral.value != 1]
    if any(given.numeral.value in constants for given in found):
        raise Rejected("a given equals a constant that the equation may need")
    if not found:
        raise Rejected("no number can change")
    return found


def _is_label(mention: Mention) -> bool:
    """Says whether the number names something, such as a year, a month, a class or a rank, and is no quantity."""
    if mention.numeral.form != "decimal":
        return False
    is_year = 1900 < mention.numeral.value < 2100 and mention.after.startswith("年")
    suffix = re.match(r"月份|月[^租薪]|年级|（[0-9一二三四]）|）班|班|号|、[0-9一二三四五六]|[一1]”", mention.after)
    return is_year or bool(suffix) or mention.before.endswith("第")


def _check_given(record: Record, given: Mention, uses: int) -> None:
    value = given.numeral.value
    if value.denominator == 1 and 1 < value < 10:
        # The 3 of "这3天" or of "甲、乙、丙3人" cannot change unless the list does.
        follows_list = re.search(r"([这那]|[、和][^，。、]{1,3}|[：:][0-9]+[：:][0-9]+[^，。]*)$", given.before)
        if follows_list and given.unit in "人个名位天次":
            raise Rejected("a number counts the things that the text lists")
        if not given.unit and not re.match(r"[：:，。？的与和多少比分排行组周圈份层段]|[节站年]", given.after):
            raise Rejected("a small number has no evident meaning")
    # These are numbers in words, each with the next character. Labels such as 第三 and 五年级 are left out.
    for word, unit in re.findall(r"(?<!第)([两二三四五六七八九十])(?!年级|月|[班车]|（)(.?)", record.text):
        if _WORD_VALUES[word] == value and (uses > 1 or unit == given.unit):
            raise Rejected("a given equals a number in words")
    if re.search(r"[0-9][元米时吨]$", given.before):  # as in 3元5角
        raise Rejected("a quantity in two units")
    # "乙比甲多修了1/9" is a ninth of what 甲 did, and some records take it for a ninth of the whole.
    is_share = given.numeral.form != "decimal" and not given.unit
    if is_share and re.search(r"比[^，。]*[多少][^，。的]{0,2}$", given.before):
        term = re.escape(f"⟨{given.numeral}⟩")
        is_used_as_factor = re.search(rf"(⟨1⟩[-+]|[*/]){term}|{term}([*/]|\+⟨1⟩)", record.equation)
        if not is_used_as_factor:
            raise Rejected("it is unclear what a fraction is a fraction of")


def _check_asked_unit(record: Record) -> None:
    """A question in grams about a story in kilograms needs a conversion, which some records forget."""
    for family in _UNIT_FAMILIES:
        if record.asked_unit in family:
            stated = set(MEASURE_WORD.findall(record.text.rpartition("多少")[0])) & family
            if stated and record.asked_unit not in stated and not _CONVERSION_FACTORS & set(record.numbers):
                raise Rejected("it asks in another unit, and the equation does not convert")


def _constants(record: Record) -> set[Fraction]:
    """Returns the numbers that the equation may use although the text only implies them."""
    allowed = {1}
    if re.search(_SHAPES, record.text):
        allowed |= {2, 4}
        if "方体" in record.text:  # a cuboid has 6 faces and 12 edges
            allowed |= {6, 12}
        if "锥" in record.text:  # a cone is a third of its cylinder
            allowed.add(3)
    stated_twos = sum(mention.numeral.value == 2 for mention in record.mentions)
    if re.search(_IMPLIES_TWO, record.text) and record.numbers.count(Fraction(2)) > stated_twos:
        allowed.add(2)
    units = {mention.unit for mention in record.mentions} | {record.asked_unit}
    for family in ("米|里|m", "克|吨|g", "秒|分|时", "元|角", "升|立方", "公顷|平方"):
        related_units = [unit for unit in units if re.search(family, unit)]
        if len(related_units) > 1:
            allowed |= _CONVERSION_FACTORS
    return {*map(Fraction, allowed), _PI}
