"""Where messages go. Results are printed to standard output; everything else is logged.

A message at the level INFO is for the user, on standard error. One at DEBUG goes only into a run's log file.
"""

import contextlib
import logging
import sys
from pathlib import Path

from jostle.jobs.presentation.text import printable

_LOGGER = logging.getLogger("jostle")


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


class _StandardError(logging.Handler):
    """Looks `sys.stderr` up for each message, since a progress bar or a notebook may replace it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


def show_messages() -> None:
    """A program that has given the logger `jostle` a handler of its own keeps that one alone."""
    if not _LOGGER.handlers:
        handler = _StandardError(logging.INFO)
        handler.setFormatter(_Printable())
        _LOGGER.addHandler(handler)
        _LOGGER.setLevel(logging.DEBUG)
        _LOGGER.propagate = False


def log_to_file(path: Path) -> None:
    """A log that cannot be written is passed over. A full disk is for the database to report."""
    logging.raiseExceptions = False
    with contextlib.suppress(OSError):
        handler = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace")
        handler.setFormatter(_Printable("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        _LOGGER.addHandler(handler)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "?"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}h{minutes % 60:02}m" if minutes >= 60 else f"{minutes}m{rest:02}s"
