"""One step of the local engine against the processor's peak, and beside another busy process."""

import contextlib
import logging
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import gguf

from jostle.engine.local import shards
from jostle.engine.local.kernels import build
from jostle.engine.local.llama import MAX_ROWS, Context, Row, Weights
from jostle.engine.local.probe import probe
from jostle.tools.bench import stock
from jostle.tools.bench.measure import ratios, show, spread

log = logging.getLogger(__name__)

WIDTH, DEPTH = 64, 288
_SECONDS = 2.0
"""How long each figure is measured for in one round."""


def run(path: Path, rounds: int) -> None:
    """Attention's arithmetic is in the time of a step but not in its work, so the share of the peak is a floor."""
    log.info(f"Filling {WIDTH} sequences of {DEPTH} tokens.")
    with contextlib.closing(Weights(path, stock.cores(), library=build.library(build.chosen()))) as weights:
        found = _measure(weights, rounds)
    work = _multiply_adds(path)
    figures = {
        f"rows/s, a prompt of {MAX_ROWS}": spread(found["prompt"], ".0f"),
        f"rows/s, {WIDTH} wide": spread(found["wide"], ".0f"),
        "rows/s, 8 wide": spread(found["narrow"], ".0f"),
        "rows/s, 1 wide": spread(found["single"], ".0f"),
        "peak, billions of multiply-adds/s": spread([rate / 1e9 for rate in found["peak"]], ".0f"),
        f"share of the peak, {WIDTH} wide": ratios([work * rate for rate in found["wide"]], found["peak"]),
        "share kept beside a busy process": ratios(found["beside"], found["wide"]),
    }
    title = f"A step at a depth of {DEPTH}: {path.name}"
    show(title, (build.chosen(),), {name: [figure] for name, figure in figures.items()})


def _multiply_adds(path: Path) -> int:
    """Returns the multiply-adds that the matrix products do for one row."""
    tensors = [tensor for shard in shards.paths(path) for tensor in gguf.GGUFReader(shard).tensors]
    sizes = {tensor.name: int(tensor.n_elements) for tensor in tensors if len(tensor.shape) > 1}
    if "output.weight" in sizes:
        del sizes["token_embd.weight"]  # otherwise it is the output matrix too
    return sum(sizes.values())


def _measure(weights: Weights, rounds: int) -> dict[str, list[float]]:
    probe(weights)
    found = defaultdict(list)
    with contextlib.closing(Context(weights, WIDTH, WIDTH * (DEPTH + 1) + MAX_ROWS)) as context:
        # The sequences grow together, so their cells are as scattered as those of real replies.
        tokens = [Row(40 + slot + position, position, slot) for position in range(DEPTH) for slot in range(WIDTH)]
        for first in range(0, len(tokens), MAX_ROWS):
            context.feed(tokens[first : first + MAX_ROWS])
        step = [Row(40, DEPTH, slot, wants_logits=True) for slot in range(WIDTH)]
        prompt = [Row(40 + n, DEPTH + n, 0) for n in range(MAX_ROWS)]
        for _ in range(rounds):
            found["peak"].append(max(weights.device.peak_rate() for _ in range(5)))
            for figure, rows in {"wide": step, "narrow": step[:8], "single": step[:1], "prompt": prompt}.items():
                found[figure].append(_rows_per_second(context, rows))
            with _busy_process():
                found["beside"].append(_rows_per_second(context, step))
    return found


def _rows_per_second(context: Context, rows: list[Row]) -> float:
    seconds: list[float] = []
    while sum(seconds) < _SECONDS:
        start = time.perf_counter()
        context.feed(rows)
        seconds.append(time.perf_counter() - start)
        for slot in {row.slot for row in rows}:
            context.keep(slot, DEPTH)
    return len(rows) / statistics.mean(seconds)


@contextlib.contextmanager
def _busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()
