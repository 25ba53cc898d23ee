"""What more jobs cost, and how long the command takes to start."""

import logging
import sys
import tempfile
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from jostle.store.errors import JostleError
from jostle.tools.bench import asking, provider
from jostle.tools.bench.measure import JOSTLE, MEGABYTE, Usage, ratios, show, spread, timed
from jostle.tools.bench.provider import Provider

log = logging.getLogger(__name__)

SAMPLES = 10
"""Each question is asked this many times, so a million jobs are a file of 100,000 rows."""
_STARTS_PER_ROUND = 5


def _run(server: Provider, jobs: int) -> tuple[Usage, float, float]:
    """Returns a whole run's usage, the seconds that `status` takes, and those of a second run with nothing left."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        asking.write_questions(folder, jobs // SAMPLES)
        flags = ("--samples", str(SAMPLES), "--temperature", "0.7")
        command = asking.command(folder, {"scripted": {"url": server.url("any")}}, *flags)
        run = timed(command, folder)
        status = timed([*JOSTLE, "status"], folder)
        again = timed(command, folder)
    sent = len(server.arrivals("any"))
    if sent != jobs:
        raise JostleError(f"{sent} requests were sent for {jobs} jobs.")
    log.info(f"{jobs:,} jobs: {1000 * run.cpu / jobs:.2f} ms of CPU each, {run.memory / MEGABYTE:.0f} MB")
    return run, status.seconds, again.seconds


def jobs(most: int, rounds: int) -> None:
    sizes = [size for size in (most // 100, most // 10, most) if size >= 2 * SAMPLES]
    sizes = [size // (2 * SAMPLES) * 2 * SAMPLES for size in sizes]  # whole pairs of questions
    found: defaultdict[int, list[tuple[Usage, float, float]]] = defaultdict(list)
    with provider.serving() as server:
        for _ in range(rounds):
            for size in sizes:
                found[size].append(_run(server, size))
    cpu = {size: [1000 * run.cpu / size for run, _, _ in found[size]] for size in sizes}
    steps = {larger: ratios(cpu[larger], cpu[smaller]) for smaller, larger in pairwise(sizes)}
    rows = {}
    for size in sizes:
        runs, status, again = zip(*found[size], strict=True)
        rows[f"{size:,} jobs"] = [
            spread(cpu[size]),
            steps.get(size, "-"),
            spread([size / run.seconds for run in runs], ".0f"),
            f"{max(run.memory for run in runs) / MEGABYTE:.0f}",
            spread(status, ".1f"),
            spread(again, ".1f"),
        ]
    show("Growth", ("CPU ms a job", "step", "jobs/s", "peak MB", "status, s", "resuming, s"), rows)


def start(rounds: int) -> None:
    commands = {
        'python -c "import duckdb"': [sys.executable, "-c", "import duckdb"],
        "jostle --help": [*JOSTLE, "--help"],
    }
    seconds: defaultdict[str, list[float]] = defaultdict(list)
    for _ in range(rounds * _STARTS_PER_ROUND):
        for name, command in commands.items():
            seconds[name].append(timed(command, Path.cwd()).seconds)
    base = next(iter(seconds.values()))
    show("Starting", ("seconds", "ratio"), {name: [spread(each), ratios(each, base)] for name, each in seconds.items()})
