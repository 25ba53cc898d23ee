"""What lets a run be left alone: a session of its own, a log, no need of a terminal, and a machine that stays awake."""

import contextlib
import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from jostle.store import lock
from jostle.store.database import Database
from jostle.store.errors import JostleError
from jostle.tools import terminal
from jostle.tools.run.config import Workspace

log = logging.getLogger(__name__)

_MAIN = "import sys; del sys.argv[0]; from jostle.tools.cli import main; main()"
_START_SECONDS = 1
"""Once the run holds its database, `detach` stays this long for a message about bad input. Later ones are logged."""
_INHIBITORS = (
    ("caffeinate", "-i"),
    ("systemd-inhibit", "--what=sleep:idle", "--who=jostle", "--why=A study is running"),
)


def _log_path(database: Database) -> Path:
    return database.path.with_name(f"{database.path.stem}.log")


def detach(database: Database) -> None:
    """Runs this command again, without its --detach, in a session of its own."""
    if database.held_lock():
        raise lock.busy(database.path)
    arguments = [argument for argument in sys.argv if argument != "--detach"]
    with tempfile.TemporaryFile("w+", encoding="utf-8") as stderr:
        child = subprocess.Popen(
            [sys.executable, "-P", "-c", _MAIN, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            start_new_session=True,
        )
        while child.poll() is None and not _holds_lock(child.pid, database):
            time.sleep(0.05)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_START_SECONDS)
        if child.returncode:
            stderr.seek(0)
            error = JostleError(stderr.read().strip())
            error.status = child.returncode
            raise error
    log.info(f"Process {child.pid} is running, and logs to {_log_path(database)}. To end it: jostle stop")


def _holds_lock(pid: int, database: Database) -> bool:
    held = database.held_lock()
    return held is not None and held.pid == pid


@contextlib.contextmanager
def unattended(workspace: Workspace) -> Iterator[None]:
    """The caller holds the database's lock. The log stays open, for the message with which the process ends."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # workers inherit this
    sys.stdout, sys.stderr = _TolerantStream(sys.stdout), _TolerantStream(sys.stderr)
    terminal.log_to_file(_log_path(workspace.database))
    log.debug(f"Started: {workspace.command}")
    with _machine_kept_awake():
        yield


class _TolerantStream:
    """Discards what is written once its terminal or pipe has gone away."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._or_discarded():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._or_discarded():
            self._stream.flush()

    @contextlib.contextmanager
    def _or_discarded(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())


def _machine_kept_awake() -> contextlib.AbstractContextManager[object]:
    """The inhibitor lasts as long as `cat`, which ends with this process however that ends."""
    for command in _INHIBITORS:
        if shutil.which(command[0]):
            return subprocess.Popen(
                [*command, "cat"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
    return contextlib.nullcontext()
