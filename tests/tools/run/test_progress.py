"""The progress line of a local model."""

import anyio
import pytest

import tiny
from jostle.engine import scheduler
from jostle.engine.backend import Activity
from jostle.engine.budget import Budget
from jostle.engine.catalogue import LocalSpec
from jostle.engine.local.model import prepare
from jostle.jobs.grading.grader import GRADER
from jostle.jobs.study import Work
from jostle.store.records import Part, Setting
from jostle.tools.run import progress
from support import BARE, items


@pytest.mark.parametrize(
    ("activity", "jobs", "cap", "rows"),
    [
        (Activity(rows=500, tokens=100, started=4), 10, 1024, 900 + 6 * (100 + 250)),
        (Activity(rows=500, tokens=100, started=4), 10, 30, 20 + 6 * (100 + 30)),
        (Activity(rows=5000, tokens=4000, started=10, finished=10, finished_tokens=4000), 3, 1024, 3 * (100 + 400)),
        (Activity(rows=900, tokens=800, started=1), 1, 1024, 200),
    ],
)
def test_the_work_left_is_estimated_before_any_reply_ends_and_learns_from_those_that_do(activity, jobs, cap, rows):
    assert progress.rows_left(activity, jobs, cap) == rows


@pytest.mark.anyio
async def test_tokens_and_an_estimate_show_before_the_first_reply(store, tmp_path, monkeypatch, said):
    def never_ends(name, values):
        if name == "output.weight":
            values[2] = 0
        return values

    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0)
    monkeypatch.setattr(progress, "LINE_SECONDS", 0.01)
    model = prepare("tiny", LocalSpec(gguf=tiny.write(tmp_path / "tiny.gguf", change=never_ends), max_tokens=900))
    lane = await Work(Setting("test", "s", 0), [Part(BARE, items(8), 1)], GRADER).lane(store, model)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(progress.show, [lane])
        await scheduler.run(store, await Budget.open(store, None), [lane], GRADER)
        tasks.cancel_scope.cancel()
    assert any(line.startswith("tiny: 0/16 done") and "tokens/s, about" in line for line in said)
    assert (lane.activity.finished, lane.activity.tokens, lane.activity.finished_tokens) == (16, 16 * 900, 16 * 900)
