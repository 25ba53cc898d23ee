"""Reading yes or no for each query. A line is matched to its query by number or by pair, never by counting."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, cast

from jostle.engine.scheduler import Grader
from jostle.jobs.grading import markup
from jostle.store.records import Completion, Grade, Item, Outcome

_LINE_CHARS = 400
_NO = r"no|false|not (?:necessarily )?(?:equal|connected)|否|不是|不一定(?:相等)?|不相等|不能|不连通"
_VERDICT = rf"(?:(?P<no>{_NO})|yes|true|是的?|一定相等|相等)(?![a-z\u4e00-\u9fff])"
_SEPARATOR = r"[\s:.)、|=>→\-–—\"'“”\[\]]"
_NUMBER = re.compile(rf"[\s\-•#>|(\[]{{0,9}}(?:(?:question|query|answer|q|问题|第) ?)?([0-9]{{1,4}})题?{_SEPARATOR}")
_SEVERAL = re.compile(r"(?<=[a-z\u4e00-\u9fff,;.。]) ?(?=[0-9]{1,4}[:.)] ?(?:yes|no|是|否))(?<!a)")
_PAIR = re.compile(r"a_?([0-9]+)[^0-9]{1,12}a_?([0-9]+)")
_LABEL = r"(?:(?:the |final )?answer(?: is)?|(?:最终)?答案?[是为]?)"
_FIRST = re.compile(rf"{_SEPARATOR}*{_LABEL}?{_SEPARATOR}*{_VERDICT}(?= ?(?:$|[^\sa-z]|because|since))")
_LAST = re.compile(rf"(?:[:?→>|\-–—。.]|{_LABEL}) ?[\"'“]?{_VERDICT}\W*$")
_HEDGE = re.compile(r"(?:yes|no|是|否) ?(?:/|,? ?or|或者?|还是) ?(?:yes|no|是|否)|(?:yes|no|是|否)\?\W*$")


def _says(text: str) -> bool | None:
    found = [match for match in (_FIRST.match(text), _LAST.search(text)) if match]
    said = {not match["no"] for match in found}
    return said.pop() if len(said) == 1 and not _HEDGE.search(text) else None


def verdicts(reply: str, pairs: Sequence[tuple[str, str]]) -> dict[int, bool]:
    """By each query's index. The last line about a query counts."""
    text = unicodedata.normalize("NFKC", markup.visible(reply)).lower()
    text = re.sub(r"\\(?:boxed|text)\{|\\[()\[\]]|[*`${}]", "", text)
    by_pair = {frozenset(pair): index for index, pair in enumerate(pairs)}
    found: dict[int, bool] = {}
    bare = []
    for line in (piece for whole in text.splitlines() for piece in _SEVERAL.split(whole)):
        number = _NUMBER.match(line)
        rest = line[number.end() if number else 0 :]
        rest = rest if len(rest) <= _LINE_CHARS else f"{rest[: _LINE_CHARS // 2]} {rest[-_LINE_CHARS // 2 :]}"
        if (said := _says(rest)) is None:
            continue
        # A line that opens with its verdict goes on to give reasons, which may name any pair.
        echo = None if _FIRST.match(rest) else _PAIR.search(rest)
        if echo and (pair := frozenset(f"a{name}" for name in echo.groups())) in by_pair:
            found[by_pair[pair]] = said
        elif number and not echo and 1 <= int(number[1]) <= len(pairs):
            found[int(number[1]) - 1] = said
        elif not number and not echo:
            bare.append(said)
    # With no numbers, order can be trusted only if nothing is missing.
    if not found and bare and len(pairs) in (1, len(bare)):
        return dict(enumerate(bare[-len(pairs) :]))
    return found


def grade(item: Item, completion: Completion) -> list[Grade]:
    queries = cast(Sequence[Mapping[str, Any]], item.meta["queries"])
    cut_off = completion.cut_off
    text = completion.text.rpartition("\n")[0] if cut_off else completion.text
    found = verdicts(text, [(query["u"], query["v"]) for query in queries])
    grades = []
    for index, expected in enumerate(item.expected):
        said = ("yes" if found[index] else "no") if index in found else None
        nothing: Outcome = "truncated" if cut_off else "unparsed"
        outcome: Outcome = nothing if not said else "correct" if said == expected.answer else "wrong"
        grades.append(Grade(expected.part, expected.answer, said, outcome))
    return grades


GRADER = Grader("ecp-1", grade)
