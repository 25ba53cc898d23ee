"""Which of the numbers in one sentence it offers as the answer."""

import re
from dataclasses import dataclass
from itertools import pairwise

from jostle.jobs.arithmetic import measures
from jostle.jobs.grading import quantities
from jostle.jobs.grading.discourse import CONCLUDES
from jostle.jobs.grading.markup import BOX, END_BOX
from jostle.jobs.grading.quantities import Quantity
from jostle.jobs.grading.question import Question, grams

_NEAR = 40
_CLAUSE_END = re.compile("[，；;]|, ")
_OPERAND = re.compile(
    r"[xyz](?![a-z])|(?:/\w{1,8})?[)⟧]{0,3}(?: [A-Za-z/]{1,20}){0,2} ?"
    r"(?:[=≈×÷*^²³/](?![A-Za-z\u4e00-\u9fff])|[+\-x] ?[(0-9]|[乘除加减][以上去]? ?[0-9])"
)
_AFTER_OPERATOR = re.compile(r"(?:[×÷*+/^]|[0-9)%a-z] ?-|[0-9] x|[0-9] ?[乘除加减][以上去]?) ?\(?$")
_DENIED = re.compile(
    r"(?:不是|并非|而非|不等于|不为|不应是|不可能是|不需要?|不用|不必|≠|[误错][算写认看当以答][成为]|排除"
    r"|\bnot|rather than|instead of|n't) ?[\"“]?$"
)
_DENIED_AFTER = re.compile(
    r"[\"”)]?[^，。；0-9]{0,6}(?:是错的|是错误|不对|不正确|有误|无关|多余|干扰|用不[上到]|不影响|舍去|不合题意|不符合)"
    r"|[^,.;0-9]{0,25}(?:is (?:wrong|incorrect)|irrelevant)"
)
_SIDE = re.compile(
    r"\s*(?:其中|其余|其[他它]|比|较|即|合|折合|也就是|相当于|这时|此时|届时|超|还剩|另|而|但|因为|由于|如果|若|要是|假如|除|不含|包[括含]"
    r"|正好|平均|(?i:including|because|since|if|while|with|leaving|or|as)\b)"
)
_THAT_IS = re.compile(r"\s*(?:即|也就是)")
_RESULT = re.compile(r"(?:[=≈是为得需要有共]|等于|总共|\bis|\bare|\bbe|total of) ?约? ?⟦?$")
_OR = re.compile(
    r"⟧?[^0-9。；]{0,4}?[,， ]{0,2}(?:或者?|还是|也?[有可]?可能|也许|要么|\bor\b)[^0-9。；]{0,10}"
    r"|⟧? ?(?:到|至|~|-|to) ?⟦?"
)


@dataclass(frozen=True)
class Candidate:
    quantity: Quantity
    text: str
    score: float
    """Above 0 it is new, and nothing speaks against it. From `FITS` on it also has the unit that was asked for."""
    relevance: float
    """The share of the question's own words with which it is introduced."""
    hedged: bool = False


FITS = 3


def _unit_score(quantity: Quantity, question: Question) -> float:
    if question.percent or question.tenths or question.fraction:
        if quantity.form in ("percent", "tenths", "ratio"):
            wanted = "tenths" if question.tenths else "percent" if question.percent else "ratio"
            return FITS if quantity.form == wanted else 2
        if question.percent and not quantity.unit and 0 < quantity.value < 1:
            return 1.5
        return -2 if quantity.unit else FITS if question.fraction and quantity.value.denominator > 1 else 0
    if question.unit and quantity.form in ("percent", "tenths", "ratio") and question.unit != "倍":
        return -2
    if not quantity.unit or not question.unit:
        return FITS if quantity.scale == question.scale > 1 else 0
    if (
        quantity.unit == question.unit
        or {quantity.unit, question.unit} <= set("人名位个")
        or (quantity.unit, question.unit) == ("块", "元")
    ):
        return FITS
    if measures.factor(quantity.unit, question.unit):
        return FITS - 1
    return (
        0
        if "个" in (quantity.unit, question.unit) and {quantity.unit, question.unit}.isdisjoint(measures.UNITS)
        else -2
    )


def _counts(after: str, noun: str) -> bool:
    """Whether the words after a number name what the question counts."""
    return bool(noun and re.match(rf"⟧? ?(?:(?!and |of )[a-z-]{{1,15}} )?{noun}", after, re.I))


def _relevance(clause: str, after: str, question: Question) -> float:
    """Where a reply gives several results, the one meant is introduced in the question's own words."""
    said = re.split(r"[0-9](?![a-z])", re.sub(r"[0-9(][0-9.+\-×÷*/() ]*= ?$", "", clause))[-1]
    if bool(re.match("[没未]", said)) > bool(re.search("[没未]", question.ask)):
        return 0
    near = grams(said + " " + re.split("[，；,;0-9]", after)[0])
    return len(question.ask_grams & near) / len(question.ask_grams) if near and question.ask_grams else 0


