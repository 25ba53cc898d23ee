from decimal import Decimal
from random import Random

import anyio
import pytest

from jostle.engine.budget import Budget, OutOfBudget
from jostle.store.store import Store
from provider import FAULTS
from support import items, rows, run

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("impatient")]

RESERVATION = Decimal(2 * (64 + 14) + 8 * 110) / 10**6  # of the longest of these questions


@pytest.mark.parametrize("reservations", [20, 200])
async def test_a_run_stops_at_the_cap_having_used_most_of_it_and_a_higher_one_resumes(store, provider, reservations):
    provider.script = lambda call: call.answer(tokens=100)
    cap, model, work = reservations * RESERVATION, provider.model(concurrency=256), items(150)
    lane = await run(store, model, work, cap=cap)
    assert "is spent, and the next request" in str(lane.stopped)
    assert Decimal("0.9") * cap <= provider.bill <= cap
    assert await rows(store, "FROM budget") == [{"cap": cap, "cost": provider.bill, "reserved": 0, "estimated": 0}]

    assert (await run(store, provider.model("other"), work)).stopped  # the cap is stored, and is for all models
    assert provider.bill <= cap


async def test_only_an_explicit_cap_changes_the_stored_one(db):
    caps = []
    for given in (None, Decimal("2.5"), None, Decimal(0), None):
        caps.append((await Budget.open(await Store.begin(db, "test"), given)).cap)
    assert caps == [100, Decimal("2.5"), Decimal("2.5"), 0, 0]


async def test_the_bill_stays_under_the_cap_at_concurrency_256_with_faults(store, provider):
    random = Random(0)
    crowded = False

    async def script(call):
        nonlocal crowded
        if provider.inside == 256:
            crowded = True
        if not crowded:
            return await call.answer(tokens=110, delay=0.5)
        return await (call.fault(random.choice(FAULTS[1:])) if random.random() < 0.3 else call.answer(tokens=110))

    provider.script = script
    cap = 2700 * RESERVATION
    assert (await run(store, provider.model(concurrency=256), items(1700), cap=cap)).stopped
    [ledger] = await rows(store, "FROM budget")
    assert provider.most_inside == 256
    assert provider.bill <= ledger["cost"] <= cap


async def test_open_reservations_are_a_tenth_of_the_cap_or_one_request(store, provider):
    provider.script = lambda call: call.answer(tokens=1, delay=0.1)
    for name, reservations, most in (("a", 5, 1), ("b", 50, 5)):
        provider.most_inside = 0
        await run(store, provider.model(name, concurrency=256), items(10), cap=reservations * RESERVATION)
        assert provider.most_inside == most


async def test_a_stuck_model_leaves_the_others_their_share(store):
    budget = await Budget.open(store, Decimal(100))
    with budget.spender("stuck"), budget.spender("lively"):
        granted = []
        for model in ["stuck"] * 7 + ["lively"] * 7:
            with anyio.move_on_after(0.05):
                granted.append((await budget.hold(model, Decimal(1))).model)
    assert granted == ["stuck"] * 5 + ["lively"] * 5


async def test_a_reservation_that_does_not_fit_waits_for_others_to_settle(store):
    budget = await Budget.open(store, Decimal(10))
    first, order = await budget.hold("m", Decimal(8)), []

    async def second():
        budget.settle(await budget.hold("m", Decimal(8)), Decimal(8))
        order.append("second")

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(second)
        await anyio.wait_all_tasks_blocked()
        order.append("first")
        budget.settle(first, Decimal(1))
    assert order == ["first", "second"]
    with pytest.raises(OutOfBudget, match=r"9\.00 of the budget of 10\.00 CNY"):
        await budget.hold("m", Decimal(8))


async def test_an_attempt_is_on_disk_before_the_provider_sees_it(db, store, provider):
    def script(call):
        with db.cursor() as cursor:
            seen.append(cursor.execute("SELECT count(*) FROM attempts").fetchone()[0] - call.number)
        return call.answer()

    seen = []
    provider.script = script
    await run(store, provider.model(), items(20))
    assert len(seen) == 40
    assert min(seen) >= 1


@pytest.mark.parametrize(("fields", "delay", "most"), [({}, 0.1, 8), ({"rpm": 10**6}, 0.1, 4), ({}, 0.9, 4)])
async def test_only_for_quick_unpaced_replies_are_attempts_written_ahead(db, store, provider, fields, delay, most):
    def script(call):
        with db.cursor() as cursor:
            unsettled.append(cursor.execute("SELECT count(*) FROM attempts WHERE cost IS NULL").fetchone()[0])
        return call.answer(delay=delay)

    unsettled, provider.script = [], script
    await run(store, provider.model(concurrency=4, **fields), items(6 if delay > 0.5 else 20))
    assert provider.most_inside == 4
    assert most - 4 < max(unsettled) <= most


async def test_attempts_that_were_written_ahead_are_not_sent_or_charged_after_a_stop(store, provider):
    provider.script = lambda call: call.answer(delay=0.02) if call.number < 20 else call.refuse(401)
    assert (await run(store, provider.model(concurrency=4), items(30))).stopped
    assert len(provider.calls) <= 20 + 4
    assert await rows(store, "SELECT cost, reserved FROM spend") == [{"cost": provider.bill, "reserved": 0}]


async def test_a_server_that_ignores_the_cap_is_stopped_and_charged_in_full(store, provider):
    provider.script = lambda call: call.answer(tokens=5000)
    lane = await run(store, provider.model(concurrency=1), items(10))
    assert "cost more than its worst case" in str(lane.stopped)
    assert (lane.done, await rows(store, "SELECT cost FROM spend")) == (1, [{"cost": provider.bill}])


async def test_a_free_model_runs_with_no_budget_at_all(store, provider):
    assert (await run(store, provider.model(price={"input": 0, "output": 0}), items(5), cap="0")).done == 10
    assert await rows(store, "SELECT attempts, cost FROM spend") == [{"attempts": 10, "cost": 0}]
