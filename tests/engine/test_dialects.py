"""What each vendor is sent, and the class of every error in its table."""

from dataclasses import replace

import pytest
from aiohttp import web

from jostle.engine.api import dialect
from jostle.engine.catalogue import ApiSpec
from jostle.store.records import Request
from provider import KEY
from support import BARE, items, rows, run

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("impatient")]


def table(name, verdict, status, *codes):
    return [(name, status, code, "no", verdict) for code in codes or [None]]


ERRORS = [
    *(row for status in (400, 422) for row in table("deepseek", "job", status)),
    *(row for status in (401, 402) for row in table("deepseek", "provider", status)),
    *(row for status in (429, 500, 503) for row in table("deepseek", "retry", status)),
    *table("zhipu", "provider", 401, *range(1000, 1005)),
    *table("zhipu", "provider", 429, "1113", 1110, 1111, 1112, 1121, 1304, *range(1308, 1312), *range(1313, 1322)),
    *table("zhipu", "provider", 400, 1211, 1220, 1221, 1222),
    *table("zhipu", "job", 400, 1210, 1213, 1214, 1215, 1261, 1300, 1301),
    *table("zhipu", "retry", 429, "1302", 1303, 1305, 1312),
    *table("zhipu", "retry", 500, 500, 1120, 1230, 1234),
    *table("zhipu", "provider", 200, "1113"),
    *(row for status in (400, 403, 429) for row in table("dashscope", "provider", status, "Arrearage")),
    *table("dashscope", "job", 400, "InvalidParameter", "DataInspectionFailed", "data_inspection_failed"),
    *table("dashscope", "provider", 401, "InvalidApiKey", "invalid_api_key"),
    *table("dashscope", "provider", 403, "AccessDenied", "access_denied", "AllocationQuota.FreeTierOnly"),
    *table("dashscope", "provider", 404, "ModelNotFound"),
    *table("dashscope", "retry", 429, "Throttling.RateQuota", "Throttling.AllocationQuota", "insufficient_quota"),
    ("dashscope", 429, None, "Request rate increased too quickly", "retry"),
    ("dashscope", 429, "insufficient_quota", "Free allocated quota exceeded.", "provider"),
    ("dashscope", 429, "Throttling.AllocationQuota", "Free allocated quota exceeded.", "provider"),
    *table("dashscope", "provider", 429, "PrepaidBillOverdue", "PostpaidBillOverdue"),
    *table("dashscope", "provider", 429, "CommodityNotPurchased", "BudgetLimitExceeded"),
    *table("dashscope", "retry", 500, "InternalError"),
    *(row for status in (408, 409, 500, 502, 503) for row in table("openai", "retry", status)),
    *table("openai", "retry", 429, None, "rate_limit_exceeded", "slow_down"),
    *table("openai", "job", 400, None, "exceed_context_size_error"),
    *table("openai", "job", 500, "exceed_context_size_error"),
    ("openai", 500, 500, "Context size has been exceeded.", "retry"),
    *(row for status in (401, 403, 404, 307) for row in table("openai", "provider", status)),
    *table("openai", "provider", 429, "insufficient_quota", "credit_balance_exhausted"),
    *table("openai", "provider", 429, "organization_spend_limit_exceeded", "project_spend_limit_exceeded"),
    *table("openai", "provider", 429, "organization_usage_limit_exceeded"),
]
FINISHES = [
    ("deepseek", "content_filter", "job"),
    ("deepseek", "insufficient_system_resource", "retry"),
    ("deepseek", "aborted", "retry"),
    ("zhipu", "sensitive", "job"),
    ("zhipu", "model_context_window_exceeded", "job"),
    ("zhipu", "network_error", "retry"),
    ("openai", "content_filter", "job"),
    ("openai", "abort", "retry"),
    ("openai", "a_reason_of_tomorrow", "job"),
    ("openai", "eos", "reply"),
]


async def what_happens(store, provider, name, first_response, setting):
    """Only the first call fails."""
    provider.calls.clear()
    provider.script = lambda call: call.answer() if call.number else first_response(call)
    lane = await run(store, provider.model(setting, provider=name), items(1, ["original"]))
    return {
        (0, 0, True, 1): "provider",
        (0, 1, False, 1): "job",
        (1, 0, False, 2): "retry",
        (1, 0, False, 1): "reply",
    }[lane.done, lane.failed, bool(lane.stopped), len(provider.calls)]