def _score(sentence: str, quantity: Quantity, question: Question) -> float | None:
    """None for a number that is being calculated with, or denied."""
    before, after = sentence[max(0, quantity.start - _NEAR) : quantity.start], sentence[quantity.end :][:_NEAR]
    if _OPERAND.match(after) or _DENIED_AFTER.match(after) or _AFTER_OPERATOR.search(before) or _DENIED.search(before):
        return None
    *previous, clause = _CLAUSE_END.split(sentence[: quantity.start])
    is_result = bool(re.search("[=≈] ?$", before))
    score = 1 + _unit_score(quantity, question) + (not quantity.unit and _counts(after, question.noun))
    rewritten = quantity.scale > 1 and sentence[quantity.start : quantity.end] not in question.text
    if not is_result and not rewritten:
        if (quantity.value, quantity.unit) in question.givens:
            score -= 2 if _RESULT.search(before) else 4
        elif quantity.value in question.values:
            score -= 0.5
    if quantity.in_words:
        # 一 and 两 are often mere articles, but not at the end of a phrase.
        ends = bool(re.match(r"[，。；!⟧]|$", after)) and (quantity.unit == question.unit or not question.unit)
        fits = ends or (quantity.unit in measures.UNITS and quantity.unit == question.unit)
        score -= 2.5 if quantity.value in (1, 2) and not (fits or _RESULT.search(before)) else 0.2 if ends else 0.5
    if quantity.ordinal:
        score += FITS if question.ordinal else -5
    if quantity.value == 1 and before.endswith("每"):
        score -= 4
    if clause.count("(") > clause.count(")"):
        score -= 2.5
    if previous and _THAT_IS.match(clause) and not re.search("[0-9](?![a-z])", previous[-1]):
        clause = previous[-1] + clause  # "……是2x，即16岁" is one statement
    elif quantity.unit and quantity.unit == question.unit and re.fullmatch(r"\s*(?:即|也就是|折?合)说? ?", clause):
        pass  # it is being put in the unit that was asked for
    elif previous and _SIDE.match(clause) and clause.strip()[:2] not in question.ask:
        score -= 1.5
    score += 4 * (clause.count(BOX) > clause.count(END_BOX)) + 0.3 * bool(_RESULT.search(before)) + 0.7 * is_result
    score += 1.5 * bool(CONCLUDES.search(sentence, 1, quantity.start) or re.match("最[后终]|总共|[合共总]计", clause))
    score += 2 * _relevance(clause, after, question)
    return None if (quantity.in_words or quantity.ordinal) and score < 0 else score


def best(sentence: str, question: Question, *, first: bool = False) -> Candidate | None:
    """Of equals, the last; or with `first`, as after an answer marker, the first."""
    scored = [(q, score) for q in quantities.find(sentence) if (score := _score(sentence, q, question)) is not None]
    if not scored:
        return None
    lean = -0.01 if first else 0.01
    index = max(range(len(scored)), key=lambda i: scored[i][1] + lean * i + first * (scored[i][0].start < 2) * 2)
    chosen, score = scored[index]
    relevance = _relevance(_CLAUSE_END.split(sentence[: chosen.start])[-1], sentence[chosen.end :], question)
    if either := re.search(r"不是[^，。；]{1,12}就是$", sentence[: chosen.start]):
        return Candidate(chosen, sentence[either.start() : chosen.end], score, relevance, hedged=True)
    for (a, _), (b, _) in pairwise(scored[max(0, index - 1) : index + 2]):
        between = sentence[a.end : b.start]
        ranged = between.strip() in ("和", "与", "and") and re.search("between|之间", sentence)
        if (ranged or _OR.fullmatch(between)) and not _same(a, b):
            return Candidate(chosen, sentence[a.start : b.end], score, relevance, hedged=True)
    return Candidate(
        chosen, sentence[chosen.start : chosen.end].replace(END_BOX, "").replace("(", ""), score, relevance
    )


def _same(a: Quantity, b: Quantity) -> bool:
    """One quantity in two forms, such as "1/3, or 0.33", is no hedge."""
    share = (measures.factor(a.unit, b.unit) or 1) if a.unit and b.unit else 1
    x, y = (q.value * (314 if q.form == "pi" else 100) for q in (a, b))
    coarsest = max((q.precision or 0) * 100 for q in (a, b) if q.value.denominator > 1 or q is a)
    return abs(x * share - y) * 2 <= (coarsest if a.value.denominator > 1 < b.value.denominator else 0)
