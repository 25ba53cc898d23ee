"""The file beside a database that says who is writing it, and where that process answers queries."""

import contextlib
import fcntl
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import orjson
import psutil

from jostle.store.errors import InputError


@dataclass(frozen=True)
class Lock:
    """A process's claim to be a database's one writer."""

    pid: int
    started: float
    """When the process began. A process id is used again after a crash, and this tells the two apart."""
    command: str
    socket: Path

    @property
    def is_alive(self) -> bool:
        try:
            process = psutil.Process(self.pid)
            return process.status() != psutil.STATUS_ZOMBIE and abs(process.create_time() - self.started) < 2
        except psutil.Error:
            return False


def _path(database: Path) -> Path:
    real = database.resolve()
    return real.with_name(f"{real.name}.lock")


def latest(database: Path) -> Lock | None:
    """Returns the lock that the latest writer recorded. That process may be dead."""
    try:
        record = orjson.loads(_path(database).read_bytes())
        if record["database"] != repr(database.resolve()):
            return None  # the file was copied along with its database, and describes the original
        return Lock(int(record["pid"]), float(record["born"]), record["command"], Path(record["socket"]))
    except (OSError, ValueError, KeyError, TypeError):
        return None


def held(database: Path) -> Lock | None:
    """Returns the lock of a living writer. This locks nothing, and so cannot make a writer that is starting fail."""
    lock = latest(database)
    return lock if lock and lock.is_alive else None


def busy(database: Path) -> InputError:
    other = latest(database)
    writer = f"process {other.pid} ({other.command})" if other else "another jostle command"
    return InputError(
        f"{database} is being written by {writer}. "
        "Wait for it, or end it with `jostle stop`. One run takes several models: --model A --model B."
    )


@contextlib.contextmanager
def acquire(database: Path, command: str) -> Iterator[Lock]:
    """Makes the caller the one writer. The lock is not re-entrant, and it ends with the process at the latest."""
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
        _remove_stale_socket(database)
        with _socket_folder() as folder:
            lock = Lock(os.getpid(), psutil.Process().create_time(), command, Path(folder) / "socket")
            try:
                file.truncate(0)
                file.write(_record(database, lock))
            except OSError as error:
                raise InputError(f"{database} cannot be written: {error.strerror}.") from error
            try:
                yield lock
            finally:
                file.truncate(0)


def _record(database: Path, lock: Lock) -> bytes:
    fields = {"pid": lock.pid, "born": lock.started, "command": lock.command, "socket": str(lock.socket)}
    return orjson.dumps({"database": repr(database.resolve()), **fields})


def _remove_stale_socket(database: Path) -> None:
    stale = latest(database)
    if stale and stale.socket.is_socket():
        with contextlib.suppress(OSError):
            stale.socket.unlink()
            stale.socket.parent.rmdir()


def _socket_folder() -> tempfile.TemporaryDirectory[str]:
    """Only the user can enter it. A socket's path may have about 100 bytes, so it cannot be beside the database."""
    is_short = len(os.fsencode(tempfile.gettempdir())) < 60
    return tempfile.TemporaryDirectory(prefix="jostle-", dir=None if is_short else "/tmp")
