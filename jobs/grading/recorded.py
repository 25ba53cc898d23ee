"""Rows of outputs or verdicts that were recorded elsewhere."""

import unicodedata
from collections.abc import Sequence

from jostle.jobs.grading.grader import GRADER
from jostle.jobs.reading import golds, problems
from jostle.jobs.reading.rows import Row
from jostle.store.imports import Recorded
from jostle.store.records import Completion, Grade, Item, Outcome, is_reply

_VERDICTS: dict[Outcome, str] = {
    "correct": "correct true 1 1.0 yes y right 对 是 正确 √ ✓",
    "wrong": "wrong false 0 0.0 no n incorrect 错 否 错误 × ✗",
    "unparsed": "unparsed",
    "truncated": "truncated",
}
OUTCOMES = {word: outcome for outcome, words in _VERDICTS.items() for word in words.split()}
_NO_REASON = ("none", "null", "nan", "n/a", "<na>", "unknown")
"""Programs write these where no finish reason was recorded."""


def completion(row: Row) -> Completion:
    """Returns the row's output. An empty cell is a reply with no answer, but a missing column is an error."""
    text = (row.get("output") or "") if "output" in row.cells else row["output"]
    finish = _finish_reason(row)
    return Completion.bare(text, "length" if finish == "max_tokens" else finish)


def _finish_reason(row: Row) -> str:
    reason = unicodedata.normalize("NFKC", row.get("finish_reason") or "stop").lower().rstrip(".")
    return "stop" if reason in _NO_REASON else reason


def failure(row: Row) -> str | None:
    """If the row's finish reason shows that the call failed, returns that reason."""
    return None if is_reply(_finish_reason(row)) else _finish_reason(row)


def records(rows: Sequence[Row]) -> list[Recorded]:
    places: dict[object, str] = {}
    result = []
    for row in rows:
        record = _record(row)
        key = (record.model, record.item.problem, record.item.variant, record.sample)
        if key in places:
            raise row.error(f"{places[key]} has the same model, problem and variant; number repeats in `sample`")
        places[key] = row.place
        result.append(record)
    return result


def _record(row: Row) -> Recorded:
    """Reads one row. If it has an output and an expected answer, it is graded here, whatever verdict came with it."""
    model, problem = row.name("model"), row.name("problem")
    variant, kind = problems.variant(row)
    question = problems.question(row) if row.get("question") else ""
    expected = (golds.expected(row),) if row.get("answer") else ()
    item = Item(problem, variant, kind, 0, question, expected)
    sample = row.get("sample") or "0"
    if not sample.isdecimal() or len(sample) > 6:
        raise row.error(f"`sample` must be a small whole number, not {sample!r}")
    verdict = row.get("correct")
    is_empty_reply = not verdict and row.cells.get("output") == ""
    if item.expected and (row.get("output") or is_empty_reply):
        reply = completion(row)
        return Recorded(model, item, int(sample), reply, GRADER.version, GRADER.grade(item, reply), row.error)
    if not verdict:
        raise row.error("it needs `correct`, or both `output` and `answer`; leave out a call that failed")
    if verdict.lower() not in OUTCOMES:
        raise row.error(f"`correct` must be true or false, not {verdict[:40]!r}")
    grade = Grade("answer", item.expected[0].answer if item.expected else "", None, OUTCOMES[verdict.lower()])
    return Recorded(model, item, int(sample), None, "imported", [grade], row.error)
