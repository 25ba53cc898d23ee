"""Starting a run in the background, and stopping one."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jostle.store.errors import InputError, JostleError
from jostle.tools import lock, night, reader
from jostle.tools.terminal import say

_MAIN = "import sys; del sys.argv[0]; from jostle.tools.cli import main; main()"
_START_SECONDS = 1
"""How long to stay, once the run holds its database, for a message about bad input. A later one is in the log."""
_STOP_SECONDS = 120


def detach(database: Path) -> None:
    """Runs this command again, without its --detach, in a session of its own."""
    if lock.running(database):
        raise lock.busy(database)
    arguments = [argument for argument in sys.argv if argument != "--detach"]
    with tempfile.TemporaryFile("w+", encoding="utf-8") as said:
        command, quiet = [sys.executable, "-P", "-c", _MAIN, *arguments], subprocess.DEVNULL
        child = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=said, start_new_session=True)
        while child.poll() is None and lock.running(database).get("pid") != str(child.pid):
            time.sleep(0.05)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_START_SECONDS)
        if child.returncode:
            said.seek(0)
            error = JostleError(said.read().strip())
            error.status = child.returncode
            raise error
    say(f"Process {child.pid} is running, and logs to {night.log_path(database)}. To end it: jostle stop")


def stop(database: Path) -> None:
    if not (record := lock.running(database)):
        say(f"Nothing is running on {database}.")
        return
    while not reader.ask_daemon(database, {"stop": True}) and lock.running(database) == record:
        if not record["command"].startswith(lock.PYTHON):  # it is still preparing, or is ending already
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(record["pid"]), signal.SIGTERM)
            break
        time.sleep(0.1)  # a signal would end the user's whole program
    say(f"Stopping process {record['pid']}. It first takes in the replies that are paid for, and writes its report.")
    end = time.monotonic() + _STOP_SECONDS
    while lock.running(database) == record:
        if time.monotonic() > end:
            raise InputError(f"Process {record['pid']} has not ended. Killing it loses nothing that is committed.")
        time.sleep(0.1)
    say(f"Stopped. To resume: {record['command']}")
