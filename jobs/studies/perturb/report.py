"""The verdicts on the hypotheses, in sentences. The shared part of the report tells of the paired results."""

from collections.abc import Iterator

from jostle.jobs.presentation.results import Finding, Results, group_by
from jostle.jobs.presentation.wording import Wording
from jostle.store.query import ViewRow


def findings(results: Results, wording: Wording) -> Iterator[Finding]:
    registered = {(terms["study"], terms["setting"]): terms for terms in results.rows("hypothesis_terms")}
    for scope in results.main_conditions("paired"):
        for hypothesis, tested in group_by(results.rows("hypotheses", scope), "hypothesis").items():
            claim = _claim(hypothesis, registered[scope.study, scope.setting], wording)
            verdicts = wording.say("semicolon").join(_verdict(row, wording) for row in tested)
            yield Finding(scope, wording.join([claim, verdicts]) + wording.say("stop"))


def _claim(hypothesis: str, terms: ViewRow, wording: Wording) -> str:
    return wording.say(
        hypothesis,
        numbers=f"{100 * terms['numbers']:g}",
        distractor=f"{100 * terms['distractor']:g}",
        ratio=f"{terms['ratio']:g}",
    )


def _verdict(row: ViewRow, wording: Wording) -> str:
    models = " / ".join(filter(None, (row["model"], row["flagship"])))
    phrase = wording.say("verdict", verdict=wording.word(row["verdict"]), model=models)
    if row["provisional"] and row["verdict"] != "not run":
        phrase += wording.say("provisional")
    return phrase
