"""The file beside a database that says who is writing it, and where that daemon answers queries."""

import contextlib
import fcntl
import os
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import orjson
import psutil

from jostle.store.errors import InputError

PYTHON = "jostle.run("
"""How the command of a run inside a user's program begins."""


def _path(database: Path) -> Path:
    real = database.resolve()
    return real.with_name(f"{real.name}.lock")


def holder(database: Path) -> dict[str, str]:
    """What the latest writer left. It may be dead."""
    try:
        record = orjson.loads(_path(database).read_bytes())
    except (OSError, orjson.JSONDecodeError):
        return {}
    # A lock file that was copied along with its database speaks of the original.
    return record if isinstance(record, dict) and record.get("database") == repr(database.resolve()) else {}


def running(database: Path) -> dict[str, str]:
    """The writer, if it is alive. This takes no lock, and so cannot make a writer that is starting fail."""
    record = holder(database)
    with contextlib.suppress(KeyError, ValueError, psutil.Error):
        process = psutil.Process(int(record["pid"]))
        # A process id is used again after a crash, by a process that is younger than the record.
        if process.status() != psutil.STATUS_ZOMBIE and abs(process.create_time() - float(record["born"])) < 2:
            return record
    return {}


def busy(database: Path) -> InputError:
    other = holder(database)
    return InputError(
        f"{database} is being written by process {other.get('pid', '?')} ({other.get('command', 'jostle')}). "
        "Wait for it, or end it with `jostle stop`. One run takes several models: --model A --model B."
    )


_held: dict[tuple[int, Path], Path] = {}


@contextlib.contextmanager
def exclusive(database: Path, command: str) -> Iterator[Path]:
    """Makes this thread the one writer, and gives the path for its socket. The lock ends with the process."""
    key = threading.get_ident(), _path(database)
    if socket := _held.get(key):  # a run's agents work under the run's own lock
        yield socket
        return
    with _take(database, command) as _held[key]:
        try:
            yield _held[key]
        finally:
            del _held[key]


@contextlib.contextmanager
def _take(database: Path, command: str) -> Iterator[Path]:
    try:
        database.parent.mkdir(parents=True, exist_ok=True)
        file = _path(database).open("ab", buffering=0)
    except OSError as error:
        raise InputError(f"{database} cannot be written: {error.strerror}.") from error
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise busy(database) from None
        if (stale := Path(holder(database).get("socket", ""))).is_socket():
            with contextlib.suppress(OSError):
                stale.unlink()
                stale.parent.rmdir()
        # A socket's path may have about 100 bytes, so it is not beside the database. The folder is the user's alone.
        base = tempfile.gettempdir() if len(os.fsencode(tempfile.gettempdir())) < 60 else "/tmp"
        with tempfile.TemporaryDirectory(prefix="jostle-", dir=base) as folder:
            socket = Path(folder) / "socket"
            record = {"database": repr(database.resolve()), "pid": str(os.getpid()), "socket": str(socket)}
            try:
                file.truncate(0)
                file.write(orjson.dumps(record | {"command": command, "born": str(psutil.Process().create_time())}))
            except OSError as error:
                raise InputError(f"{database} cannot be written: {error.strerror}.") from error
            try:
                yield socket
            finally:
                file.truncate(0)
