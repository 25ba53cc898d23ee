"""`jostle label`: one coder's turn."""

import re
from pathlib import Path

from jostle.store.errors import InputError
from jostle.tools.label import media
from jostle.tools.label.tasks import Coder
from jostle.tools.tables import catalogue, text


def hold(coder: Coder, count: int, out: Path | None, sheet: Path | None, *, suggest: bool) -> None:
    if not re.fullmatch(r"\w[\w .-]{0,39}", coder.name) or coder.name.lower() == "rule":
        raise InputError("--coder takes a name of up to 40 letters or digits, other than `rule`.")
    if out and sheet:
        raise InputError("Give --out or --from, not both.")
    suggest = suggest and coder.task == "code"
    if out:
        media.write_sheet(coder, coder.cases(count), out, suggest=suggest)
        return
    if sheet:
        media.read_sheet(coder, coder.cases(None), sheet)
    else:
        media.converse(coder, coder.cases(count), suggest=suggest)
    if all(case.label for case in coder.cases(count)):  # earlier, the tally would give the grades away
        print(text.plain(catalogue.fetch(coder.database, ["gates" if coder.task == "audit" else "agreement"])))
