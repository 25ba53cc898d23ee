import json
import re
from collections import defaultdict

import pytest

from jostle.jobs.perturb import folder
from jostle.jobs.perturb.study import build
from jostle.jobs.perturb.variants import Problem
from jostle.jobs.study import Options
from support import shared

FILES = folder.template_files(folder.BANK)
VARIANTS = ["original", "numbers-1", "numbers-2", "digits", "distractor-1", "distractor-2", "rewrite-1", "rewrite-2"]
NUMBER = re.compile(r"\d+(?:[./]\d+)?%?")


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_each_variant_differs_from_the_original_in_its_one_factor(file):
    template = folder.read_template(file)
    problem = Problem(file.stem, template)
    problem.check_inquiries()
    drawn = defaultdict(set)
    for seed in range(20):
        found = {variant.name: variant for variant in problem.variants(seed)}
        assert list(found) == VARIANTS
        assert len({variant.question for variant in found.values()}) == 8
        original = found["original"]
        numbers = NUMBER.findall(original.question)
        for variant in found.values():
            assert not re.search(r"[{}\[\]]", variant.question)
            assert (variant.answer == original.answer) == (variant.kind not in ("numbers", "digits"))
            if variant.kind in ("numbers", "digits"):
                assert NUMBER.sub("#", variant.question) == NUMBER.sub("#", original.question)
                assert variant.answer.isdigit() or not original.answer.isdigit()
            if variant.kind == "numbers":
                assert list(map(len, NUMBER.findall(variant.question))) == list(map(len, numbers))
                for name, value in variant.meta["givens"].items():
                    drawn[name].add(value)
            if variant.kind == "digits":
                assert len(variant.question) > len(original.question)
            if variant.kind == "distractor":
                assert len(NUMBER.findall(variant.question)) == len(numbers) + 1
            if variant.kind == "rewrite":
                assert set(NUMBER.findall(variant.question)) == set(numbers)
    for name, given in template.givens.items():
        assert not given.varies or drawn[name] - {str(given.value)}, f"{name} never varies"
    assert all((template.step, template.missing, template.redefinition, template.zh.paraphrase, template.level))
    assert template.written_by == "model"


def test_a_seed_fixes_the_items_and_a_limit_takes_a_prefix():
    setting, full = build(Options(limit=10))
    assert build(Options(limit=3)) == (setting, full[:24])
    other_setting, other = build(Options(seed=1, limit=10))
    assert other_setting.name != setting.name
    assert [item.problem for item in other] != [item.problem for item in full]


def test_a_template_keeps_its_records_answer_and_none_of_its_text():
    text = shared("data/math23k/math23k_test.json").read_text("utf-8")
    records = json.loads("[" + re.sub(r"}\s*{", "},{", text) + "]")
    records = {r["id"]: r for r in records + json.loads(shared("data/math23k/validset.json").read_bytes())}
    for file in FILES:
        template = folder.read_template(file)
        if not template.source:
            continue
        record = records[template.source.id]
        assert re.sub(r"[()]", "", record["ans"]) == str(template.source.answer), file.name
        theirs = NUMBER.sub("#", record["original_text"])
        ours = re.sub(r"\{\w+\}", "#", template.zh.model_dump_json())
        assert not [run for i in range(len(theirs) - 9) if (run := theirs[i : i + 10]) in ours], file.name
