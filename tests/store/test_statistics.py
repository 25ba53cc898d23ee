from itertools import product

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from jostle.engine.backend import JobFailed
from jostle.store.query import select
from support import Scripted, completion, items, rows, run


def statistics(db, *cells, seed=0, macro="paired_statistics"):
    """Each cell is a pair of score lists."""
    db.execute("CREATE OR REPLACE TABLE given (cell INTEGER, seed BIGINT, base DOUBLE, score DOUBLE)")
    with db.appender("given") as table:
        for cell, (base, score) in enumerate(cells):
            table.append_rows([(cell, seed, float(a), float(b)) for a, b in zip(base, score, strict=True)])
    with db.cursor() as cursor:
        return select(cursor, [f"FROM {macro}('given') ORDER BY cell"])[0].dicts()


def simulated(seed, problems, variants):
    """Variants of one problem share its difficulty."""
    rng = np.random.default_rng(seed)
    ease = rng.beta(2, 1, problems)
    return (rng.random(problems) < ease).astype(float), rng.binomial(variants, 0.85 * ease) / variants


@pytest.mark.parametrize(("problems", "variants"), [(90, 1), (150, 2), (150, 10), (2000, 3)])
def test_the_interval_is_scipys_percentile_bootstrap(db, problems, variants):
    base, score = simulated(problems, problems, variants)
    [row] = statistics(db, (base, score))
    oracle = stats.bootstrap((score - base,), np.mean, n_resamples=10_000, method="percentile", rng=0, batch=500)
    # Either is a random draw, on a lattice.
    tolerance = 0.15 * oracle.standard_error + 1 / (problems * variants)
    assert not row["widened"]
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(tuple(oracle.confidence_interval), abs=tolerance)
    assert (row["base_accuracy"], row["accuracy"]) == pytest.approx((base.mean(), score.mean()))
    assert row["delta"] == pytest.approx(score.mean() - base.mean())


def test_the_interval_depends_on_the_seed_and_not_on_order_or_other_cells(db):
    base, score = simulated(1, 150, 23)
    bounds = lambda row: (row["ci_low"], row["ci_high"])  # noqa: E731
    alone = bounds(statistics(db, (base, score))[0])
    assert bounds(statistics(db, simulated(2, 40, 1), (base[::-1], score[::-1]))[1]) == alone
    assert bounds(statistics(db, (base, score), seed=1)[0]) != alone


def test_with_one_variant_the_p_value_is_exact_mcnemar(db):
    counts = [(0, 0), (1, 0), (5, 5), (12, 3), (2, 30), (400, 330), (900, 100)]
    cells = [([1] * b + [0] * c + [1] * 7, [0] * b + [1] * c + [1] * 7) for b, c in counts]
    expected = [mcnemar([[7, b], [c, 0]], exact=True).pvalue for b, c in counts]
    assert [row["p_value"] for row in statistics(db, *cells)] == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("variants", [2, 3, 31])
def test_with_several_variants_the_p_value_flips_whole_problems(db, variants):
    cells = [simulated(seed, 13, variants) for seed in range(5)]
    for (base, score), row in zip(cells, statistics(db, *cells), strict=True):
        whole = np.round((score - base) * variants)
        oracle = stats.permutation_test((whole,), np.sum, permutation_type="samples", n_resamples=np.inf)
        assert row["p_value"] == pytest.approx(oracle.pvalue)


def ragged(seed, problems, drop):
    """Each arm of each problem has its own number of samples, so that hardly two differences are alike."""
    rng = np.random.default_rng(seed)
    ease, counts = rng.beta(2, 1, problems), rng.integers(25, 33, (2, problems))
    return rng.binomial(counts[0], ease) / counts[0], rng.binomial(counts[1], ease * (1 - drop)) / counts[1]


@pytest.mark.parametrize("problems", [150, 1500])
def test_scores_with_many_denominators_need_little_memory_and_agree_with_scipy(db, problems):
    db.execute("SET memory_limit = '128MB'")
    base, score = ragged(0, problems, 0.25 / problems**0.5)
    [row] = statistics(db, (base, score))
    oracle = stats.bootstrap((score - base,), np.mean, n_resamples=10_000, method="percentile", rng=0, batch=500)
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(
        oracle.confidence_interval, abs=0.15 * oracle.standard_error
    )
    flips = np.random.default_rng(0).choice([-1.0, 1.0], (10_000, problems)) @ (score - base)
    # Rounding moves the statistic by a few hundredths of its standard error.
    assert row["p_value"] == pytest.approx(np.mean(abs(flips) >= abs(sum(score - base))), abs=0.04)


