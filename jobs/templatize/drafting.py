"""From a screened record to a template whose new numbers stay close to the record's, and in the same order."""

import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import combinations, islice
from random import Random
from typing import Any

from jostle.jobs.arithmetic import expression, numerals
from jostle.jobs.arithmetic.expression import Node, Operation
from jostle.jobs.arithmetic.numerals import Numeral
from jostle.jobs.templates import draws
from jostle.jobs.templates.problem import Problem
from jostle.jobs.templates.template import ANSWER, Template
from jostle.jobs.templatize import screening
from jostle.jobs.templatize.record import NUMBER, Mention, Record, Rejected, parse

Draft = dict[str, Any]
"""A template as its file will hold it."""

_SPREAD = Fraction(2, 5)
_DRIFT, _RATE_DRIFT = Fraction(5, 2), Fraction(3, 2)
_ENOUGH, _TRIES = 4, 4000
"""A template must give so many instances, each within so many draws, for no seed to come up empty."""
_DENOMINATORS = {False: (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20), True: (2, 3, 4, 5, 6, 8, 10, 12, 20)}
"""That people use for a share, and for a measure."""
_BULK = {"吨", "万元", "公顷", "棵", "台", "件"}
"""Ten times as much of these still makes sense."""


def attempt(dataset: str, id_: str, text: str, equation: str, answer: str) -> Draft | str:
    """The record's template, or the reason why it has none."""
    try:
        return _draft(parse(text, equation, answer), {"dataset": dataset, "id": id_})
    except Rejected as reason:
        return str(reason)


def _draft(record: Record, source: Mapping[str, str]) -> Draft:
    givens = {f"n{index}": mention for index, mention in enumerate(screening.variables(record), 1)}
    names = {mention.numeral.value: name for name, mention in givens.items()}

    def term(match: re.Match[str]) -> str:
        value = numerals.parse(match[1]).value
        return names.get(value) or str(Numeral(value, "decimal"))

    formula = re.sub("⟨(.*?)⟩", term, record.equation)
    steps = _steps(expression.parse(formula).tree)
    values = {name: mention.numeral.value for name, mention in givens.items()}
    for name, step in steps.items():
        values[name] = expression.evaluate(expression.parse(step).tree, values)
    story, question = _sentences(_with_placeholders(record.text, givens))
    result: Draft = {
        "source": {**source, "answer": str(Numeral(record.answer, "decimal"))},
        "topic": "unsorted",
        "relations": [f"{ANSWER} = {formula}"],
        "constraints": list(_constraints(record, givens, values)),
        "givens": {name: {"value": str(m.numeral), **_bounds(m)} for name, m in givens.items()},
        "steps": {name: {"formula": step} for name, step in steps.items()},
        "zh": {"story": story, "question": question},
    }
    # A step far from the record's is how a story turns absurd: a tax of 70%, or a cost of next to nothing.
    # Speeds and rates of work have the least room.
    drift = _RATE_DRIFT if re.search("小时|分钟|秒", record.text) else _DRIFT
    floors = [f"{name} >= {Numeral(values[name] / drift, 'decimal')}" for name in steps]
    ceilings = [f"{name} <= {Numeral(values[name] * drift, 'decimal')}" for name in steps]
    result["constraints"] += floors
    if growing := {name: _long(mention.numeral) for name, mention in givens.items() if _can_grow(record, mention)}:
        longer = result | {
            "givens": result["givens"] | {n: result["givens"][n] | {"long": growing[n]} for n in growing}
        }
        if _gives_enough(longer, long=False) and _gives_enough(longer, long=True):
            return longer
    result["constraints"] += ceilings
    if not _gives_enough(result, long=False):
        raise Rejected("too few other numbers are equally hard and keep its steps whole")
    return result


def _with_placeholders(text: str, givens: Mapping[str, Mention]) -> str:
    names = {len(mention.before): name for name, mention in givens.items()}
    return NUMBER.sub(lambda match: f"{{{names[match.start()]}}}" if match.start() in names else match[0], text)


def _sentences(text: str) -> tuple[list[str], str]:
    *story, question = re.findall(r"[^，。；]+[，。；]*", text)
    while story and not re.search("多少|几|求|多[长远高宽深重大]", question):
        question = story.pop() + question
    if not story:
        raise Rejected("it is one bare question, with no story")
    return story, question


