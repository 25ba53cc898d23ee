from fractions import Fraction

import pytest

from jostle.jobs.arithmetic import expression


@pytest.mark.parametrize(
    "text", ["a.b", "a[0]", "f(1)", "9**9**9", "2**a", "1e999", "0x10", "'a'", "a if b else c", "a < b < c", "1+" * 200]
)
def test_an_expression_is_arithmetic_and_nothing_else(text):
    with pytest.raises(ValueError, match=r"expression|not allowed"):
        expression.parse(text)


def test_decimals_are_exact():
    assert expression.evaluate(expression.parse("(0.1 + 0.2) * 长").tree, {"长": Fraction(10)}) == 3
