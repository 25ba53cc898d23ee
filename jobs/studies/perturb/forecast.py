"""The part of `jostle plan` that says what the study will be able to show, and which design to run."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from jostle.jobs.options import with_flags
from jostle.jobs.presentation.text import grid, paragraph
from jostle.jobs.studies.perturb import designs
from jostle.jobs.studies.perturb.designs import DESIGNS, WANTED_CHANCE, Designs, Expense
from jostle.jobs.studies.perturb.options import KINDS
from jostle.jobs.studies.perturb.power import Design, Drops, Layout, Solver
from jostle.jobs.studies.perturb.terms import REGISTRATION, Hypotheses, in_force, look_sizes
from jostle.jobs.study import Resources, Terms
from jostle.store.database import Database

_LOCAL_DROPS = {"numbers": 0.05, "digits": 0.05, "distractor": 0.05, "rewrite": 0.15}


def describe(
    choices: Designs, problems: int, kinds: Collection[str], database: Database, resources: Resources, stated: Terms
) -> str:
    """`problems` and `kinds` are those of the run that was described."""
    given = stated[REGISTRATION.table]
    assert isinstance(given, Hypotheses)
    terms, chosen = in_force(database, given), choices.options.design
    found = {model: designs.solver_for(database, model, terms) for model in resources.rates}
    solver, basis = next(iter(found.values()))
    design = Design(terms.problems or len(choices.templates(chosen)), choices.layout(chosen), solver, problems)

    sentences = [
        f"Power with {problems} problems, for a model that solves {solver.accuracy:.0%} and flips on "
        f"{solver.flips:.0%} of equally hard variants ({basis}).",
        f"The smallest drop that is found four times in five, in points: {_detectable_drops(design, kinds)}.",
    ]
    if "numbers" in kinds:
        sentences.append(
            f'If new numbers cost nothing, "at most {terms.numbers:g} points" is shown {design.clears(terms):.0%} of '
            "the time."
        )
    parts = [paragraph(" ".join(sentences))]
    if {"numbers", "distractor"} <= set(kinds):
        parts.append(_chances_of_verdicts(design, terms, kinds))
    if choices.options.tests_hypotheses and any(template.distractors for template in choices.templates("factorial")):
        solvers = {model: solver for model, (solver, _) in found.items()}
        parts.append(_recommendation(choices, solvers, terms, database, resources))
    return "\n\n".join(parts)


def _detectable_drops(design: Design, kinds: Collection[str]) -> str:
    drops = {kind: design.detectable(kind) for kind in KINDS if kind in kinds}
    phrases = [f"{kind} {100 * drop:.0f}" if drop else f"{kind} none" for kind, drop in drops.items()]
    return ", ".join(phrases) or "there is no variant"


def _true_h1(terms: Hypotheses) -> Drops:
    return {"numbers": 0, "distractor": 1.5 * terms.distractor / 100}


def _chances_of_verdicts(design: Design, terms: Hypotheses, kinds: Collection[str]) -> str:
    cases = {
        f"H1: numbers 0, distractor {1.5 * terms.distractor:g}": design.h1(terms, _true_h1(terms)),
        "H1: both 0": design.h1(terms, {}),
    }
    if set(KINDS) <= set(kinds):
        flagship = 0.075 / terms.ratio / 2  # half of the most that H2 allows beside the local model's mean drop
        alike = dict.fromkeys(KINDS, 0.05)
        cases[f"H2: rewrite 15, others 5; flagship {100 * flagship:.2g}"] = design.h2(
            terms, _LOCAL_DROPS, dict.fromkeys(KINDS, flagship)
        )
        cases["H2: both models 5 in each kind"] = design.h2(terms, alike, alike)
    rows = [
        [case, f"{chances.supported:.0%}", f"{chances.refuted:.0%}", f"{max(0, 1 - chances.of_a_verdict):.0%}"]
        for case, chances in cases.items()
    ]
    return grid(("if the true drops are", "supported", "refuted", "no verdict"), rows)


@dataclass(frozen=True)
class _Candidate:
    design: str
    problems: int
    chance: float
    """Of supporting a true H1, for the model whose chance is least."""
    expense: Expense

    def fits(self, resources: Resources) -> bool:
        has_time = resources.seconds is None or (self.expense.seconds or 0) <= resources.seconds
        return has_time and self.expense.cost <= resources.money


def _recommendation(
    choices: Designs, solvers: Mapping[str, Solver], terms: Hypotheses, database: Database, resources: Resources
) -> str:
    """A candidate is a design up to one of its looks, so none of them changes the registered terms."""

    def chance(planned: int, layout: Layout, asked: int | None = None) -> float:
        return min(
            Design(planned, layout, solver, asked).h1(terms, _true_h1(terms)).supported for solver in solvers.values()
        )

    rates = {model: rate or designs.measured_rate(database, model) for model, rate in resources.rates.items()}
    candidates = []
    for design in DESIGNS:
        templates = choices.templates(design)
        planned = terms.problems or len(templates)
        for size in dict.fromkeys(size for size in look_sizes(planned) if size <= len(templates)):
            calls = {model: choices.calls_left(database, model, design, size) for model in solvers}
            expense = Expense.of(calls, rates)
            candidates.append(_Candidate(design, size, chance(planned, choices.layout(design), size), expense))

    fitting = [candidate for candidate in candidates if candidate.fits(resources)]
    if not fitting:
        return paragraph(
            "No design reaches its first look within the budget and the time. Ask fewer models, or fewer kinds, "
            "as with --kinds numbers,distractor."
        )
    if enough := [candidate for candidate in fitting if candidate.chance >= WANTED_CHANCE]:
        best = min(enough, key=lambda candidate: (candidate.expense.cost, candidate.expense.calls))
        opening = f"The cheapest design with an {WANTED_CHANCE:.0%} chance of a verdict is"
    else:
        best = max(fitting, key=lambda candidate: (round(candidate.chance, 2), candidate.problems))
        opening = f"No design that fits has an {WANTED_CHANCE:.0%} chance of a verdict. The best is"
    text = (
        f"{opening} the {best.design} one on {best.problems} problems. It supports a true H1 at least "
        f"{best.chance:.0%} of the time for each model, and takes {best.expense}."
    )
    if not enough and (needed := designs.templates_needed(lambda count: chance(count, choices.layout("factorial")))):
        text += f" The factorial design would need about {needed} templates."
    limit = best.problems if best.problems < len(choices.templates(best.design)) else None
    flags = {"--design": best.design, "--limit": limit, "--kinds": None}
    if best.design == "factorial":
        flags["--draws"] = None
    return f"{paragraph(text)}\n  {with_flags(resources.command, flags)}"
