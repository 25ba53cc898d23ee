"""A user who keeps an eye on a run, through `jostle status` and the dashboard at once."""

import contextlib
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from jostle.store.errors import JostleError
from jostle.tools.bench.measure import JOSTLE

PAUSE_SECONDS = 30.0


@contextlib.contextmanager
def watched(database: Path) -> Iterator[list[float]]:
    """Gathers the seconds that each look took. Leaving raises JostleError if either showed an error."""
    seconds: list[float] = []
    over = threading.Event()

    def status() -> None:
        ended = subprocess.run([*JOSTLE, "status", "--db", database], capture_output=True, text=True)
        if ended.returncode:
            raise JostleError(f"`jostle status` failed during the run: {ended.stderr}")

    def watch(dashboard: Callable[[], None]) -> None:
        while not over.wait(PAUSE_SECONDS):
            if not database.exists():  # the run is still reading its file
                continue
            start = time.perf_counter()
            page = threads.submit(dashboard)
            status()
            page.result()
            seconds.append(time.perf_counter() - start)

    with _dashboard(database) as dashboard, ThreadPoolExecutor(2) as threads:
        watcher = threads.submit(watch, dashboard)
        try:
            yield seconds
        finally:
            over.set()
        watcher.result()


@contextlib.contextmanager
def _dashboard(database: Path) -> Iterator[Callable[[], None]]:
    """Gives a function that loads the page."""
    command = [*JOSTLE, "dashboard", "--port", "0", "--db", str(database)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        assert process.stdout
        url = process.stdout.readline().strip()

        def load() -> None:
            with build_opener(ProxyHandler({})).open(url) as response:
                page = response.read().decode()
            if "<table" not in page:
                raise JostleError(f"The dashboard showed no table during the run: {page[-500:]}")

        try:
            yield load
        finally:
            process.terminate()
