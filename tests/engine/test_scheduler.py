from dataclasses import replace

import anyio
import pytest

from jostle.engine import scheduler
from jostle.engine.backend import JobFailed, ModelStopped
from jostle.engine.budget import Budget
from jostle.jobs.grading.grader import GRADER
from jostle.jobs.study import Work
from jostle.store import plans, schema
from jostle.store.errors import InputError
from jostle.store.records import Condition, Part, Request, Setting
from jostle.store.store import Store
from support import BARE, Scripted, items, rows, run

pytestmark = pytest.mark.anyio


async def test_jobs_go_problem_by_problem_across_pages(store, monkeypatch):
    monkeypatch.setattr(scheduler, "PAGE", 7)
    backend, work = Scripted(capacity=1), items(20)
    await run(store, backend.model, work)
    assert backend.asked == [item.question for item in work]


async def test_a_pilot_grows_into_the_full_run_and_nothing_is_repeated(db, store):
    backend = Scripted()
    await run(store, backend.model, items(3))
    lane = await run(await Store.begin(db, "again"), backend.model, items(10))
    assert (len(lane.backlog), lane.done, lane.left) == (14, 20, 0)
    assert not (await run(store, backend.model, items(5))).backlog
    assert sorted(backend.asked) == sorted(item.question for item in items(10))


async def test_a_smaller_limit_leaves_the_rest_of_an_unfinished_run_alone(store):
    await run(store, Scripted(lambda _: ModelStopped("not now")).model, items(10))
    backend = Scripted()
    await run(store, backend.model, items(2))
    assert sorted(backend.asked) == sorted(item.question for item in items(2))


async def test_identical_requests_share_one_call_and_samples_do_not(store):
    backend = Scripted(capacity=16)
    twins = [replace(item, question="same") for item in items(6)]
    await run(store, backend.model, twins, samples=3, condition=replace(BARE, temperature=0.7))
    assert len(backend.asked) == 3
    assert await rows(store, "SELECT count(*) AS n FROM results WHERE outcome = 'correct'") == [{"n": 36}]


def test_every_field_of_a_request_is_in_its_key():
    request = Request({"sha256": "a"}, ({"role": "user", "content": "问"},), 8)
    changes = {"model": {"sha256": "b"}, "messages": (), "max_tokens": 9, "temperature": 0.5, "seed": 1, "sample": 1}
    assert changes.keys() == Request.__dataclass_fields__.keys()
    assert len({request.key, *(replace(request, **{name: value}).key for name, value in changes.items())}) == 7
    assert Request.from_json(request.json) == request


def test_the_text_that_a_key_is_made_from_never_changes():
    """If it did, every stored reply would be generated, and paid for, again."""
    assert Request({"sha256": "a"}, ({"role": "user", "content": "问"},), 8).json == (
        '{"max_tokens":8,"messages":[{"content":"问","role":"user"}],"model":{"sha256":"a"},'
        '"sample":0,"seed":0,"temperature":0.0}'
    )


async def test_a_failed_job_keeps_its_reason_and_is_tried_by_the_next_run(store):
    flaky = Scripted(lambda question: JobFailed("too long") if question == "p1/original" else "答案：1")
    assert (await run(store, flaky.model, items(3))).failed == 1
    assert await rows(store, "SELECT problem, reason FROM failures") == [{"problem": "p1", "reason": "too long"}]
    assert await rows(store, "SELECT total, done, failed FROM progress") == [{"total": 6, "done": 5, "failed": 1}]
    mended = Scripted()
    await run(store, mended.model, items(3))
    assert mended.asked == ["p1/original"]
    assert await rows(store, "SELECT done, failed, eta_seconds AS eta FROM progress") == [
        {"done": 6, "failed": 0, "eta": 0}
    ]


async def test_a_stopped_model_is_asked_nothing_more(store):
    backend = Scripted(lambda _: ModelStopped("gone"))
    lane = await run(store, backend.model, items(600))
    assert (str(lane.stopped), lane.done, lane.failed) == ("gone", 0, 0)
    assert len(backend.asked) <= backend.capacity


async def test_cancelling_keeps_every_reply_that_arrived(db, store):
    def script(_):
        answered.append(1)
        if len(answered) == 25:
            scope.cancel()
        return "答案：1"

    answered = []
    with anyio.CancelScope() as scope:
        await run(store, Scripted(script).model, items(50))
    rest = Scripted()
    assert (await run(await Store.begin(db, "again"), rest.model, items(50))).left == 0
    assert 25 <= len(answered) == 100 - len(rest.asked) < 100


async def test_parts_advance_together_and_a_run_asks_only_its_own_jobs(store):
    await run(store, Scripted(lambda _: JobFailed("later")).model, items(4))
    backend = Scripted(capacity=1)
    parts = [Part(BARE, items(4)[4:]), Part(Condition("loud", "{question}!", "zh", 0.0), items(4)[4::2])]
    lane = await Work(Setting("test", "s", 0), parts, GRADER).lane(store, backend.model)
    await scheduler.run(store, await Budget.open(store, None), [lane], GRADER)
    assert backend.asked == [f"p{n}/{name}" for n in (2, 3) for name in ("original", "numbers-1", "original!")]
    assert (lane.done, lane.left) == (6, 0)


async def test_other_questions_under_the_same_setting_are_refused(store):
    await run(store, Scripted().model, items(2))
    with pytest.raises(InputError, match="cannot be pooled"):
        await run(store, Scripted().model, [replace(item, question="other") for item in items(3)])
    assert await rows(store, "SELECT count(*) AS n FROM items") == [{"n": 4}]


def test_a_name_whose_options_changed_gets_a_label_of_its_own(db):
    labels = [plans.name_model(db, "m", {"max_tokens": cap}) for cap in (8, 9, 8, 10, 9)]
    assert labels == ["m", "m#2", "m", "m#3", "m#2"]


async def test_more_samples_add_only_their_own_jobs_and_half_a_plan_is_completed(store, monkeypatch):
    def request(work, model, condition, item, sample):
        if item.problem == "p4" and sample:
            raise RuntimeError("killed")
        return whole(work, model, condition, item, sample)

    backend, warm, whole = Scripted(), replace(BARE, temperature=0.7), Work.request
    monkeypatch.setattr(plans, "_CHUNK", 5)
    monkeypatch.setattr(schema, "_CACHE_BYTES", -1)  # trimming inside a transaction would abort it
    await run(store, backend.model, items(6), condition=warm)
    with monkeypatch.context() as patch:
        patch.setattr(Work, "request", request)
        with pytest.raises(RuntimeError):
            await run(store, backend.model, items(6), samples=3, condition=warm)
    assert await rows(store, "SELECT total FROM progress") == [{"total": 12 + 15}]
    assert len((await run(store, backend.model, items(6), samples=3, condition=warm)).backlog) == 24
    assert await rows(store, "SELECT DISTINCT list(sample ORDER BY sample) AS s FROM results GROUP BY question") == [
        {"s": [0, 1, 2]}
    ]
    assert len(backend.asked) == 36


async def test_other_requests_for_stored_jobs_are_refused(store):
    await run(store, Scripted().model, items(2))
    with pytest.raises(InputError, match="cannot be pooled"):
        await run(store, Scripted().model, items(2), condition=replace(BARE, prompt="{question}?"))
