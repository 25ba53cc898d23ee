"""The API client, through the whole command, against a provider on loopback in another process."""

import logging
import sys
import tempfile
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path

from jostle.store.errors import JostleError
from jostle.tools.bench import asking, bare, harness, provider
from jostle.tools.bench.asking import CONNECTIONS, QUESTIONS
from jostle.tools.bench.measure import Usage, ratios, show, spread, timed
from jostle.tools.bench.provider import Provider

log = logging.getLogger(__name__)

Client = Callable[[str, Path], Usage]
"""A client sends the questions in a folder to a URL, and returns the time and memory that it used."""
Arrivals = Sequence[tuple[float, int]]

FEW, MANY, MANY_STREAMED = 256, 6400, 2304
LATENCY_MS = 200
RPM, TPM = 3000, 1_000_000
_PACED = 3400
"""This many requests take a little over a minute under either limit."""


def _bare(url: str, folder: Path, stream: bool = False) -> Usage:
    mode = "stream" if stream else "whole"
    return timed([sys.executable, "-P", bare.__file__, url, QUESTIONS, str(CONNECTIONS), mode], folder)


def _jostle(url: str, folder: Path, **fields: object) -> Usage:
    return timed(asking.command(folder, {"scripted": {"url": url, **fields}}), folder)


_BASELINE = "bare aiohttp loop"
_WHOLE: dict[str, Client] = {_BASELINE: _bare, "jostle": _jostle, f"lm-eval {harness.VERSION}": harness.run}
_FREE = partial(_jostle, price={"input": 0, "output": 0})
"""A free model takes all its connections at once, where a paid one starts with two."""
_STREAMED: dict[str, Client] = {
    _BASELINE: partial(_bare, stream=True),
    "jostle": partial(_jostle, stream=True),
}


def _ask(server: Provider, client: Client, count: int, latency_ms: int = 0) -> tuple[Usage, Arrivals]:
    with tempfile.TemporaryDirectory() as folder:
        asking.write_questions(Path(folder), count)
        usage = client(server.url("any", latency_ms), Path(folder))
    arrivals = server.arrivals("any")
    if len(arrivals) != count:
        raise JostleError(f"A contender sent {len(arrivals)} requests for {count} questions.")
    return usage, arrivals


def cpu(rounds: int) -> None:
    """The difference between a long and a short run leaves out what starting costs."""
    harness.install()
    with provider.serving() as server:
        for title, clients, many in (("not streamed", _WHOLE, MANY), ("streamed", _STREAMED, MANY_STREAMED)):
            costs: defaultdict[str, list[float]] = defaultdict(list)
            for _round in range(rounds):
                for name, client in clients.items():
                    short, _ = _ask(server, client, FEW)
                    long, _ = _ask(server, client, many)
                    costs[name].append(1000 * (long.cpu - short.cpu) / (many - FEW))
                    log.info(f"{name}, {title}: {costs[name][-1]:.2f} ms")
            rows = {name: [spread(cost), ratios(cost, costs[_BASELINE])] for name, cost in costs.items()}
            show(f"CPU for each request, {title}", ("ms", "times the bare loop"), rows)


def share_of_ideal(arrivals: Arrivals) -> float:
    """Returns the rate up to the last reply, as a share of what the latency and the connections allow."""
    latency = LATENCY_MS / 1000
    return len(arrivals) / (arrivals[-1][0] - arrivals[0][0] + latency) / (CONNECTIONS / latency)


def throughput(rounds: int) -> None:
    harness.install()
    shares: defaultdict[str, list[float]] = defaultdict(list)
    with provider.serving() as server:
        for _ in range(rounds):
            for name, client in (_WHOLE | {"jostle, with a free model": _FREE}).items():
                shares[name].append(share_of_ideal(_ask(server, client, 2 * MANY, LATENCY_MS)[1]))
                log.info(f"{name}: {shares[name][-1]:.1%}")
    rows = {name: [spread(share, ".1%")] for name, share in shares.items()}
    show(f"Throughput at {LATENCY_MS} ms and {CONNECTIONS} connections", ("of what that allows",), rows)


def per_minute(arrivals: Arrivals) -> tuple[float, int]:
    """Returns the mean amount a minute, and the most in any 60 seconds."""
    moments = [moment for moment, _ in arrivals]
    totals = [0, *accumulate(amount for _, amount in arrivals)]
    most = max(totals[bisect_left(moments, moment + 60)] - totals[i] for i, moment in enumerate(moments))
    return 60 * totals[-2] / (moments[-1] - moments[0]), most


def limits(rounds: int) -> None:
    """One run has two models, each with one of the limits."""
    found: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    with provider.serving() as server:
        for _ in range(rounds):
            with tempfile.TemporaryDirectory() as folder:
                asking.write_questions(Path(folder), _PACED)
                limited = {"rpm": RPM, "tpm": TPM}
                models = {name: {"url": server.url(name, LATENCY_MS), name: most} for name, most in limited.items()}
                timed(asking.command(Path(folder), models), Path(folder))
            for name, limit in limited.items():
                amounts = [(moment, tokens if name == "tpm" else 1) for moment, tokens in server.arrivals(name)]
                mean, most = per_minute(amounts)
                found[f"{name} = {limit:,}"].append((mean / limit, most / limit))
    rows = {
        name: [spread([mean for mean, _ in shares], ".1%"), f"{max(most for _, most in shares):.1%}"]
        for name, shares in found.items()
    }
    show("Under a limit", ("of the limit", "in the fullest minute"), rows)
