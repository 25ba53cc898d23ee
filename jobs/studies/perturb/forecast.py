"""The part of `jostle plan` that says what the study will be able to show."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from jostle.jobs.presentation.text import grid, paragraph
from jostle.jobs.studies.perturb.power import Design, Solver
from jostle.jobs.studies.perturb.terms import KINDS, REGISTRATION, Hypotheses
from jostle.jobs.study import Terms
from jostle.store.database import Database
from jostle.store.query import literal
from jostle.store.records import Item

_MORE_DRAWS = 10
_ENOUGH_PAIRS = 60


def describe(items: Sequence[Item], database: Database, model: str, terms: Terms) -> str:
    hypotheses = terms[REGISTRATION.table]
    assert isinstance(hypotheses, Hypotheses)
    problems = len({item.problem for item in items})
    counts = Counter(item.kind for item in items)
    solver, basis = _solver(database, model)
    design = Design(problems, {kind: round(counts[kind] / problems) for kind in KINDS}, solver)

    sentences = [
        f"Power with {problems} problems, for a model that solves {solver.accuracy:.0%} and flips on "
        f"{solver.flips:.0%} of equally hard variants ({basis}).",
        f"The smallest drop that is found four times in five, in points: {_detectable_drops(design)}.",
    ]
    if design.variants["numbers"]:
        sentences.append(_chance_of_clearing_numbers(design, hypotheses))
    text = paragraph(" ".join(sentences))
    if all(design.variants.values()):
        text += "\n\n" + _chances_of_verdicts(design, hypotheses)
    return text


def _solver(database: Database, model: str) -> tuple[Solver, str]:
    """Returns the model's accuracy and noise, and where they come from."""
    if database.exists():
        [pilot] = database.rows(
            f"""SELECT sum(both_right + only_original) AS solved, sum(only_original + only_variant) AS flips,
                       coalesce(sum(both_right + only_original + only_variant + both_wrong), 0) AS pairs
                FROM mcnemar WHERE study = 'perturb' AND kind = 'numbers' AND model = {literal(model)}"""
        )
        pairs = pilot["pairs"]
        if pairs >= _ENOUGH_PAIRS and 0 < pilot["solved"] < pairs and pilot["flips"]:
            return Solver(pilot["solved"] / pairs, pilot["flips"] / pairs), f"{model}, on {pairs} pairs so far"
    return Solver(), "a guess until a model has done 30 problems"


def _detectable_drops(design: Design) -> str:
    drops = {kind: design.detectable(kind) for kind in KINDS if design.variants[kind]}
    phrases = [f"{kind} {100 * drop:.0f}" if drop else f"{kind} none" for kind, drop in drops.items()]
    return ", ".join(phrases) or "there is no variant"


def _chance_of_clearing_numbers(design: Design, terms: Hypotheses) -> str:
    draws = max(_MORE_DRAWS, 2 * design.variants["numbers"])
    larger = replace(design, variants={**design.variants, "numbers": draws})
    return (
        f'If new numbers cost nothing, "at most {terms.numbers:g} points" is shown {design.clears(terms):.0%} '
        f"of the time. With --draws {draws} it is {larger.clears(terms):.0%}: each original is still asked only once."
    )


def _chances_of_verdicts(design: Design, terms: Hypotheses) -> str:
    def in_every_kind(drop: float) -> dict[str, float]:
        return dict.fromkeys(KINDS, drop)

    harm = 1.5 * terms.distractor / 100
    local = in_every_kind(0.05) | {"rewrite": 0.15}
    flagship = 0.075 / terms.ratio / 2  # half of the most that H2 allows beside the local model's mean drop
    cases = {
        f"H1: numbers 0, distractor {100 * harm:g}": design.h1(terms, {"numbers": 0, "distractor": harm}),
        "H1: both 0": design.h1(terms, in_every_kind(0)),
        f"H2: rewrite 15, others 5; flagship {100 * flagship:.2g}": design.h2(terms, local, in_every_kind(flagship)),
        "H2: both models 5 in each kind": design.h2(terms, in_every_kind(0.05), in_every_kind(0.05)),
    }
    rows = [
        [case, f"{supported:.0%}", f"{refuted:.0%}", f"{max(0, 1 - supported - refuted):.0%}"]
        for case, (supported, refuted) in cases.items()
    ]
    return grid(("if the true drops are", "supported", "refuted", "inconclusive"), rows)
