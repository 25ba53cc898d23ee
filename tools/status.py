"""`jostle status`: where the work stands, from the views alone."""

import sys
import time
from pathlib import Path

import orjson

from jostle.tools import reader, summary
from jostle.tools.tables import catalogue
from jostle.tools.tables.text import plain
from jostle.tools.terminal import printable

_QUERIES = {
    "progress": "FROM progress ORDER BY study, model",
    "failures": """SELECT model, count(*) AS jobs, arg_max(reason, failed_at) AS latest
                   FROM failures GROUP BY model ORDER BY model""",
    "spend": "FROM spend ORDER BY model",
    "budget": "FROM budget",
    "paired": "FROM paired",
}
_REFRESH_SECONDS = 5


def show(database: Path, *, as_json: bool, watch: bool) -> None:
    while True:
        tables = reader.query(database, *_QUERIES.values(), *([] if as_json else [catalogue.statement("paired")]))
        state = {name: table.dicts() for name, table in zip(_QUERIES, tables, strict=False)}
        if as_json:
            text = orjson.dumps(state).decode()
        else:
            failures = [printable("{model}: {jobs} failed; latest: {latest}".format(**r)) for r in state["failures"]]
            money = summary.spend(state["spend"]) + summary.budget(state["budget"])
            table = plain([catalogue.shown("paired", tables[-1])]) if tables[-1].rows else "No complete pair yet."
            text = "\n\n".join([summary.progress(state["progress"]), *failures, *money, table])
            if watch and sys.stdout.isatty():
                text = f"\x1b[H\x1b[2J{text}"
        print(text, flush=True)
        if not watch:
            return
        try:
            time.sleep(_REFRESH_SECONDS)
        except KeyboardInterrupt:
            return
