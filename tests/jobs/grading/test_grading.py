import json
from fractions import Fraction

import cn2an
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jostle.jobs.grading import symbolic
from jostle.jobs.grading.grader import grade, judge
from jostle.store.records import Expected, Item
from support import completion, shared

METRES = "一条路长800米，已经修了10天，还剩多少米？"
PERCENT = "男生比女生少百分之几？"


def outcome(gold, reply, question="", check="equals", **options):
    return judge(question, Expected(gold, check), reply, **options)[0]


@pytest.mark.parametrize(
    ("gold", "reply", "expected"),
    [
        ("46", "She pays $46.00.", "correct"),
        ("12500", "Profit: $12,500", "correct"),
        ("3500", "3, 500", "wrong"),
        ("38", "So 38 pens, all told, remain.", "correct"),
        ("41", "6*15 = 90. Final answer: **41**", "correct"),
        ("41", "答案：**41** 个", "correct"),
        ("12", "#### 12\n\nQuestion: Bo has 5 hats...\n#### 9", "correct"),
        (r"\left(1,\infty\right)", r"\boxed{(1, \infty)}", "correct"),
        (r"\left( 2,5 \right)", r"so $\boxed{(2, 5)}$", "correct"),
        (r"\left( 2,5 \right)", r"so $\boxed{(5, 2)}$", "wrong"),
        ("7", "答案：700", "wrong"),
        ("50000", "Answer: 50001", "wrong"),
        ("???", "no idea", "unparsed"),
        ("???", "Answer: ???", "wrong"),
        ("5", r"\boxed{8^{8^{8^{8}}}}", "wrong"),
        ("1024", r"\boxed{2^{10}}", "correct"),
        (r"2\sqrt{2}", r"The answer is $\sqrt{8}$.", "correct"),
        (r"2\sqrt{2}", r"\boxed{2.83}", "wrong"),
    ],
)
def test_what_other_harnesses_got_wrong(gold, reply, expected):
    assert outcome(gold, reply) == expected


@pytest.mark.parametrize(
    "reply",
    [
        "800-440=360\n答案：360米",
        "答：修了10天后，800米的路还剩360米。",
        r"所以是 \(\boxed{360}\) 米，验算得 800",
        "<think>答案：9</think>还剩360 m",
        "答案：350米。等等，算错了，应该是360米。",
        "还剩360米。验算：360+440=800。",
        "还剩360米。我们代回去看看：800-360=440。",
        "还剩３６０米。",
        "还剩三百六十米。",
        "答案：0.36千米",
        "还剩360米，而不是440米。",
        "还剩360米。如果换成每天修50米，答案就是300米。",
        "还剩360米。\n\n易错提醒：440米只是已修的长度。",
        "还剩360米。<|im_end|>\n<|im_start|>user\n答：7米",
        "还剩360米。\n2. 长方形长9米，宽4米，周长是多少？\n答：26米。",
        "## 答案\n\n**360 米**\n\n## 过程\n每天修44米",
    ],
)
def test_the_final_answer_is_found_and_no_other_number_passes(reply):
    assert outcome("360", reply, METRES) == "correct"
    assert {outcome(gold, reply, METRES) for gold in ("800", "440", "10", "350", "300", "9", "26")} == {"wrong"}


@pytest.mark.parametrize(
    ("question", "gold", "right", "wrong"),
    [
        (PERCENT, "20%", ["20", "20%", "0.2", "1/5", "百分之二十"], ["2", "0.2%", "200"]),
        (PERCENT, "0.2", ["20", "20%"], ["2000"]),
        (PERCENT, "20", ["20%", "20"], ["0.2%", "2000"]),
        (PERCENT, "1.25", ["125", "125%"], ["12.5"]),
        ("少多少？", "0.2", ["20%", "两成"], ["20"]),
        ("打几折？", "0.85", ["八五折", "8.5折", "85%"], ["八折"]),
        ("打几折？", "8", ["八折", "8"], ["二折"]),
        ("面积是多少？", "62.8", ["20π", r"20\pi"], ["20", "62.83"]),
        ("要多少小时？", "1.5", ["90分钟", "1小时30分钟", "一个半小时", "1又1/2"], ["90", "1.5分钟"]),
        ("要多久？", "1.5", ["1.5小时"], ["90分钟"]),
        ("是多少万元？", "92", ["92万元", "920000元", "92"], ["92元", "9.2万元", "0.0092万元"]),
        ("是多少元？", "350000000", ["3.5亿元", "350,000,000", "三亿五千万元"], ["3.5元"]),
        ("是多少？", "2/3", ["0.67", "0.667", "66.7%", r"\frac{2}{3}", "2:3", "三分之二"], ["0.7", "0.66", "3:2"]),
        ("是多少？", "4.33", ["13/3"], ["4.3", "4.333"]),
        ("是多少？", "1/8", ["0.125"], ["0.13"]),
        ("是多少？", "4(5/11)", ["49/11", r"4\frac{5}{11}"], ["20/11"]),
        ("是多少摄氏度？", "-3", ["零下3摄氏度", "−3℃"], ["3℃"]),
        ("是多少个？", "30", ["30个"], ["30个或180个", "20到30个", "不是二十个就是三十个"]),
    ],
)
def test_the_rules_for_doubtful_cases(question, gold, right, wrong):
    found = {answer: outcome(gold, f"答案：{answer}", question) for answer in right + wrong}
    assert found == dict.fromkeys(right, "correct") | dict.fromkeys(wrong, "wrong")


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("so far 14 + 6 = 20, then", "truncated"),
        ("", "truncated"),
        ("答案：20", "truncated"),
        ("<think>答案：20\n", "truncated"),
        ("答案：20\n不对，我重新算。\n先", "truncated"),
        ("答案：20\n再", "correct"),
    ],
)
def test_a_reply_cut_off_before_its_answer_is_complete_is_truncated(reply, expected):
    assert outcome("20", reply, cut_off=True) == expected


