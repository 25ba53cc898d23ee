"""What lets a run be left alone: a log, no need of a terminal, a machine that stays awake, and a time to stop."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, TextIO

from jostle.store.errors import InputError
from jostle.tools import terminal

_INHIBITORS = (
    ("caffeinate", "-i"),
    ("systemd-inhibit", "--what=sleep:idle", "--who=jostle", "--why=A study is running"),
)

reason: str | None = None
"""Why this process has sent itself SIGTERM."""


def stop(why: str) -> None:
    """Takes the same clean way out as a signal does. A second call does not hurry it."""
    global reason
    if not reason:
        reason = why
        os.kill(os.getpid(), signal.SIGTERM)


def deadline(until: str | None, span: str | None, now: datetime) -> datetime | None:
    """The earlier of the next local `until` and the end of `span`."""
    ends = []
    if until:
        if not (clock := re.fullmatch(r"([01]?[0-9]|2[0-3])[:：]([0-5][0-9])", until.strip())):
            raise InputError(f"--until takes a time of day, such as 07:30; not {until!r}.")
        today = now.replace(hour=int(clock[1]), minute=int(clock[2]), second=0, microsecond=0)
        ends.append(today if today > now else today + timedelta(days=1))
    if span:
        number = r"([0-9]{1,4}(?:\.[0-9]{1,4})?)"
        parts = re.fullmatch(f"(?:{number}h)?(?:{number}m(?:in)?)?(?:{number}s)?", span.replace(" ", "").lower())
        if not parts or not (seconds := sum(float(n or 0) * 60**power for power, n in enumerate(parts.groups()[::-1]))):
            raise InputError(f"--for takes a length of time, such as 8h, 90m or 1h30m; not {span!r}.")
        ends.append(datetime.fromtimestamp(now.timestamp() + seconds))
    return min(ends, default=None)


def log_path(database: Path) -> Path:
    return database.with_name(f"{database.stem}.log")


@contextlib.contextmanager
def unattended(database: Path, command: str) -> Iterator[None]:
    """The caller holds the database's lock. The log stays open, for the message with which the process ends."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # workers inherit this
    sys.stdout, sys.stderr = _Tolerant(sys.stdout), _Tolerant(sys.stderr)
    terminal.log_to(log_path(database))
    terminal.log(f"Started: {command}")
    with _awake():
        yield


@contextlib.contextmanager
def until(end: datetime | None) -> Iterator[None]:
    """By the wall clock, which goes on while a machine sleeps."""
    over = threading.Event()

    def watch(moment: float) -> None:
        while not over.wait(max(0, min(5, moment - time.time()))):
            if time.time() >= moment:
                return stop("the time limit")

    if end:
        terminal.say(f"The run will stop at {end:%H:%M on %Y-%m-%d}, if it has not finished.")
        threading.Thread(target=watch, args=[end.timestamp()], daemon=True).start()
    try:
        yield
    finally:
        over.set()


class _Tolerant:
    """A stream whose terminal or pipe may go away."""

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


@contextlib.contextmanager
def _awake() -> Iterator[None]:
    """The inhibitor lasts as long as `cat`, which ends with this process however that ends."""
    command = next((command for command in _INHIBITORS if shutil.which(command[0])), None)
    if not command:
        yield
        return
    quiet = subprocess.DEVNULL
    with subprocess.Popen([*command, "cat"], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True):
        yield
