"""The part of `jostle plan` that says what the study will be able to show."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from jostle.jobs.perturb.hypotheses import KINDS, Hypotheses
from jostle.jobs.perturb.power import Design, Solver
from jostle.jobs.work import Work
from jostle.store.query import literal
from jostle.tools import reader
from jostle.tools.terminal import grid, paragraph

_MORE_DRAWS = 10


def describe(work: Work, terms: Hypotheses, model: str, database: Path) -> str:
    problems = len({item.problem for item in work.items})
    counts = Counter(item.kind for item in work.items)
    solver, basis = _solver(model, database)
    design = Design(problems, {kind: round(counts[kind] / problems) for kind in KINDS}, solver)
    kinds = [kind for kind in KINDS if design.variants[kind]]
    drops = ", ".join(f"{kind} {100 * d:.0f}" if (d := design.detectable(kind)) else f"{kind} none" for kind in kinds)
    lines = [
        f"Power with {problems} problems, for a model that solves {solver.accuracy:.0%} and flips on "
        f"{solver.flips:.0%} of equally hard variants ({basis}).",
        f"The smallest drop that is found four times in five, in points: {drops or 'there is no variant'}.",
    ]
    if "numbers" in kinds:
        draws = max(_MORE_DRAWS, 2 * design.variants["numbers"])
        more = replace(design, variants={**design.variants, "numbers": draws})
        lines.append(
            f'If new numbers cost nothing, "at most {terms.numbers:g} points" is shown {design.clears(terms):.0%} '
            f"of the time. With --draws {draws} it is {more.clears(terms):.0%}: each original is still asked only once."
        )
    if len(kinds) < len(KINDS):
        return paragraph(" ".join(lines))

    none, harm = dict.fromkeys(KINDS, 0.0), 1.5 * terms.distractor / 100
    small = dict.fromkeys(KINDS, 0.05) | {"rewrite": 0.15}
    slight = dict.fromkeys(KINDS, 0.075 / terms.ratio / 2)
    cases = {
        f"H1: numbers 0, distractor {100 * harm:g}": design.h1(terms, {"numbers": 0, "distractor": harm}),
        "H1: both 0": design.h1(terms, none),
        f"H2: rewrite 15, others 5; flagship {100 * slight['rewrite']:.2g}": design.h2(terms, small, slight),
        "H2: both models 5 in each kind": design.h2(terms, *[dict.fromkeys(KINDS, 0.05)] * 2),
    }
    rows = ([case, *(f"{x:.0%}" for x in (yes, no, max(0, 1 - yes - no)))] for case, (yes, no) in cases.items())
    table = grid(("if the true drops are", "supported", "refuted", "inconclusive"), rows)
    return f"{paragraph(' '.join(lines))}\n\n{table}"


def _solver(model: str, database: Path) -> tuple[Solver, str]:
    sql = f"""SELECT sum(both_right + only_original), sum(only_original + only_variant),
                     sum(both_right + only_original + only_variant + both_wrong)
              FROM mcnemar WHERE study = 'perturb' AND kind = 'numbers' AND model = {literal(model)}"""
    [(right, flips, pairs)] = reader.query(database, sql)[0].rows if database.exists() else [(0, 0, 0)]
    if pairs and pairs >= 60 and 0 < right < pairs and flips:
        return Solver(right / pairs, flips / pairs), f"{model}, on {pairs} pairs so far"
    return Solver(), "a guess until a model has done 30 problems"
