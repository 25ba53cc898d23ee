"""`jostle stop`."""

import contextlib
import logging
import os
import signal
import time

from jostle.jobs import studies
from jostle.store.database import Database
from jostle.store.errors import InputError
from jostle.store.lock import Lock
from jostle.tools.commands import flags
from jostle.tools.library import CALL_PREFIX

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 120


def command(db: flags.DatabasePath = flags.DEFAULT_DATABASE) -> None:
    database = studies.database(db)
    run = database.held_lock()
    if not run:
        log.info(f"Nothing is running on {database}.")
        return
    _ask_to_stop(database, run)
    log.info(f"Stopping process {run.pid}. It first takes in the replies that are paid for, and writes its report.")
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while database.held_lock() == run:
        if time.monotonic() > deadline:
            raise InputError(f"Process {run.pid} has not ended. Killing it loses nothing that is committed.")
        time.sleep(0.1)
    log.info(f"Stopped. To resume: {run.command}")


def _ask_to_stop(database: Database, run: Lock) -> None:
    """A run does not listen on its socket while it is still preparing, or is ending already."""
    if run.command.startswith(CALL_PREFIX):  # a signal would end the user's whole program
        while not database.request_stop() and database.held_lock() == run:
            time.sleep(0.1)
    elif not database.request_stop() and database.held_lock() == run:
        with contextlib.suppress(ProcessLookupError):
            os.kill(run.pid, signal.SIGTERM)
