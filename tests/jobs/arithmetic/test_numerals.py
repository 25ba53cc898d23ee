import pytest
from hypothesis import given
from hypothesis import strategies as st

from jostle.jobs.arithmetic import numerals
from jostle.jobs.arithmetic.numerals import Numeral


@given(st.fractions(-(10**6), 10**6, max_denominator=2000), st.sampled_from(["decimal", "percent", "fraction"]))
def test_a_written_numeral_reads_back_as_its_value(value, form):
    assert numerals.parse(str(Numeral(value, form))).value == value


@pytest.mark.parametrize(
    ("a", "b", "alike"),
    [
        ("800", "300", True),
        ("44", "37", True),
        ("35%", "65%", True),
        ("3/8", "2/7", True),
        ("44", "40", False),
        ("44", "45", False),
        ("3.6", "36", False),
        ("0.45", "0.05", False),
        ("1/8", "3/8", False),
    ],
)
def test_equally_hard_numerals(a, b, alike):
    assert (numerals.parse(a).shape == numerals.parse(b).shape) == alike


def test_added_zeros_do_not_make_a_numeral_longer():
    assert [numerals.parse(n).longer_than(numerals.parse("800")) for n in ("8000", "812", "6900")] == [
        False,
        False,
        True,
    ]
