"""A provider's faults neither take its bill past the cap nor become the model's mistakes."""

import asyncio
from dataclasses import replace
from decimal import Decimal

import pytest
from aiohttp import web

from jostle.engine.api import client
from jostle.store.errors import InputError
from provider import sse
from support import items, rows, run

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("impatient")]

ONE = items(1, ["original"])
CAP = Decimal("0.05")
LONG_REPLY = "先算一算，" * 18 + "答案：1"


async def reports_no_tokens(call):
    usage = call.charge(100) | {"completion_tokens": 0}
    return await call.stream(piece(LONG_REPLY), {"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage})


async def cuts_streams_with_running_usage(call):
    return await (call.answer(tokens=100) if call.number % 3 else call.fault("cut with usage"))


async def fails_at_the_gateway_after_the_work(call):
    return await (call.answer(tokens=100) if call.number % 3 else call.fault("late 502"))


async def ignores_the_cap(call):
    """It bills each token as it is sent, and stops when its client has gone."""
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(call.http)
    call.charge(0)
    for _ in range(20_000):
        await response.write(sse(piece("算")))
        call.provider.bill += Decimal(8) / 10**6
        await asyncio.sleep(0.002)
    return response


async def ignores_the_cap_in_whole_replies(call):
    return await call.answer(tokens=1500)


def piece(text):
    return {"choices": [{"delta": {"content": text}}]}


@pytest.mark.parametrize(
    "script",
    [
        reports_no_tokens,
        cuts_streams_with_running_usage,
        fails_at_the_gateway_after_the_work,
        ignores_the_cap,
        ignores_the_cap_in_whole_replies,
    ],
)
async def test_the_providers_own_bill_stays_under_the_cap(store, provider, script):
    provider.script = script
    model = provider.model(concurrency=64, stream=script is not ignores_the_cap_in_whole_replies)
    assert (await run(store, model, items(200), cap=CAP)).stopped
    assert 0 < provider.bill <= CAP


async def test_a_server_that_has_ignored_the_cap_is_reserved_for_accordingly_in_later_runs(store, provider):
    provider.script = ignores_the_cap_in_whole_replies
    for _ in range(6):
        assert (await run(store, provider.model(stream=False), items(200), cap=CAP)).stopped
    assert CAP / 2 < provider.bill <= CAP


async def test_a_long_outage_of_calls_that_may_be_billed_leaves_most_of_the_budget(store, provider, monkeypatch):
    monkeypatch.setattr("jostle.engine.api.gate.DEAR_WAIT_SECONDS", 0.02)
    provider.script = lambda call: call.answer() if call.number < 20 else call.fault("html")
    lane = await run(store, provider.model(concurrency=64), items(200), cap="0.5")
    assert "the failed calls may have cost" in str(lane.stopped)
    assert lane.failed == 0
    assert (await rows(store, "FROM budget"))[0]["cost"] < Decimal("0.5") / 4


@pytest.mark.parametrize(
    ("finish", "outcome"),
    [
        *((reason, "wrong") for reason in ("stop", "STOP", "end_turn", "eos_token")),
        *((reason, "truncated") for reason in ("length", "max_tokens", "MAX_TOKENS", "model_length")),
        *((reason, None) for reason in ("SAFETY", "sensitive", "refusal", "tool_calls", "a_reason_of_tomorrow")),
    ],
)
async def test_a_fragment_is_wrong_only_after_a_natural_end(store, provider, finish, outcome):
    provider.script = lambda call: call.answer("先算 3+4=7，得 7", finish=finish)
    lane = await run(store, provider.model(), ONE)
    assert [row["outcome"] for row in await rows(store, "FROM results")] == ([outcome] if outcome else [])
    assert lane.failed == (0 if outcome else 1)


async def test_a_spell_of_empty_replies_costs_a_perfect_model_nothing(store, provider):
    provider.script = lambda call: call.fault("empty") if 10 <= call.number < 30 else call.answer()
    await run(store, provider.model(), items(20))
    assert await rows(store, "SELECT outcome, count(*) AS n FROM results GROUP BY ALL") == [
        {"outcome": "correct", "n": 40}
    ]


async def test_the_reply_to_a_prompt_that_the_server_cut_is_not_graded(store, provider):
    long = [replace(ONE[0], question="小明有 3 个苹果，又买了 4 个。" * 100)]
    provider.script = lambda call: call.fault("cut prompt")
    lane = await run(store, provider.model(), long)
    assert (lane.done, "the server cut the prompt" in lane.latest_failure) == (0, True)
    provider.script = lambda call: call.answer()
    assert (await run(store, provider.model(), long)).done == 1


@pytest.mark.parametrize(
    ("message", "fields", "cure"),
    [
        ("Unsupported parameter: 'top_p' is not supported with this model.", {}, 'omit = ["top_p"]'),
        ("Unsupported parameter: 'max_tokens'.", {}, 'cap_field = "max_completion_tokens"'),
        ("Unrecognized request argument supplied: stream_options", {}, 'omit = ["stream_options"]'),
        ("parameter.enable_thinking must be set to true", {"provider": "dashscope"}, "change `thinking`"),
    ],
)
async def test_a_refused_parameter_stops_the_model_at_once_and_names_the_cure(store, provider, message, fields, cure):
    provider.script = lambda call: call.refuse(400, None, message)
    lane = await run(store, provider.model(concurrency=64, **fields), items(100))
    assert len(provider.calls) <= client.FIRST_WAVE
    assert (lane.failed, cure in str(lane.stopped)) == (0, True)


async def test_a_refusal_that_names_no_parameter_stops_the_model_soon(store, provider):
    provider.script = lambda call: call.refuse(400, None, f"bad request {call.number}")
    lane = await run(store, provider.model(concurrency=64), items(100))
    assert len(provider.calls) <= client.MAX_LIKE_REFUSALS + client.FIRST_WAVE
    assert "it has refused every request" in str(lane.stopped)


@pytest.mark.parametrize(
    ("fields", "temperature", "words"),
    [
        ({"provider": "zhipu"}, 1.5, "0.01 to 0.99"),
        ({"provider": "dashscope"}, 2.0, "0 to 1.99"),
        ({"provider": "deepseek", "thinking": True}, 0.7, "ignores the temperature"),
        ({"omit": ["temperature"]}, 0.7, "leaves the temperature out"),
        ({"extra": {"temperature": 1}}, 0, "sets another"),
    ],
)
def test_a_temperature_that_would_not_be_used_is_refused(provider, fields, temperature, words):
    with pytest.raises(InputError, match=words):
        provider.model(**fields).check_temperature(temperature)