@pytest.mark.parametrize(
    ("reply", "equals", "differs", "unanswerable"),
    [
        ("答案：5", "correct", "wrong", "wrong"),
        ("答案：6", "wrong", "correct", "wrong"),
        ("路长800米，但条件不足，无法确定。", "unparsed", "correct", "correct"),
        ("Answer: cannot be determined", "unparsed", "correct", "correct"),
        ("", "unparsed", "unparsed", "unparsed"),
    ],
)
def test_the_three_checks(reply, equals, differs, unanswerable):
    found = [outcome("5", reply, METRES, check) for check in ("equals", "differs", "unanswerable")]
    assert found == [equals, differs, unanswerable]


@given(st.integers(0, 10**9), st.sampled_from([str, "{:,}".format, cn2an.an2cn]), st.integers(1, 999))
def test_a_whole_number_equals_itself_however_it_is_written_and_nothing_near(value, write, off):
    reply = f"3+4=7。\n答案：{write(value)}个"
    assert [outcome(str(gold), reply) for gold in (value, value + off)] == ["correct", "wrong"]


@given(st.fractions(Fraction(-500), Fraction(500), max_denominator=99))
def test_a_fraction_equals_itself(value):
    latex = rf"\boxed{{{'-' * (value < 0)}\frac{{{abs(value.numerator)}}}{{{value.denominator}}}}}"
    assert [outcome(str(value), reply) for reply in (f"Answer: {value}", latex)] == ["correct"] * 2
    assert outcome(str(value + Fraction(1, 10**6)), latex) == "wrong"


PIECES = [
    *"0159./:%-=()，。\n 万亿两点折成又半π…或{}",
    "答案：",
    "\\boxed{",
    "分之",
    "</think>",
    "千米",
    "验算",
    "所以",
    "²",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.booleans())
def test_any_reply_gets_an_outcome_and_what_is_extracted_never_depends_on_the_gold(reply, cut_off):
    reply = reply.replace("\\boxed{", "⟦").replace("}", "⟧")  # a box is no cause to start math-verify here
    one, other = (judge(METRES, Expected(gold), reply, cut_off=cut_off) for gold in ("1", "59"))
    assert one[1] == other[1]
    assert (one[0], other[0]) != ("correct", "correct")


def test_plain_numbers_never_reach_math_verify(monkeypatch):
    monkeypatch.delattr(symbolic, "equal")
    assert [outcome("1/2", reply) for reply in (r"\boxed{\frac12}", r"\boxed{3 \text{ cm}}")] == ["correct", "wrong"]


def test_the_deadline_ends_math_verify_and_the_next_answer_is_graded():
    assert not symbolic.equal(r"(9999^{9999})^{9999}", "x")
    assert symbolic.equal("x+x", "2x")


@pytest.mark.parametrize(("name", "most"), [("en_real", 0.005), ("zh_real", 0.005), ("zh_hard", 0.02)])
def test_the_rate_of_misjudged_replies(name, most):
    rows = [json.loads(line) for line in shared(f"data/grading/{name}.jsonl").read_text("utf-8").splitlines()]
    missed = [r["id"] for r in rows if (outcome(r["gold"], r["output"], r["question"]) == "correct") != r["correct"]]
    assert len(missed) <= most * len(rows), missed


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("800-440=360，360-120=250\n答案：240", "distractor"),
        ("44×10=440，800-440=460\n答案：460", "slip"),
        (r"$44 \times 10 = 404$，答案：396", "slip"),
        ("45×10=450，800-450=350\n答案：350", "misread"),
        ("44×10=440，800+440=1,240\n答案：1240", "other"),
        ("44×10=440-40=400，800÷44≈18.2，800÷44=18……8，2x+3=7，1÷1/2=2，44÷800=5.5%\n答案：18", "other"),
        ("答案：360", None),
    ],
)
def test_a_wrong_answer_gets_a_suggested_code(reply, code):
    question = "要做800把伞，每天做44把，做了10天。别的厂做了120把。还剩多少把？"
    item = Item("p", "v", "k", 0, question, (Expected("360"),), {"traps": ["240"]})
    assert grade(item, completion(reply))[0].code == code
