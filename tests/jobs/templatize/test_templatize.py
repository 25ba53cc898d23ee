"""The records here are made up, in the data sets' notation."""

import json
import re
from fractions import Fraction

import pytest

from jostle.jobs.reading.rows import read_rows
from jostle.jobs.templates import kinds
from jostle.jobs.templates.problem import Problem
from jostle.jobs.templates.template import Template
from jostle.jobs.templatize.drafting import attempt
from support import shared


def instances(text, equation, answer):
    draft = attempt("made-up", "1", text, equation, answer)
    assert isinstance(draft, dict), draft
    problem = Problem("p", Template.model_validate(draft))
    return [v for seed in range(8) for v in kinds.variants(problem, seed) if v.kind != "original"]


def numbers(variant):
    return [Fraction(n) for n in re.findall(r"\d+(?:[./]\d+)?", variant.question)]


def test_a_label_stays_while_the_quantities_change():
    found = instances("花店7月份进了360枝百合，卖出(3/8)．还剩=多少枝？", "x=360*(1-(3/8))", "225")
    for variant in found:
        month, stock, share = numbers(variant)
        assert (month, Fraction(variant.answer)) == (7, stock * (1 - share))
        assert (stock * share).denominator == 1
        assert re.fullmatch(r"花店7月份进了\d+枝百合，卖出\d/\d。还剩是多少枝？", variant.question)
    assert len({variant.question for variant in found}) > 4


def test_quantities_of_one_unit_keep_their_order():
    for variant in instances("粮站有48吨稻谷，又有35吨小麦．稻谷比小麦多百分之几？", "x=(48-35)/35", "((13)/(35))"):
        rice, wheat = numbers(variant)
        assert wheat < rice < 2 * wheat
        assert (variant.kind == "digits") == (rice > 100)


@pytest.mark.parametrize(
    ("text", "equation", "answer", "reason"),
    [
        ("长方形菜地周长36米，长比宽多2米，宽多少米？", "x=(36/2-2)/2", "8", "equals a constant"),
        ("有5位棋手，每两人下一盘，共下多少盘？", "x=5*(5-1)/2", "10", "combinations"),
        ("有96个橙子，每箱装8个，至少要多少个箱子？", "x=96/8", "12", "rounds"),
        ("这个星期前5天卖了60本，后2天卖了24本，平均每天卖多少本？", "x=(60+24)/(5+2)", "12", "calendar"),
        ("12岁的小林有45张卡片，送出17张，还剩多少张？", "x=45-17", "28", "natural limits"),
        ("店里有13把伞和45顶帽子，卖出17顶，还剩多少顶帽子？", "x=45-17", "28", "unused"),
        ("每袋米重25千克，七袋米重多少千克？", "x=25*7", "175", "does not state in digits"),
        ("有24盒饼干，每盒24块，共多少块？", "x=24*24", "576", "two givens are equal"),
        ("6月份卖出6箱梨，每箱15千克，共多少千克？", "x=6*15", "90", "label"),
        ("存入3000元，存期三年，年利率4%，3年的利息是多少元？", "x=3000*4%*3", "360", "in words"),
        ("有45张卡片，送出17张，还剩多少张？", "x=45-17", "29", "does not give the answer"),
        ("有45张卡片，送出17张，还剩多少张？", "x=__import__('os')", "28", "cannot be read"),
        ("有45张卡片，送出17张，还剩多少张？", "x=45**17**45", "28", "cannot be read"),
    ],
)
def test_a_trap_is_rejected_with_its_reason(text, equation, answer, reason):
    assert reason in attempt("made-up", "1", text, equation, answer)


def test_the_known_traps_of_the_public_files():
    traps = {"math23k": {"8839", "10524", "35", "8048", "20647"}, "ape210k": {"414140"}}
    results = {
        row["id"]: attempt("", row["id"], row["question"], row["equation"], row["answer"])
        for name, ids in traps.items()
        for file in shared(f"data/{name}").iterdir()
        for row in read_rows(file)
        if row["id"] in ids
    }
    assert [type(result) for result in results.values()] == [str] * 6


def test_at_least_two_fifths_of_math23k_is_accepted_and_runs(jostle):
    shown = jostle("templatize", shared("data/math23k/math23k_test.json"), "--limit", 150, "--out", "out").stdout
    accepted = len(list((jostle.folder / "out").glob("*.toml")))
    assert shown.startswith(f"Accepted {accepted} of 150 records")
    assert accepted >= 60
    assert len((jostle.folder / "out/rejected.jsonl").read_bytes().splitlines()) == 150 - accepted
    assert (
        len({json.loads(line)["problem"] for line in jostle("items", "--data", "out").stdout.splitlines()}) == accepted
    )


RECORD = {"id": "../7", "original_text": "书架上有45本书，借走17本，还剩多少本？", "equation": "x=45-17", "ans": "28"}


def agent(call):
    """Its first distractor changes the answer, and its first retelling is not JSON."""
    asked, again = call.question, "上一稿被退回" in call.question
    if "严格的数学老师" in asked:
        return call.answer('解答……\n{"answer": "%s", "sound": true}' % (37 if "又还回" in asked else 28))
    if "无关条件" in asked:
        sentence = "书架有6层" if "没有用到" in asked else "桌上有9本杂志。" if again else "后来又还回9本。"
        return call.answer("```json\n" + json.dumps({"sentence": sentence}) + "\n```")
    if "也不要" in asked:
        return call.answer(json.dumps({"problem": "池里有45条鱼，捞走17条，还有几条？"}))
    return call.answer(json.dumps({"problem": "车上有45人，下去17人，还有几人？"}) if again else "好的！")


def test_an_agent_adds_judged_passages_and_a_stopped_one_resumes_without_buying_again(jostle, provider):
    jostle.write("mine.jsonl", json.dumps(RECORD))
    jostle.configure(api=provider.toml())
    command = ("templatize", "mine.jsonl", "--agent-model", "api")
    provider.script = lambda call: call.refuse(402) if call.number == 4 else agent(call)
    assert "api stopped: HTTP 402" in jostle(*command, status=3).stderr
    assert not (jostle.folder / "mine-templates").exists()
    assert "passed 2 distractors and 2 retellings" in jostle(*command).stdout
    assert len({json.dumps(call.body) for call in provider.calls}) == len(provider.calls) - 1

    items = [json.loads(line) for line in jostle("items", "--data", "mine-templates").stdout.splitlines()]
    assert {item["variant"]: item["question"] for item in items if item["meta"].get("generated_by") == "api"} == {
        "distractor-1": "桌上有9本杂志。书架上有45本书，借走17本，还剩多少本？",
        "distractor-2": "书架上有45本书，书架有6层。借走17本，还剩多少本？",
        "rewrite-1": "车上有45人，下去17人，还有几人？",
        "rewrite-2": "池里有45条鱼，捞走17条，还有几条？",
    }
    assert "would be lost" in jostle("templatize", "mine.jsonl", status=2).stderr
