"""Nodes of several builds, which one machine cannot provide for real."""

import contextlib
from dataclasses import replace

import anyio
import pytest

from jostle.engine.cluster.fleet import Fleet, Lost, Member
from jostle.store.store import Store
from support import Scripted, completion, items, rows, run

pytestmark = pytest.mark.anyio

WORK = items(12, ("original", "numbers-1", "numbers-2", "digits"))
SPANNING = "SELECT problem FROM results GROUP BY problem HAVING count(DISTINCT served) > 1"


def node(build, lasts=10**6):
    async def complete(request, problem):
        nonlocal lasts
        await anyio.sleep(0.002)
        if (lasts := lasts - 1) < 0:
            raise Lost
        return replace(completion("答案：1"), served=build)

    return Member(build, 4, complete)


def cluster(*members):
    def open_fleet(session):
        fleet = Fleet(session.builds)
        fleet.members += members
        return contextlib.nullcontext(fleet)

    return replace(Scripted().model, open=open_fleet, on_cluster=True)


def machine(build):
    return Scripted(lambda _: replace(completion("答案：1"), served=build)).model


async def test_every_build_works_and_no_problem_spans_two(store):
    assert (await run(store, cluster(node("a"), node("b"), node("a", lasts=5)), WORK)).left == 0
    assert await rows(store, "SELECT served FROM provenance") == [{"served": ["a", "b"]}]
    assert await rows(store, SPANNING) == []


@pytest.mark.parametrize("later", [cluster, lambda member: machine(member.build)])
async def test_a_problem_begun_by_a_lost_build_waits_for_it_on_a_cluster_or_off_it(db, store, later):
    lane = await run(store, cluster(node("a"), node("b", lasts=1)), WORK)
    assert (lane.failed, lane.left) == (3, 3)
    assert "begun by b" in lane.latest_failure
    assert (await run(await Store.begin(db, "again"), later(node("a")), WORK)).left == 3
    assert (await run(await Store.begin(db, "again"), later(node("b")), WORK)).left == 0
    assert await rows(store, SPANNING) == []


async def test_the_problems_of_a_build_that_never_replied_go_to_another(store):
    assert (await run(store, cluster(node("a"), node("b", lasts=0)), WORK)).left == 0


async def test_off_the_cluster_a_build_that_never_joined_still_stops_the_model(store):
    await run(store, cluster(node("a"), node("b")), WORK[:16])
    assert "is now 'c'" in str((await run(store, machine("c"), WORK)).stopped)


@pytest.mark.parametrize("later", [lambda build: cluster(node(build)), machine])
async def test_a_run_that_another_release_began_says_how_to_go_on_and_pools_nothing(store, later):
    old, new = "llama-cpp-python 0.3.38 build 0a", "jostle kernels 1 on llama-cpp-python 0.3.38 build 0b"
    await run(store, machine(old), WORK[:6])
    said = str((await run(store, later(new), WORK)).stopped)
    assert "Another release of jostle began this run" in said
    assert "Add --served new" in said
    assert (await run(store, later(new), WORK, served="new")).left == 0
    assert await rows(store, "SELECT model, served, count(*) AS n FROM results GROUP BY ALL ORDER BY ALL") == [
        {"model": "scripted", "served": old, "n": 6},
        {"model": "scripted#2", "served": new, "n": len(WORK)},
    ]