async def test_every_error_lands_in_its_class_and_a_refusal_is_free(store, provider):
    found = []
    for index, (name, *error, _) in enumerate(ERRORS):
        verdict = await what_happens(store, provider, name, lambda call, e=error: call.refuse(*e), f"m{index}")
        found.append((name, *error, verdict))
    assert found == ERRORS
    assert not await rows(store, "FROM attempts WHERE cost > 0 AND regexp_matches(error, '^HTTP (3|4[012][^89]|429)')")


async def test_every_finish_reason_lands_in_its_class_and_is_paid_from_its_usage(store, provider):
    for name, finish, verdict in FINISHES:
        respond = lambda call, finish=finish: call.answer(finish=finish)  # noqa: E731
        assert await what_happens(store, provider, name, respond, name + finish) == verdict, finish
    assert await rows(store, "SELECT cost, estimated FROM budget") == [{"cost": provider.bill, "estimated": 0}]


@pytest.mark.parametrize(
    ("status", "body", "verdict"),
    [
        (429, {"error": {"type": "insufficient_quota", "code": None, "message": "no"}}, "provider"),
        (400, {"object": "error", "message": "too long", "code": 400}, "job"),
        (404, {"error": "model not found"}, "provider"),
        (200, {"error": {"code": 400, "message": "bad"}}, "job"),
        (200, ["a list"], "retry"),
        (200, {"choices": [{"message": {"content": 5}, "finish_reason": "stop"}]}, "retry"),
    ],
)
async def test_other_layouts_of_an_error(store, provider, status, body, verdict):
    async def respond(_):
        return web.json_response(body, status=status)

    assert await what_happens(store, provider, "openai", respond, "m") == verdict


USAGE = {"stream_options": {"include_usage": True}}
PLAIN = {"temperature": 0, "top_p": 1, "presence_penalty": 0, "max_tokens": 100}
OFF = {"thinking": {"type": "disabled"}}


@pytest.mark.parametrize(
    ("fields", "temperature", "sent"),
    [
        ({}, 0, PLAIN | USAGE | {"frequency_penalty": 0}),
        ({"stream": False, "omit": ["top_p", "presence_penalty"], "extra": {"top_k": 0}}, 0.7,
         {"temperature": 0.7, "frequency_penalty": 0, "top_k": 0, "max_tokens": 100}),
        ({"provider": "deepseek"}, 0, PLAIN | USAGE | OFF | {"frequency_penalty": 0}),
        ({"provider": "zhipu"}, 0, OFF | {"do_sample": False, "temperature": 0.01, "top_p": 0.99, "max_tokens": 100}),
        ({"provider": "zhipu", "thinking": True}, 0.99,
         {"thinking": {"type": "enabled"}, "do_sample": True, "temperature": 0.99, "top_p": 0.99, "max_tokens": 100}),
        ({"provider": "dashscope"}, 0, PLAIN | USAGE | {"enable_thinking": False, "repetition_penalty": 1}),
        ({"provider": "dashscope"}, 0.7,
         PLAIN | USAGE | {"enable_thinking": False, "repetition_penalty": 1, "temperature": 0.7, "top_k": 101}),
        ({"provider": "dashscope", "thinking": True}, 0,
         PLAIN | USAGE | {"enable_thinking": True, "thinking_budget": 100, "repetition_penalty": 1}),
    ],
)  # fmt: skip
async def test_what_is_sent(store, provider, fields, temperature, sent):
    await run(store, provider.model(**fields), items(1, ["original"]), condition=replace(BARE, temperature=temperature))
    [call] = provider.calls
    assert call.http.headers["Authorization"] == f"Bearer {KEY}"
    assert ("seed" in call.body) == (fields.get("provider") in (None, "dashscope"))
    call.body.pop("seed", None)
    messages = [{"role": "user", "content": "p0/original"}]
    assert call.body == sent | {"model": "m", "messages": messages, "stream": fields.get("stream", True)}


def test_the_worst_case_covers_every_cap_that_is_sent():
    request = Request({}, ({"role": "user", "content": "问"},), 100)

    def describe(**fields):
        spec = ApiSpec(**{"url": "http://127.0.0.1/v1", "model": "m", "thinking": True} | fields)
        known = dialect.load(spec)
        return [key for key, value in known.body(spec, request).items() if value == 100], known.most_tokens(
            spec, request
        )

    assert describe(provider="dashscope") == (["max_tokens", "thinking_budget"], (67, 210))
    assert describe(provider="dashscope", cap_field="max_completion_tokens") == (["max_completion_tokens"], (67, 110))
    assert describe(url="https://api.openai.com/v1") == (["max_completion_tokens"], (67, 110))
