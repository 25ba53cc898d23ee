from itertools import product

import pytest

from jostle.store.errors import InputError
from support import study_work


def build(**options):
    work = study_work("perturb", **options)
    return work.setting, work.items


def test_a_seed_fixes_the_items_and_a_limit_takes_a_prefix():
    setting, full = build(limit=10)
    assert build(limit=3) == (setting, full[:24])
    other_setting, other = build(seed=1, limit=10)
    assert other_setting.name != setting.name
    assert [item.problem for item in other] != [item.problem for item in full]


def test_more_draws_add_to_the_first_two():
    usual_setting, usual = build(limit=2)
    setting, more = build(limit=2, draws=4)
    assert setting.name == f"{usual_setting.name} draws=4"
    assert [item for item in more if item.variant not in ("numbers-3", "numbers-4")] == usual
    assert len({item.question for item in more}) == 20


def test_a_math23k_file_adds_each_records_own_text(tmp_path):
    file = tmp_path / "math23k.json"
    file.write_text(
        '{"id": "7183", "original_text": "原文", "ans": "45"}\n{"id": "20131", "original_text": "别的", "ans": "1"}'
    )
    _, items = build(data=file, level="4")
    assert [(i.problem, i.question, i.expected[0].answer) for i in items if i.kind == "verbatim"] == [
        ("m23k-7183", "原文", "45")
    ]
    with pytest.raises(InputError, match="none of the Math23K records"):
        build(data=file, level="6")


def test_the_factorial_design_crosses_five_wordings_with_three_sets_of_numbers():
    classic_setting, classic = build(limit=3, level="junior")
    setting, items = build(limit=3, level="junior", design="factorial")
    assert setting.name == f"{classic_setting.name} factorial"
    wordings = ["plain", "distractor-1", "distractor-2", "rewrite-1", "rewrite-2"]
    for first in range(0, 45, 15):
        cells = {(item.meta["wording"], item.meta["numbers"]): item for item in items[first : first + 15]}
        assert set(cells) == set(product(wordings, ["record", "fresh", "long"]))
        for (_, numbers), item in cells.items():
            assert (item.expected, item.meta["givens"]) == (
                cells["plain", numbers].expected,
                cells["plain", numbers].meta["givens"],
            )
    assert {item.question for item in classic if item.variant != "numbers-2"} < {item.question for item in items}


def test_kinds_choose_among_the_same_settings_items():
    setting, full = build(limit=2)
    assert build(limit=2, kinds="distractor, numbers") == (
        setting,
        [item for item in full if item.kind in ("original", "numbers", "distractor")],
    )
    assert len(build(limit=1, kinds="numbers,distractor", design="factorial")[1]) == 6
    with pytest.raises(InputError, match="not 'number'"):
        build(kinds="number")


def test_a_limit_beyond_the_bank_is_told():
    assert study_work("perturb", level="9", limit=600).notices[0].startswith("There are only")