def test_scores_with_many_denominators_show_no_effect_that_is_not_there(db):
    found = statistics(db, *(ragged(seed, 40, 0) for seed in range(100)), macro="paired_tests")
    assert sum(row["p_value"] < 0.05 for row in found) <= 10


def test_the_normal_tails_are_scipys(db):
    for z in (0, 0.5, 1.99, 2.01, 5, 30):
        assert db.execute("SELECT raw_normal_tails(?::DOUBLE)", [z]).fetchone()[0] == pytest.approx(
            2 * stats.norm.sf(z)
        )


def permutation_p_values(db, *cells):
    """Each cell has a row for each problem: the original's score, and then the variants'."""
    db.execute("CREATE OR REPLACE TABLE given (cell INTEGER, base DOUBLE, variants DOUBLE[])")
    with db.appender("given") as table:
        table.append_rows(
            [(n, row[0], row[1:]) for n, cell in enumerate(cells) for row in np.array(cell, float).tolist()]
        )
    return dict(db.execute("FROM raw_permutation_tests('given')").fetchall())


def test_the_permutation_test_is_the_exact_enumeration(db):
    rng = np.random.default_rng(0)
    cells = [rng.binomial(samples, [0.9, 0.5, 0.5], (7, 3)) / samples for samples in (1, 1, 2, 5)]
    found = permutation_p_values(db, *cells)
    for number, cell in enumerate(cells):
        totals = np.array([sum(choice) for choice in product(*cell)]) - cell[:, 0].sum()
        assert found[number] == pytest.approx(min(1, 2 * np.mean(totals > -1e-9), 2 * np.mean(totals < 1e-9)), abs=1e-9)


@pytest.mark.parametrize("accuracy", [0.98, 0.99])
def test_ten_variants_near_the_ceiling_show_no_effect_that_is_not_there(db, accuracy):
    cells = np.random.default_rng(0).random((200, 150, 11)) < accuracy
    assert sum(p < 0.05 for p in permutation_p_values(db, *cells).values()) <= 0.06 * 200


@pytest.mark.anyio
async def test_paired_does_not_take_the_variants_rare_slips_for_an_effect(store):
    variants = ["original", *(f"numbers-{n}" for n in range(10))]
    slips = {f"p{n}/numbers-3" for n in range(12)}
    await run(store, Scripted(lambda question: f"答案：{1 + (question in slips)}").model, items(30, variants))
    [row] = await rows(store, "FROM paired")
    assert row["p_value"] == pytest.approx(2 * (10 / 11) ** 12)


@pytest.mark.anyio
async def test_a_reply_that_was_cut_off_in_a_loop_is_not_counted_as_possibly_right(store):
    working = "".join(f"第{n}步先算一算。" for n in range(60))
    replies = {
        "p0/numbers-1": completion(working + "再想一想这道题，" * 30 + "再想", "length"),
        "p1/numbers-1": completion(working * 3, "max_tokens"),
        "p2/numbers-1": completion("然后", "repeating"),
        "p3/numbers-1": completion(working * 2, "length"),
    }
    await run(store, Scripted(lambda question: replies.get(question, "答案：1")).model, items(10))
    [row] = await rows(store, "FROM paired")
    assert (row["delta"], row["truncated"], row["delta_if_cut_right"]) == pytest.approx((-0.4, 0.4, -0.3))


def test_no_discordant_pair_is_not_a_confident_zero(db):
    [row] = statistics(db, ([1] * 30, [1] * 30))
    assert (row["delta"], row["p_value"], row["discordant"], row["widened"]) == (0, 1, 0, True)
    assert (row["ci_low"], row["ci_high"]) == pytest.approx((-0.0866, 0.0866), abs=1e-4)


