import anyio
import duckdb
import pytest

from jostle.store.records import now
from support import rows

pytestmark = pytest.mark.anyio


async def test_every_concurrent_row_is_committed_even_if_its_caller_is_cancelled(store):
    async with anyio.create_task_group() as tasks:
        for n in range(300):
            tasks.start_soon(store.save_failure, f"job{n}", "why")
        await anyio.sleep(0)
        tasks.cancel_scope.cancel()
    assert await rows(store, "SELECT count(DISTINCT job) AS n FROM raw_failures") == [{"n": 300}]


async def test_a_failed_write_is_reported_and_leaves_no_part_behind(store):
    with pytest.raises(duckdb.ConstraintException):
        await store.writer.append({"raw_failures": ("a", 1, now(), "why"), "raw_runs": (store.run, now(), "again")})
    await store.save_failure("b", "why")
    assert await rows(store, "SELECT job FROM raw_failures") == [{"job": "b"}]
