"""The views that draw conclusions, on planted effects."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar

from jostle.jobs.studies.perturb.power import Design, Solver
from jostle.jobs.studies.perturb.terms import KINDS, Hypotheses, register
from jostle.store import imports, notes
from jostle.store.errors import InputError
from jostle.store.records import Grade, Item, Setting
from support import shared

SETTING = Setting("imported", "s", 0)
TERMS = Hypotheses(local="small", flagship="large")


def table(db, sql):
    found = db.execute(sql)
    return [dict(zip([c[0] for c in found.description], row, strict=True)) for row in found.fetchall()]


def plant(db, model, drops, problems=300, miss="wrong", terms=TERMS, accuracy=0.9):
    """`drops` are in points, in the order of KINDS. Returns each problem's mean drop."""
    rng = np.random.default_rng(len(model) + sum(drops))
    solved = np.arange(problems) < accuracy * problems
    outcomes = {"original": np.where(solved, "correct", "wrong").astype(object)}
    for kind, drop in zip(KINDS, drops, strict=True):
        outcomes[kind] = outcomes["original"].copy()
        outcomes[kind][rng.permutation(solved.sum())[: drop * problems // 100]] = miss
    records = [
        imports.Recorded(
            model, Item(f"p{n}", kind, kind, 0, "", ()), 0, None, "-", [Grade("", "", None, o)], InputError
        )
        for kind, row in outcomes.items()
        for n, o in enumerate(row)
    ]
    register(db, SETTING, KINDS, terms)
    imports.add(db, SETTING, records, "test")
    return solved - np.mean([outcomes[kind] == "correct" for kind in KINDS], axis=0)


def verdicts(db):
    return {(row["hypothesis"], row["model"]): row for row in table(db, "FROM hypotheses")}


def test_planted_effects_lead_to_each_verdict_on_h1(db):
    planted = {
        "supported": (0, 0, 20, 0),
        "refuted": (12, 0, 20, 0),
        "refuted too": (0, 0, 2, 0),
        "inconclusive": (0, 0, 11, 0),
    }
    for name, drops in planted.items():
        plant(db, name, drops)
    found = verdicts(db)
    assert [found["H1", name]["verdict"] for name in planted] == [name.split()[0] for name in planted]
    assert found["H2", "small"]["verdict"] == "not run"
    assert not found["H1", "supported"]["provisional"]


@pytest.mark.parametrize(
    ("local", "flagship", "verdict"),
    [
        ((5, 5, 10, 30), (1, 1, 2, 4), "supported"),
        ((5, 5, 10, 30), (10, 10, 10, 20), "refuted"),
        ((5, 5, 40, 20), (1, 1, 2, 4), "refuted"),
        ((5, 5, 20, 21), (1, 1, 2, 4), "inconclusive"),
    ],
)
def test_planted_effects_lead_to_each_verdict_on_h2(db, local, flagship, verdict):
    plant(db, "small", local)
    plant(db, "large", flagship)
    assert verdicts(db)["H2", "small"]["verdict"] == verdict


def test_the_contrast_and_the_ratio_are_scipys(db):
    small, large = plant(db, "small", (5, 5, 10, 40), 1000), plant(db, "large", (4, 4, 6, 12), 1000)
    [clause] = table(db, "FROM hypothesis_clauses WHERE clause LIKE 'local%'")
    [ratio] = table(db, "FROM drop_ratio")
    for row, name, statistic in (
        (clause, "estimate", lambda x, y, axis: (x - 2 * y).mean(axis)),
        (ratio, "ratio", lambda x, y, axis: x.mean(axis) / y.mean(axis)),
    ):
        oracle = stats.bootstrap((small, large), statistic, paired=True, method="percentile", rng=0, batch=500)
        assert row[name] == pytest.approx(statistic(small, large, 0))
        bounds = pytest.approx(tuple(oracle.confidence_interval), abs=0.2 * oracle.standard_error)
        assert (row["ci_low"], row["ci_high"]) == bounds
    assert ratio["local_relative"] == pytest.approx(0.15 / 0.9)


def test_no_ratio_is_given_over_a_drop_near_zero(db):
    plant(db, "small", (5, 5, 10, 30))
    plant(db, "large", (0, 0, 0, 1))
    assert db.execute("SELECT ratio, ci_low, remark LIKE '%too near zero%' FROM drop_ratio").fetchall() == [
        (None, None, True)
    ]


def test_a_clause_refuted_only_before_the_adjustment_does_not_bring_its_hypothesis_down(db):
    plant(db, "m", (0, 0, 20, 0), 1000, terms=Hypotheses(distractor=22.7))
    [clause] = table(db, "FROM hypothesis_clauses WHERE clause = 'distractor'")
    assert (clause["verdict"], clause["refutes"]) == ("refuted", False)
    assert verdicts(db)["H1", "m"]["verdict"] == "inconclusive"


def test_a_verdict_is_withheld_or_provisional_where_it_cannot_stand(db):
    terms = Hypotheses(problems=400)
    plant(db, "cut", (0, 0, 20, 0), miss="truncated", terms=terms)
    plant(db, "floor", (0, 0, 0, 0), accuracy=0.02, terms=terms)
    plant(db, "fine", (0, 0, 20, 0), terms=terms)
    found = verdicts(db)
    assert [found["H1", name]["verdict"] for name in ("cut", "floor", "fine")] == ["withheld", "withheld", "supported"]
    assert "cut-off" in found["H1", "cut"]["remark"]
    assert found["H1", "fine"]["provisional"]
    [row] = table(db, "FROM paired WHERE model = 'cut' AND kind = 'distractor'")
    assert (row["delta"], row["delta_if_cut_right"]) == pytest.approx((-0.2, 0))


def test_terms_stay_once_there_are_results(db):
    register(db, SETTING, KINDS, Hypotheses(numbers=9))
    plant(db, "small", (0, 0, 20, 0), 20)
    said = register(db, SETTING, KINDS, Hypotheses(numbers=5, local="other", flagship="glm"))
    assert sorted(line.split()[0] for line in said) == ["hypotheses.local", "hypotheses.numbers"]
    assert db.execute("SELECT numbers, local, flagship FROM hypothesis_terms").fetchall() == [(0.03, "small", "glm")]


def test_drop_against_size_and_quantisation_is_paired(db):
    for name, drop, parameters, kind, size in (("a", 20, 1, "Q4", 1), ("b", 12, 1, "Q8", 2), ("c", 4, 3, "Q4", 3)):
        plant(db, name, (drop,) * 4, 100)
        notes.put(db, "model", name, {"parameters": parameters, "quantisation": kind, "bytes": size})
    sql = "SELECT model, round(drop, 9), against, round(more, 9) FROM "
    assert db.execute(sql + "by_size").fetchall() == [
        ("a", 0.2, None, None),
        ("b", 0.12, "a", -0.08),
        ("c", 0.04, "b", -0.08),
    ]
    assert db.execute(sql + "by_quantisation").fetchall() == [("b", 0.12, None, None), ("a", 0.2, "b", 0.08)]


def test_recorded_verdicts_give_statsmodels_p_values(jostle):
    source = [json.loads(line) for line in shared("data/grading/paired_verdicts.jsonl").read_text().splitlines()]
    rows, tables = [], {}
    for number, row in enumerate(source):
        before, after = row["source_original_correct"], row["source_perturbed_correct"]
        for variant, correct in (("original", before), (row["perturbation"], after)):
            rows.append({"model": row["model"], "problem": number, "variant": variant, "correct": correct})
        tables.setdefault((row["model"], row["perturbation"]), np.zeros((2, 2)))[1 - before, 1 - after] += 1
    jostle.write("rows.json", json.dumps(rows))
    jostle("import", "rows.json")
    expected = pytest.approx({key: mcnemar(counts, exact=True).pvalue for key, counts in tables.items()}, rel=1e-9)
    for view in ("paired", "mcnemar"):
        assert {(row["model"], row["kind"]): row["p_value"] for row in jostle.sql(f"FROM {view}")} == expected
    for row in jostle.sql("FROM mcnemar"):
        counts = [row[name] for name in ("both_right", "only_original", "only_variant", "both_wrong")]
        assert counts == tables[row["model"], row["variant"]].ravel().tolist()


def test_power_agrees_with_the_normal_formula():
    design = Design(150, dict.fromkeys(KINDS, 2), Solver())
    for draws in (2, 10):
        error = np.sqrt(0.075 * (1 + 1 / draws) / 150)
        clears = replace(design, variants={"numbers": draws}).clears(Hypotheses())
        assert clears == pytest.approx(stats.norm.cdf(0.03 / error - 1.96), abs=0.04)
    assert 0.07 < design.detectable("numbers") < 0.1
    assert replace(design, problems=15_000).detectable("numbers") == pytest.approx(0.008, abs=0.002)
    assert design.h1(Hypotheses(), {"numbers": 0, "distractor": 0})[1] > 0.85
