"""What would settle the hypotheses that a finished run has left inconclusive."""

from jostle.jobs.options import with_flags
from jostle.jobs.presentation.text import paragraph
from jostle.jobs.studies.perturb import designs
from jostle.jobs.studies.perturb.designs import WANTED_CHANCE, Designs, Expense
from jostle.jobs.studies.perturb.options import KINDS
from jostle.jobs.studies.perturb.power import Design, Drops
from jostle.jobs.studies.perturb.terms import Hypotheses, stored_terms
from jostle.store.database import Database
from jostle.store.query import ViewRow, literal


def what_would_settle(choices: Designs, database: Database, command: str) -> str:
    """Takes the drops that were measured as the true ones."""
    scope = f"setting = {literal(choices.setting.name)} AND condition = {literal(choices.condition)}"
    unsettled = database.rows(
        f"""FROM hypotheses
            WHERE study = 'perturb' AND {scope} AND verdict = 'inconclusive' AND hypothesis IN ('H1', 'H2')
            QUALIFY terms = min(terms) OVER (PARTITION BY hypothesis, model)"""
    )
    if not unsettled:
        return ""
    drops: dict[str, dict[str, float]] = {}
    for row in database.rows(f"FROM paired_of(['perturb']) WHERE {scope} AND delta IS NOT NULL"):
        if row["kind"] in KINDS:
            drops.setdefault(row["model"], {})[row["kind"]] = -row["delta"]

    advice = [_advise(row, choices, drops, database) for row in unsettled]
    lines = ["If the true drops are those that were measured:", *(paragraph(text) for text, _ in advice)]
    if any(can_run for _, can_run in advice):
        flags = {"--design": "factorial", "--limit": None, "--kinds": None, "--draws": None}
        lines.append(f"  {with_flags(command, flags)}")
    return "\n".join(lines)


def _advise(
    verdict: ViewRow, choices: Designs, drops: dict[str, dict[str, float]], database: Database
) -> tuple[str, bool]:
    """Returns the sentences about one verdict, and whether these templates allow a larger design."""
    labels = [label for label in (verdict["model"], verdict["flagship"]) if label]
    names = [label.partition("#")[0] for label in labels]
    terms: Hypotheses = stored_terms(database, verdict["terms"])
    solvers = [designs.solver_for(database, name, terms)[0] for name in names]
    truths: list[Drops] = [drops[label] for label in labels]
    rates = {name: designs.measured_rate(database, name) for name in names}

    def chance(templates: int) -> float:
        design = Design(templates, choices.layout("factorial"), solvers[0])
        if verdict["hypothesis"] == "H1":
            return design.h1(terms, truths[0]).of_a_verdict
        return design.h2(terms, truths[0], truths[1], solvers[1]).of_a_verdict

    sentences = [f"{verdict['hypothesis']} for {' / '.join(labels)}:"]
    available = len(choices.templates("factorial"))
    planned = min(terms.problems or available, available)
    calls = {name: choices.calls_left(database, name, "factorial", planned) for name in names}
    can_run = any(calls.values())
    if can_run:
        sentences.append(
            f"the factorial design on {planned} templates would settle it {chance(planned):.0%} of the time, for "
            f"{Expense.of(calls, rates)}."
        )
        if chance(planned) >= WANTED_CHANCE:
            return " ".join(sentences), can_run
    else:
        sentences.append("these templates allow no larger design.")
    needed = designs.templates_needed(lambda count: chance(count) if count > planned else 0)
    if needed:
        each = choices.calls_per_template("factorial")
        more = {name: calls[name] + round((needed - planned) * each) for name in names}
        sentences.append(f"An {WANTED_CHANCE:.0%} chance needs about {needed} templates: {Expense.of(more, rates)}.")
    else:
        sentences.append("A drop lies so near its bound that no sample is likely to settle it; report the interval.")
    return " ".join(sentences), can_run