def _steps(tree: Node) -> dict[str, str]:
    """One for each operation, so that constraints can speak of them."""
    steps: dict[str, str] = {}

    def name(node: Node) -> str:
        if not isinstance(node, Operation):
            return node if isinstance(node, str) else str(Numeral(node, "decimal"))
        formula = f" {node.name} ".join([name(operand) for operand in node.operands])
        return steps.setdefault(formula, ANSWER if node is tree else f"s{len(steps) + 1}")

    name(tree)
    return {step: formula for formula, step in steps.items()}


def _constraints(record: Record, givens: Mapping[str, Mention], values: Mapping[str, Fraction]) -> Iterator[str]:
    """What holds of the record's numbers and may be what makes its story true."""

    def order(a: str, b: str) -> str:
        return f"{a} {'<' if values[a] < values[b] else '>' if values[a] > values[b] else '='} {b}"

    shares = [name for name, mention in givens.items() if mention.numeral.form != "decimal" and not mention.unit]
    units = {name: "share" if name in shares else mention.unit for name, mention in givens.items()}
    units[ANSWER] = "share" if "分之几" in record.text else record.asked_unit
    for a, b in combinations(units, 2):
        if units[a] == units[b] or (b == ANSWER and not units[b] and units[a] != "share"):
            yield order(a, b)
    if shares or units[ANSWER] == "share":
        yield from (f"{name} < 1" for name, value in values.items() if value < 1 and name not in givens)
    if units[ANSWER] == "share" and values[ANSWER] > 1:
        yield f"{ANSWER} > 1"
    if len(shares) > 1 and (total := sum(values[name] for name in shares)) <= 1:
        yield f"{' + '.join(shares)} {'<' if total < 1 else '='} 1"
    # The equation may skip a quantity that the story implies, such as the third of a class that went swimming.
    if any(re.fullmatch("[人名位个只本页棵株台件辆张根支枝块头瓶套双朵枚道]", unit) for unit in units.values()):
        for whole, value in values.items():
            for share in shares:
                if value > 1 and value.denominator == 1 == (value * values[share]).denominator:
                    yield f"mod({whole} * {share}, 1) = 0"
    ratio = [name for name, m in givens.items() if m.before.endswith(("：", ":")) or m.after.startswith(("：", ":"))]
    if len(ratio) == 2 and all(values[name].denominator == 1 for name in ratio):
        yield f"gcd({ratio[0]}, {ratio[1]}) = 1"


def _bounds(given: Mention) -> dict[str, list[str]]:
    numeral, value = given.numeral, given.numeral.value
    if numeral.digits is None:
        near = {Fraction(top, bottom) for bottom in _DENOMINATORS[bool(given.unit)] for top in range(1, 30)}
        alike = [v for v in near if value / 2 <= v <= 2 * value and Numeral(v, "fraction").shape == numeral.shape]
        return {"choices": [str(v) for v in sorted({value, *alike})]}
    pitch = draws.pitch(numeral.digits[1], numeral)
    reach = max(2 * pitch, value * _SPREAD // pitch * pitch)
    low, high = max(value - reach, pitch if value != 2 * pitch or pitch != 1 else value), value + reach
    if value < 1 or numeral.form == "percent":  # a part stays a part, and a multiple stays a multiple
        low, high = (low, min(high, 1 - pitch)) if value < 1 else (max(low, 1 + pitch), high)
    elif pitch == 1:
        low = max(low, Fraction(2))
    return {"range": [str(Numeral(bound, numeral.form)) for bound in (min(low, value), high)]}


def _can_grow(record: Record, given: Mention) -> bool:
    if given.numeral.form != "decimal" or re.search(
        "每|班|家|组|一[辆台个]|辆|[元人]", record.text.replace("万元", "")
    ):
        return False
    abstract = not any(mention.unit not in ("", "倍") for mention in record.mentions) and re.search(
        "[个某甲]数", record.text
    )
    return given.unit in _BULK or bool(abstract and not given.unit and not given.after.startswith(("：", ":")))


def _long(numeral: Numeral) -> list[str]:
    return [str(Numeral(numeral.value * times, numeral.form)) for times in (5, 30)]


def _gives_enough(result: Draft, *, long: bool) -> bool:
    try:
        problem = Problem("draft", Template.model_validate(result))
        list(islice(draws.draw(problem.template, problem.original, Random(0), long=long, tries=_TRIES), _ENOUGH))
    except ValueError:
        return False
    return True
