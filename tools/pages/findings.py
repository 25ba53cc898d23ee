"""The results in plain sentences. Nothing is claimed that the tables do not support."""

from collections.abc import Iterator
from functools import partial

from jostle.jobs.perturb.hypotheses import KINDS
from jostle.tools.pages.charts import Row, Rows, split
from jostle.tools.pages.figures import Data, beside, main
from jostle.tools.pages.html import text
from jostle.tools.tables.catalogue import word


def findings(data: Data, language: str) -> Iterator[tuple[Row, list[str]]]:
    """Groups of sentences, each after a row of the setting that it is about."""
    for name, tell in (("paired", _paired), ("cogmath", _cogmath), ("ecp_errors", _ecp)):
        for rows in main([row for row in data.get(name, ()) if row.get("problems", 1)]):
            yield rows[0], list(tell(rows, data, language))
    for rows in main([row for row in data.get("accuracy", ()) if row["study"] != "gsm8k"]):
        if not beside(data.get("paired", ()), rows[0]):
            solved = partial(text, language, "solved")
            sentences = [solved(model=r["model"], base=f"{r['accuracy']:.0%}", problems=r["problems"]) for r in rows]
            yield rows[0], sentences


def gates(rows: Rows) -> str:
    """The key of the sentence about them."""
    states = {row["state"] for row in rows if row["binds"]}
    return "gates_failed" if "failed" in states else "gates_passed" if states == {"passed"} else "gates_open"


def _kind(kind: str, language: str) -> str:
    return text(language, kind) if kind in KINDS else f"“{word(kind, language)}”"


def _paired(rows: Rows, data: Data, language: str) -> Iterator[str]:
    say = partial(text, language)
    for model, kinds in split(rows, "model").items():
        most = max(kinds, key=lambda row: row["problems"])
        sentences = [say("solved", model=model, base=f"{most['base_accuracy']:.0%}", problems=most["problems"])]
        if all(row["remark"] for row in kinds):
            yield say("space").join([*sentences, say("doubt", remark=word(most["remark"], language))])
            continue
        clear = [r for r in kinds if not r["remark"] and r["p_holm"] < 0.05 and r["ci_low"] * r["ci_high"] > 0]
        for row in sorted(clear, key=lambda row: row["delta"]):
            low, points, high = sorted(100 * abs(row[key]) for key in ("ci_low", "delta", "ci_high"))
            figures = {"points": f"{points:.1f}", "low": f"{low:.1f}", "high": f"{high:.1f}"}
            sentences.append(
                say("lost" if row["delta"] < 0 else "gained", kind=_kind(row["kind"], language), **figures)
            )
        if rest := [_kind(row["kind"], language) for row in kinds if row not in clear]:
            sentences.append(say("unclear", kinds=say("comma").join(rest)))
        yield say("space").join(sentences)

    for terms in (
        t for t in data.get("terms", ()) if (t["study"], t["setting"]) == (rows[0]["study"], rows[0]["setting"])
    ):
        bounds = {"numbers": 100 * terms["numbers"], "distractor": 100 * terms["distractor"], "ratio": terms["ratio"]}
        for hypothesis, tested in split(beside(data.get("hypotheses", ()), rows[0]), "hypothesis").items():
            verdicts = [
                say(
                    "verdict",
                    verdict=word(r["verdict"], language),
                    model=" / ".join(filter(None, (r["model"], r["flagship"]))),
                )
                + say("provisional") * (r["provisional"] and r["verdict"] != "not run")
                for r in tested
            ]
            claim = say(hypothesis, **{key: f"{value:g}" for key, value in bounds.items()})
            yield claim + say("space") + say("semicolon").join(verdicts) + say("stop")


def _cogmath(rows: Rows, data: Data, language: str) -> Iterator[str]:
    say, stages = partial(text, language), beside(data["cogmath_stages"], rows[0])
    for row in rows:
        shares = {"accuracy": row["accuracy"], "mastery": row["mastery"], "slips": row["mastery_by_slips"]}
        figures = {name: f"{share:.0%}" for name, share in shares.items()}
        weakest = [word(s["stage"], language) for s in stages if s["model"] == row["model"] and s["weakest"]]
        ending = say("weakest", stage=say("comma").join(weakest)) if weakest else ""
        ending = say("doubt", remark=word(row["remark"], language)) if row["remark"] else ending
        yield say("mastered", model=row["model"], problems=row["problems"], **figures) + say("space") + ending


def _ecp(rows: Rows, data: Data, language: str) -> Iterator[str]:
    say, fits = partial(text, language), split(beside(data.get("ecp_fit", ()), rows[0]), "model")
    for row in (row for row in rows if row["kind"] == "original"):
        sentences = [
            say("chains", model=row["model"], error=f"{row['error']:.1%}", constant=f"{row['constant_error']:.1%}")
        ]
        for fit in fits.get(row["model"], ()):
            if fit["growth"]:
                growth, low, high = (f"{fit[key]:.2f}" for key in ("growth", "ci_low", "ci_high"))
                sentences.append(say("growth", growth=growth, low=low, high=high))
        yield say("space").join(sentences)
