"""`jostle status`: where the work stands, from the views alone."""

import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from jostle.tools import lock, reader, summary
from jostle.tools.tables import catalogue
from jostle.tools.tables.catalogue import Shown
from jostle.tools.tables.text import plain
from jostle.tools.terminal import paragraph

_VIEWS = """WITH studies AS MATERIALIZED (FROM progress)
SELECT
    (SELECT coalesce(list(o ORDER BY model), []) FROM raw_outlook('studies') o) AS models,
    (SELECT coalesce(list(s ORDER BY study, model), []) FROM studies s) AS progress,
    (SELECT list(b) FROM budget b) AS budget"""
REFRESH_SECONDS = 5


@dataclass(frozen=True)
class State:
    running: dict[str, str]
    views: dict[str, list[dict[str, Any]]]
    work: list[Shown]
    results: list[Shown]

    def headline(self, language: str = "en") -> str:
        if self.running:
            return catalogue.word("Running as process {}: {}", language).format(
                self.running["pid"], self.running["command"]
            )
        is_done = not any(row["left_to_do"] for row in self.views["models"])
        return catalogue.word("Nothing is running" + (", and nothing is left to do." if is_done else "."), language)


def read(database: Path, language: str = "en") -> State:
    found, paired, gates = reader.query(database, _VIEWS, *map(catalogue.statement, ("paired", "gates")))
    [views], running = found.dicts(), lock.running(database)
    results = [catalogue.shown("paired", paired, language), catalogue.shown("gates", gates, language)] * bool(
        paired.rows
    )
    own = {"cogmath": "cogmath", "ecp": "ecp_errors"}
    if more := [own[study] for study in own if any(row["study"] == study for row in views["progress"])]:
        results += catalogue.fetch(database, more, language=language)
    work = summary.outlook(views["models"], views["budget"], running=bool(running), language=language)
    return State(running, views, work, results)


def show(database: Path, *, as_json: bool, watch: bool) -> None:
    while True:
        state = read(database)
        if as_json:
            running = {"pid": int(state.running["pid"]), "command": state.running["command"]} if state.running else None
            results: dict[str, object] = {"paired": [], **{table.name: table.data for table in state.results}}
            text = orjson.dumps({"running": running, **state.views, **results}).decode()
        else:
            parts = paragraph(state.headline()), plain(state.work), plain(state.results) or "No complete pair yet."
            text = "\x1b[H\x1b[2J" * (watch and sys.stdout.isatty()) + "\n\n".join(filter(None, parts))
        print(text, flush=True)
        if not watch:
            return
        try:
            time.sleep(REFRESH_SECONDS)
        except KeyboardInterrupt:
            return
