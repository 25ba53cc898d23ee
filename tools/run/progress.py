"""A run's progress: a bar for each model on a terminal, and plain lines elsewhere."""

import logging
import sys
from collections.abc import Sequence

import anyio
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from jostle.engine.backend import USUAL_REPLY_TOKENS, Activity
from jostle.engine.scheduler import Lane
from jostle.jobs.presentation.text import printable
from jostle.tools.terminal import duration

log = logging.getLogger(__name__)

FIRST_LINE_SECONDS = 10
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
        parts += _local_pace(lane, seconds) if lane.model.local else _remote_pace(lane, seconds)
    return ", ".join(parts)


def _remote_pace(lane: Lane, seconds: float) -> list[str]:
    answered = len(lane.backlog) - lane.left
    if not answered or not lane.backend:
        return [f"waiting {duration(seconds)} for the first reply"]
    # The replies that are under way are half written, on average.
    progress = answered + min(lane.backend.capacity, lane.left) / 2
    to_go = seconds * (len(lane.backlog) - progress) / progress
    return [f"{lane.tokens / seconds:.0f} tokens/s", f"about {duration(to_go)} to go"]


def _local_pace(lane: Lane, seconds: float) -> list[str]:
    activity = lane.activity
    if not activity.rows:
        return [f"loading for {duration(seconds)}"]
    to_go = seconds * rows_left(activity, lane.left - lane.failed, lane.model.max_tokens) / activity.rows
    return [
        f"{activity.tokens:,} tokens",
        f"{activity.tokens / seconds:.0f} tokens/s",
        f"about {duration(to_go)} to go",
    ]


def rows_left(activity: Activity, jobs: int, cap: int) -> float:
    """Estimates how many tokens, of prompts and replies, are still to be computed for `jobs` unfinished jobs."""
    under_way = max(0, activity.started - activity.finished)
    written = activity.tokens - activity.finished_tokens
    # The short replies end first, so their mean would mislead. A reply that is under way counts as one of the usual
    # length, or as a quarter longer than it is so far.
    lengths_under_way = min(max(under_way * USUAL_REPLY_TOKENS, 1.25 * written), under_way * cap)
    started = max(1, activity.started)
    mean_reply = (activity.finished_tokens + lengths_under_way) / started
    mean_prompt = (activity.rows - activity.tokens) / started
    left_to_write = max(0, lengths_under_way - written)
    not_started = max(0, jobs - under_way)
    return left_to_write + not_started * (mean_prompt + mean_reply)


async def show(lanes: Sequence[Lane]) -> None:
    """Runs until it is cancelled."""
    async with anyio.create_task_group() as tasks:
        level = logging.INFO
        if sys.stderr.isatty():
            level = logging.DEBUG  # the lines go only into the log
            tasks.start_soon(_bars, lanes)
        await anyio.sleep(FIRST_LINE_SECONDS)
        while True:
            for lane in lanes:
                if lane.left:
                    log.log(level, f"{lane.label}: {_state(lane)}")
            await anyio.sleep(LINE_SECONDS)


async def _bars(lanes: Sequence[Lane]) -> None:
    name = TextColumn("{task.description}", markup=False)
    state = TextColumn("{task.fields[state]}", markup=False)
    with Progress(name, BarColumn(20), state, console=Console(stderr=True), auto_refresh=False, transient=True) as bars:
        tasks = [bars.add_task(printable(lane.label), total=lane.total, state="") for lane in lanes]
        while True:
            for task, lane in zip(tasks, lanes, strict=True):
                bars.update(task, completed=lane.done, state=_state(lane))
            bars.refresh()
            await anyio.sleep(0.5)
