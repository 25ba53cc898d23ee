import pytest

from jostle.jobs.grading.grader import judge


@pytest.mark.parametrize(
    ("gold", "reply", "outcome"),
    [
        ("45", "800-440=360\n答案：45把", "correct"),
        ("45", "答：接下来8天平均每天做45把。", "correct"),
        ("45", "得到45。\n答案：54", "wrong"),
        ("41", "6*15 = 90. Final answer: **41**", "correct"),
        ("46", "She pays $46.00.", "correct"),
        ("12500", "Profit: $12,500", "correct"),
        ("3500", "3, 500", "wrong"),
        ("13/40", r"所以是 \(\boxed{\frac{13}{40}}\) 千米，验算得 1", "correct"),
        ("13/40", "答案：0.325", "correct"),
        ("3/2", "答案：1又1/2", "correct"),
        ("0.2", "答案：２０％", "correct"),
        ("7", "答案：700", "wrong"),
        ("7", "答案：-7", "wrong"),
        ("12", "<think>答案：9</think>面积是12 m^2", "correct"),
        ("7", "不知道", "unparsed"),
    ],
)
def test_known_replies(gold, reply, outcome):
    assert judge("再用8天完成，每天做多少？", gold, reply)[0] == outcome


def test_a_bare_number_answers_a_question_for_a_percentage():
    assert judge("少百分之几？", "0.2", "答案：20") == ("correct", "20")
    assert judge("少多少？", "0.2", "答案：20") == ("wrong", "20")


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("so far 14 + 6 = 20, then", "truncated"),
        ("", "truncated"),
        ("答案：20", "truncated"),
        ("答案：20\n再", "correct"),
    ],
)
def test_a_reply_cut_off_before_its_answer_is_complete_is_truncated(reply, outcome):
    assert judge("", "20", reply, cut_off=True)[0] == outcome
