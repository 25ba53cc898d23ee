"""What more jobs cost, and how long the command takes to start."""

import logging
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from jostle.store.errors import JostleError
from jostle.tools.bench import asking, provider, watching
from jostle.tools.bench.measure import JOSTLE, MEGABYTE, Usage, ratios, show, spread, timed
from jostle.tools.bench.provider import Provider

log = logging.getLogger(__name__)

SAMPLES = 10
"""Each question is asked this many times, so a million jobs are a file of 100,000 rows."""
_STARTS_PER_ROUND = 5


@dataclass(frozen=True)
class _Run:
    usage: Usage
    looks: Sequence[float]
    """The seconds that each look at `status` and the dashboard took during the run."""
    status_seconds: float
    resuming_seconds: float
    """Those of a second run, with nothing left to do."""


def _run(server: Provider, jobs: int, *, is_watched: bool) -> _Run:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        asking.write_questions(folder, jobs // SAMPLES)
        flags = ("--samples", str(SAMPLES), "--temperature", "0.7")
        command = asking.command(folder, {"scripted": {"url": server.url("any")}}, *flags)
        with ExitStack() as stack:
            looks = stack.enter_context(watching.watched(folder / "jostle.duckdb")) if is_watched else []
            usage = timed(command, folder)
        run = _Run(usage, looks, timed([*JOSTLE, "status"], folder).seconds, timed(command, folder).seconds)
    sent = len(server.arrivals("any"))
    if sent != jobs:
        raise JostleError(f"{sent} requests were sent for {jobs} jobs.")
    log.info(f"{jobs:,} jobs: {1000 * usage.cpu / jobs:.2f} ms of CPU each, {usage.memory / MEGABYTE:.0f} MB")
    return run


def jobs(most: int, rounds: int) -> None:
    """The largest run is watched, and so its CPU and memory include the queries that it answers."""
    sizes = [size for size in (most // 100, most // 10, most) if size >= 2 * SAMPLES]
    sizes = [size // (2 * SAMPLES) * 2 * SAMPLES for size in sizes]  # whole pairs of questions
    found: defaultdict[int, list[_Run]] = defaultdict(list)
    with provider.serving() as server:
        for _ in range(rounds):
            for size in sizes:
                found[size].append(_run(server, size, is_watched=size == sizes[-1]))
    cpu = {size: [1000 * run.usage.cpu / size for run in found[size]] for size in sizes}
    steps = {larger: ratios(cpu[larger], cpu[smaller]) for smaller, larger in pairwise(sizes)}
    rows = {}
    for size, runs in found.items():
        looks = [seconds for run in runs for seconds in run.looks]
        rows[f"{size:,} jobs"] = [
            spread(cpu[size]),
            steps.get(size, "-"),
            spread([size / run.usage.seconds for run in runs], ".0f"),
            f"{max(run.usage.memory for run in runs) / MEGABYTE:.0f}",
            f"{len(looks)}, of up to {max(looks):.1f} s" if looks else "-",
            spread([run.status_seconds for run in runs], ".1f"),
            spread([run.resuming_seconds for run in runs], ".1f"),
        ]
    show("Growth", ("CPU ms a job", "step", "jobs/s", "peak MB", "looks", "status, s", "resuming, s"), rows)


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
