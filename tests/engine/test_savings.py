"""What saves work, and must change no reply."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jostle.engine.local.loops import LEAST_REPEATED, Loops
from jostle.engine.local.router import AHEAD, Router


def stop_at(tokens):
    loops = Loops()
    return next((n for n, token in enumerate(tokens, 1) if loops.closed_by(token)), None)


@given(
    st.lists(st.integers(0, 3), max_size=9), st.lists(st.integers(0, 3), min_size=1, max_size=40), st.integers(1, 60)
)
def test_a_loop_is_found_at_the_first_token_that_meets_the_rule(start, passage, copies):
    tokens = (start + passage * copies)[:150]

    def loops(end):
        spans = ((period, max(2 * period, LEAST_REPEATED)) for period in range(1, end))
        return any(n + p <= end and tokens[end - n : end] == tokens[end - n - p : end - p] for p, n in spans)

    assert stop_at(tokens) == next(filter(loops, range(1, len(tokens) + 1)), None)


@pytest.mark.parametrize(
    ("tokens", "end"),
    [
        ([7] * 48, None),
        ([7] * 99, 49),
        ([*range(100)] * 4, 300),
        ([token for step in range(100, 140) for token in (*range(20), step)], None),  # steps that differ in a number
    ],
)
def test_known_loops(tokens, end):
    assert stop_at(tokens) == end


def test_a_problems_variants_go_to_one_worker_and_its_many_samples_to_all():
    router, loads, chosen = Router(), Counter(a=0, b=0), {}
    for problem in ["p"] * 8 + ["q"] * 8 + ["many"] * 200:
        worker = router.route(problem, loads)
        loads[worker] += 1
        chosen.setdefault(problem, set()).add(worker)
    assert chosen == {"p": {"a"}, "q": {"b"}, "many": {"a", "b"}}
    assert abs(loads["a"] - loads["b"]) <= AHEAD + 1