@pytest.mark.anyio
async def test_paired_counts_complete_pairs_and_never_a_failed_call(store):
    replies = {
        "p0/numbers-1": "答案：2",
        "p1/numbers-1": completion("1 + 0 = 1，然后", "length"),
        "p1/numbers-2": "不会",
        "p2/numbers-2": JobFailed("no reply"),
        "p3/original": "答案：2",
    }
    model = Scripted(lambda question: replies.get(question, "答案：1")).model
    await run(store, model, items(5, ("original", "numbers-1", "numbers-2", "digits")))
    digits, numbers = await rows(store, "FROM paired")
    assert (digits["problems"], digits["incomplete"], digits["delta"]) == (5, 0, pytest.approx(0.2))
    assert (numbers["problems"], numbers["incomplete"]) == (4, 1)
    assert (numbers["base_accuracy"], numbers["accuracy"], numbers["delta"]) == (0.75, 0.625, -0.125)
    assert (numbers["truncated"], numbers["unparsed"], numbers["base_truncated"]) == (0.125, 0.125, 0)


@pytest.mark.anyio
async def test_holm_runs_across_a_table_and_settings_are_not_pooled(store):
    variants = ("original", "a", "b", "c")
    for setting, name, wrong in [("s", "m1", (9, 3, 3)), ("s", "m2", (12, 6, 0)), ("t", "m1", (9, 3, 3))]:
        misses = {f"p{n}/{kind}" for kind, count in zip("abc", wrong, strict=True) for n in range(count)}
        model = Scripted(lambda question, misses=misses: f"答案：{1 + (question in misses)}", name=name).model
        await run(store, model, items(12, variants), setting=setting)
    for setting, size in (("s", 6), ("t", 3)):
        table = await rows(store, f"FROM paired WHERE setting = '{setting}'")
        assert [row["problems"] for row in table] == [12] * size
        oracle = multipletests([row["p_value"] for row in table], method="holm")[1]
        assert [row["p_holm"] for row in table] == pytest.approx(list(oracle))


def studies(count, problems, accuracy, drop, seed):
    """Two variants share their problem's difficulty, and whether the change trips it."""
    rng = np.random.default_rng(seed)
    ease = rng.beta(accuracy, 1 - accuracy, (count, problems))
    tripped = rng.random(ease.shape) < drop / accuracy
    return zip((rng.random(ease.shape) < ease) * 1.0, rng.binomial(2, ease * ~tripped) / 2, strict=True)


@pytest.mark.parametrize(
    ("problems", "accuracy", "drop", "most"),
    [(150, 0.7, 0.1, 0.97), (150, 0.7, 0, 0.97), (30, 0.7, 0.1, 1), (150, 0.98, 0.03, 1)],
)
def test_coverage_and_false_positives(db, problems, accuracy, drop, most):
    found = statistics(db, *studies(500, problems, accuracy, drop, seed=0))
    assert 0.93 <= np.mean([row["ci_low"] <= -drop <= row["ci_high"] for row in found]) <= most
    assert drop or np.mean([row["p_value"] < 0.05 for row in found]) <= 0.06


def test_the_adjusted_intervals_are_scipys_at_bonferronis_levels(db):
    base, score = simulated(0, 400, 4)
    statistics(db, (base, score))
    [(lows, highs)] = db.execute("SELECT lows, highs FROM paired_intervals('given')").fetchall()
    for low, high, level in zip(lows, highs, (0.95, 0.975, 0.9875), strict=True):
        oracle = stats.bootstrap((score - base,), np.mean, confidence_level=level, method="percentile", rng=0)
        assert (low, high) == pytest.approx(tuple(oracle.confidence_interval), abs=0.2 * oracle.standard_error)


@pytest.mark.anyio
async def test_what_says_little_is_said_in_words(store):
    scripts = {
        "the model is at the floor": (30, lambda _: "答案：2"),
        "too few problems": (5, lambda _: "答案：1"),
        "no pair differs": (30, lambda _: "答案：1"),
        "no pair is complete": (5, lambda question: JobFailed("no") if "original" in question else "答案：1"),
    }
    for words, (count, script) in scripts.items():
        await run(store, Scripted(script, name=words).model, items(count))
    table = await rows(store, "FROM paired")
    assert [row["remark"].startswith(row["model"]) for row in table] == [True] * 4
    assert [(row["problems"], row["incomplete"], row["p_holm"]) for row in table if row["delta"] is None] == [
        (0, 5, None)
    ]
