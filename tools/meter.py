"""A run's progress: a bar for each model on a terminal, and plain lines elsewhere."""

import sys
from collections.abc import Sequence

import anyio
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from jostle.engine.scheduler import Lane
from jostle.tools.terminal import duration, log, printable, say

LINE_SECONDS = 30


def _state(lane: Lane) -> str:
    parts = [f"{lane.done}/{lane.total} done"]
    if lane.failed:
        parts.append(f"{lane.failed} failed")
    if lane.stopped:
        parts.append("stopped")
    elif lane.started is None and lane.left:
        parts.append("waiting for the cores")
    elif lane.started is not None and lane.left > lane.failed:
        seconds = anyio.current_time() - lane.started
        new = len(lane.backlog) - lane.left
        # Until a whole batch is in, most of the work done is in replies that have not finished.
        if lane.backend and new >= lane.backend.capacity:
            parts += [f"{lane.tokens / seconds:.0f} tokens/s", f"about {duration(lane.left * seconds / new)} to go"]
        else:
            parts.append(f"on the first batch for {duration(seconds)}")
    return ", ".join(parts)


async def show(lanes: Sequence[Lane]) -> None:
    """Runs until it is cancelled."""
    async with anyio.create_task_group() as tasks:
        if sys.stderr.isatty():
            tasks.start_soon(_bars, lanes)
        while True:
            await anyio.sleep(LINE_SECONDS)
            for lane in lanes:
                if lane.left:
                    (log if sys.stderr.isatty() else say)(f"{lane.label}: {_state(lane)}")


async def _bars(lanes: Sequence[Lane]) -> None:
    name, state = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[state]}"))
    with Progress(name, BarColumn(20), state, console=Console(stderr=True), auto_refresh=False, transient=True) as bars:
        tasks = [bars.add_task(printable(lane.label), total=lane.total, state="") for lane in lanes]
        while True:
            for task, lane in zip(tasks, lanes, strict=True):
                bars.update(task, completed=lane.done, state=_state(lane))
            bars.refresh()
            await anyio.sleep(0.5)
