"""Rows as problems and their variants, in whichever layout the file has."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from jostle.jobs.reading import golds
from jostle.jobs.reading.rows import Row
from jostle.store.records import Expected, Item, digest

MAX_QUESTION = 200_000
"""Characters."""
ORIGINAL = "original"
_FIT_FOR_META = re.compile(r"[^\ud800-\udfff]{1,80}")


def question(row: Row, column: str = "question") -> str:
    """MATH keeps its question under `problem`, which elsewhere is a name."""
    if column == "question" and not row.cells.keys() & {"question", "variant"} and "problem" in row.cells:
        column = "problem"
    if len(text := row[column]) > MAX_QUESTION:
        raise row.error(f"the question is longer than the limit of {MAX_QUESTION:,} characters")
    return text


def variant(row: Row) -> tuple[str, str]:
    """Its name and its kind."""
    name, kind = row.name("variant"), row.name("kind") if row.get("kind") else ""
    name, kind = (ORIGINAL if text.lower() in (ORIGINAL, "原题") else text for text in (name, kind))
    if kind and (name == ORIGINAL) > (kind == ORIGINAL):
        raise row.error(f"the variant `original` has the kind {kind!r}; its kind is `original`")
    return name, kind or name


def language(items: Sequence[Item]) -> str:
    chinese = sum(bool(re.search("[\u4e00-\u9fff]", item.question)) for item in items)
    return "zh" if 2 * chinese > len(items) else "en"


def items(rows: Sequence[Row]) -> list[Item]:
    """In the file's order. Either every row has an answer or, for a plain batch of prompts, none has."""
    graded = any(row.get("answer") for row in rows)
    ids = [row.get("id") for row in rows]
    names = ids if all(ids) and len(set(ids)) == len(ids) else [None] * len(ids)
    found: dict[tuple[str, str], tuple[Item, Row]] = {}
    for number, (name, row) in enumerate(zip(names, rows, strict=True), 1):
        for item in _items(row, name or str(number), (golds.expected(row),) if graded else ()):
            earlier, first = found.setdefault((item.problem, item.variant), (item, row))
            is_seed = item.variant == ORIGINAL and "seed_question" in row.cells
            if first is not row and not (is_seed and earlier.expected == item.expected):
                raise row.error(f"problem {item.problem!r} has the variant {item.variant!r} on {first.place} too")
    for (problem, _), (item, row) in found.items():
        if item.kind != ORIGINAL and (problem, ORIGINAL) not in found:
            raise row.error(f"problem {problem!r} has no variant named `original` to be paired with")
    return [item for item, _ in found.values()]


def _items(row: Row, name: str, expected: tuple[Expected, ...]) -> Iterator[Item]:
    text = question(row)
    if "variant" in row.cells:
        names = variant(row)
        yield Item(row.name("problem"), *names, 0, text, expected, _meta(row))
        return
    item = Item(name, ORIGINAL, ORIGINAL, 0, text, expected, _meta(row))
    if "seed_question" in row.cells and row.cells.keys() & {"perturbation_type", "distractor"}:
        seed = question(row, "seed_question")
        item = replace(item, problem=digest(seed)[:12])
        is_gsm_plus = "perturbation_type" in row.cells
        yield replace(item, question=seed, expected=(golds.expected(row, "seed_answer"),) if is_gsm_plus else expected)
        if is_gsm_plus:
            yield replace(item, variant=row["perturbation_type"], kind=row["perturbation_type"])
        elif item.question != seed:
            yield replace(item, variant=f"distractor-{row['distractor']}", kind="distractor")
    else:
        yield item


def _meta(row: Row) -> dict[str, str]:
    """The file's other columns, such as a grade or a subject. Long ones, such as worked solutions, are left."""
    texts = {name: str(value).strip() for name, value in row.others.items() if isinstance(value, str | int)}
    usable = _FIT_FOR_META.fullmatch
    return {name: text for name, text in texts.items() if usable(text) and usable(name) and "solution" not in name}
