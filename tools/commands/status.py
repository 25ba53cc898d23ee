"""`jostle status`."""

import contextlib
import sys
import time
from typing import Annotated

import orjson
from typer import Option

from jostle.jobs import studies
from jostle.jobs.presentation.text import paragraph
from jostle.tools.commands import flags
from jostle.tools.report import status
from jostle.tools.report.status import Status
from jostle.tools.report.text import plain

_REFRESH_SECONDS = 5
_CLEAR_SCREEN = "\x1b[H\x1b[2J"


def command(
    watch: Annotated[bool, Option("--watch", help="Refresh until Ctrl-C.")] = False,
    as_json: Annotated[bool, Option("--json", help="One JSON object.")] = False,
    db: flags.DatabasePath = flags.DEFAULT_DATABASE,
) -> None:
    database, write = studies.database(db), _as_json if as_json else _as_text
    if not watch:
        print(write(status.read(database)))
        return
    prefix = _CLEAR_SCREEN if sys.stdout.isatty() and not as_json else ""
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            print(prefix + write(status.read(database)), flush=True)
            time.sleep(_REFRESH_SECONDS)


def _as_text(current: Status) -> str:
    parts = [paragraph(current.headline), plain(current.work_tables), plain(current.results) or "No complete pair yet."]
    return "\n\n".join(filter(None, parts))


def _as_json(current: Status) -> str:
    fields: dict[str, object] = {
        "running": {"pid": current.run.pid, "command": current.run.command} if current.run else None,
        "models": current.models,
        "progress": current.progress,
        "budget": [current.budget],
        "paired": [],
    }
    fields.update({table.name: table.data for table in current.results})
    return orjson.dumps(fields).decode()
