"""Real worker processes."""

import os
import signal
import sys
from dataclasses import replace

import anyio
import pytest

from jostle.engine.backend import JobFailed, ModelStopped, Unusable
from jostle.engine.catalogue import LocalSpec
from jostle.engine.local import layout, machine, pool
from jostle.engine.local.layout import Placement
from jostle.engine.local.pool import open_pool
from jostle.store.records import Request
from support import is_gone, workers_of

pytestmark = pytest.mark.anyio

ONE = [Placement((), 2, 8, 1 << 30)]
REQUESTS = [Request({}, ({"role": "user", "content": f"Count from {n} upwards."},), 2 + 3 * (n % 5)) for n in range(10)]


async def answer_all(backend, requests, after_first=lambda: None):
    results = {}

    async def ask(request):
        try:
            results[request.key] = (await backend.complete(request)).text
        except (JobFailed, ModelStopped) as error:
            results[request.key] = error
        if len(results) == 1:
            after_first()

    async with anyio.create_task_group() as tasks:
        for request in requests:
            tasks.start_soon(ask, request)
    return [results[request.key] for request in requests]


@pytest.fixture(scope="module")
def undisturbed(smol):
    async def answer():
        async with open_pool("smol", smol, ONE) as backend:
            return await answer_all(backend, REQUESTS)

    return anyio.run(answer)


@pytest.fixture(autouse=True)
def no_worker_is_lost(request, said):
    """Unless a test means to lose one."""
    yield
    assert not said or request.node.get_closest_marker("loses_workers")


@pytest.mark.loses_workers
@pytest.mark.parametrize(("blow", "words"), [(signal.SIGKILL, "died of SIGKILL"), (signal.SIGSTOP, "hung")])
async def test_a_worker_lost_in_mid_reply_is_replaced_and_the_replies_are_the_same(
    smol, undisturbed, said, blow, words
):
    victims = []

    def strike():
        victims.extend(workers_of(os.getpid()))
        victims[0].send_signal(blow)

    async with open_pool("smol", smol, ONE, stall=5) as backend:
        assert await answer_all(backend, REQUESTS, strike) == undisturbed
    assert words in said[0]
    assert is_gone(victims[0])
    assert not workers_of(os.getpid())


@pytest.mark.loses_workers
async def test_a_request_that_kills_workers_fails_alone(smol, undisturbed, said):
    poison = replace(REQUESTS[9], temperature=-1e-300)  # samples a token that does not exist
    async with open_pool("smol", smol, ONE) as backend:
        failure, *others = await answer_all(backend, [poison, *REQUESTS[:3]])
    assert isinstance(failure, JobFailed)
    assert "tried 3 times" in str(failure)
    assert (others, len(said)) == (undisturbed[:3], 3)


@pytest.mark.loses_workers
async def test_workers_that_never_start_stop_the_model(smol, monkeypatch):
    monkeypatch.setattr(pool.sys, "executable", "false")
    async with open_pool("smol", smol, ONE) as backend:
        results = await answer_all(backend, REQUESTS)
    assert all(isinstance(result, ModelStopped) and "8 times in a row" in str(result) for result in results)


@pytest.mark.skipif(sys.platform != "linux" or len(machine.inspect().cpus) < 2, reason="needs two cores to pin")
async def test_two_workers_have_cores_of_their_own_and_give_the_same_replies(smol, undisturbed):
    found = machine.inspect()
    placements = layout.place(LocalSpec(gguf=smol, workers=2, threads=1), replace(found, can_pin=True), 1 << 27, 10)
    async with open_pool("smol", smol, placements) as backend:
        assert await answer_all(backend, REQUESTS) == undisturbed
        cores = [{tuple(os.sched_getaffinity(t.id)) for t in worker.threads()} for worker in workers_of(os.getpid())]
    assert sorted(cores, key=min) == [{(cpu,)} for cpu in sorted(found.cpus[:2])]


@pytest.mark.parametrize(("context", "words", "limit"), [(None, 9000, "8192; the model was"), (256, 300, "256; raise")])
async def test_a_prompt_longer_than_the_context_fails_that_job_only(smol, context, words, limit):
    long = Request({}, ({"role": "user", "content": "word " * words},), 4)
    async with open_pool("smol", smol, [replace(ONE[0], memory=4 << 30)], context=context) as backend:
        with pytest.raises(JobFailed, match=f"do not fit the context of {limit}"):
            await backend.complete(long)
        reply = await backend.complete(REQUESTS[1])
    assert (reply.finish_reason, reply.completion_tokens, len(reply.token_ms)) == ("length", 5, 5)
    assert min(reply.token_ms) > 0


async def test_a_file_cut_short_is_refused_with_llamas_reason(smol, tmp_path):
    cut = tmp_path / "cut.gguf"
    with smol.open("rb") as whole:
        cut.write_bytes(whole.read(5 << 20))
    async with open_pool("smol", cut, ONE) as backend:
        with pytest.raises(Unusable, match=r"cannot load .*cut\.gguf.*corrupted or incomplete"):
            await backend.complete(REQUESTS[0])


async def test_a_reply_that_loops_is_stopped_only_on_request_and_is_the_start_of_the_whole(smol):
    whole = Request({}, ({"role": "user", "content": "Repeat this text exactly:\n" + "cat dog\n" * 25},), 56)
    async with open_pool("smol", smol, ONE) as backend, anyio.create_task_group() as tasks:
        going_on = tasks.start_soon(backend.complete, whole)
        stopped = await backend.complete(replace(whole, model={"stop_loops": True}))
    assert (stopped.finish_reason, stopped.cut_off, going_on.return_value.finish_reason) == (
        "repeating",
        True,
        "length",
    )
    assert going_on.return_value.text.startswith(stopped.text)
