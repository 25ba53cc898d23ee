"""Two models are never pooled as one, and one is never split in two."""

import pytest

from jostle.engine import versions
from jostle.store.errors import InputError
from provider import Provider
from support import items, rows, run

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("impatient")]

ONE = items(1, ["original"])


async def counts(store):
    found = await rows(store, "SELECT model, outcome, count(*) FROM results GROUP BY ALL ORDER BY ALL")
    return [tuple(row.values()) for row in found]


async def test_two_models_never_share_a_reply(store, provider):
    with Provider() as other:
        other.script = lambda call: call.answer("答案：2")
        await run(store, provider.model("a"), ONE)
        await run(store, other.model("b"), ONE)
    assert await rows(store, "SELECT model, outcome FROM results ORDER BY model") == [
        {"model": "a", "outcome": "correct"},
        {"model": "b", "outcome": "wrong"},
    ]


async def test_a_new_served_version_stops_the_model_until_the_user_chooses(store, provider):
    versions = "SELECT model, served, count(*) AS n FROM results GROUP BY ALL ORDER BY ALL"
    provider.script = lambda call: call.answer(served="v1" if call.number < 5 else "v2")
    model = provider.model(concurrency=1)
    assert "it was 'v1' and is now 'v2'" in str((await run(store, model, items(10))).stopped)
    bought = len(provider.calls)
    assert (await run(store, model, items(10))).stopped
    assert len(provider.calls) == bought
    assert await rows(store, versions) == [{"model": "api", "served": "v1", "n": 5}]

    assert (await run(store, model, items(10), served="new")).done == 20
    assert len(provider.calls) == 25  # the replies that gave the change away were kept
    assert [tuple(row.values()) for row in await rows(store, versions)] == [("api", "v1", 5), ("api#2", "v2", 20)]
    assert not (await run(store, model, items(10))).backlog


async def test_the_old_version_goes_on_once_it_is_back(store, provider):
    provider.script = lambda call: call.answer(served="v2" if call.number == 3 else "v1")
    assert (await run(store, provider.model(concurrency=1), items(5))).stopped
    assert (await run(store, provider.model(concurrency=1), items(5), served="old")).done == 10
    assert await rows(store, "SELECT DISTINCT model, served FROM results") == [{"model": "api", "served": "v1"}]


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ("new", [("api", "wrong", 4), ("api#2", "correct", 8)]),
        ("same", [("api", "correct", 4), ("api", "wrong", 4)]),
    ],
)
async def test_a_changed_address_stops_the_model_before_any_call(store, provider, choice, expected):
    with Provider() as mock:
        mock.script = lambda call: call.answer("答案：2")
        await run(store, mock.model(), items(2))
    assert "its `url` is not the one" in str((await run(store, provider.model(), items(4))).stopped)
    assert not provider.calls
    assert not (await run(store, provider.model(), items(4), served=choice)).stopped
    assert await counts(store) == expected
    assert not (await run(store, provider.model(), items(4))).stopped


async def test_an_earlier_address_leads_back_to_its_own_replies(store, provider):
    await run(store, provider.model(), items(2))
    with Provider() as other:
        await run(store, other.model(), items(2), served="new")
    lane = await run(store, provider.model(), items(2))
    assert (lane.label, lane.stopped, len(provider.calls)) == ("api", None, 4)


async def test_two_spellings_of_a_name_are_settled_once_and_no_reply_is_bought_again(store, provider):
    provider.script = lambda call: call.answer(served=("Model-7B", "model-7b")[call.number % 2])
    assert "--served same" in str((await run(store, provider.model(), items(10))).stopped)
    assert (await run(store, provider.model(), items(10), served="same")).done == len(provider.calls) == 20
    assert (await run(store, provider.model(), items(20))).done == 40
    assert await counts(store) == [("api", "correct", 40)]


async def test_a_steady_fingerprint_that_changes_stops_the_model(store, provider):
    provider.script = lambda call: call.answer(mark="a" if call.number < versions.STEADY_REPLIES + 1 else "b")
    model = provider.model(concurrency=1)
    assert "its fingerprint was 'a' and is now 'b'" in str((await run(store, model, items(10))).stopped)
    assert not await rows(store, "FROM mixed_fingerprints")
    assert (await run(store, model, items(10), served="same")).done == 20
    assert [row["replies"] for row in await rows(store, "FROM mixed_fingerprints")] == [6, 14]


async def test_a_fingerprint_that_was_never_steady_stops_nothing_and_is_shown(store, provider):
    provider.script = lambda call: call.answer(mark="abc"[call.number % 3])
    assert (await run(store, provider.model(), items(15))).done == 30
    assert [row["replies"] for row in await rows(store, "FROM mixed_fingerprints")] == [10, 10, 10]


async def test_a_name_that_differs_only_in_case_is_refused(store, provider):
    await run(store, provider.model("api"), ONE)
    with pytest.raises(InputError, match="only in case or spaces"):
        await run(store, provider.model("API"), ONE)
