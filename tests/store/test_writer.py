import shutil

import anyio
import duckdb
import pytest

from jostle.jobs import studies
from jostle.store import schema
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


@pytest.mark.parametrize("name", ["plain.duckdb", 'it\'s "我的" no.file', "memory.duckdb", "temp"])
async def test_a_run_adds_small_row_groups_after_a_large_one_and_keeps_every_row(tmp_path, empty_database, name):
    def add(db, first, last):
        db.execute(f"INSERT INTO keyed FROM range({first}, {last}); CHECKPOINT")

    path, size = shutil.copy(empty_database, tmp_path / name), schema.ROW_GROUP_ROWS
    with schema.open_for_writing(path, studies.sql_scripts()) as db:
        db.execute("CREATE TABLE keyed (id BIGINT PRIMARY KEY)")
        add(db, 0, 2 * size)
    with schema.open_for_a_run(path, studies.sql_scripts()) as db, db.cursor() as cursor:
        for first in range(2 * size, 4 * size, size // 2):
            add(cursor, first, first + size // 2)
        with pytest.raises(duckdb.PermissionException):
            cursor.execute("FROM read_text(?)", [__file__])
    with schema.connect(path, read_only=True) as db:
        segments = "pragma_storage_info('keyed') WHERE column_path = '[0]'"
        groups = db.execute(f"SELECT sum(count) FROM {segments} GROUP BY row_group_id ORDER BY row_group_id")
        assert groups.fetchall() == [(2 * size,), (size,), (size,)]
        assert db.execute("SELECT count(*) FROM keyed WHERE id = rowid").fetchall() == [(4 * size,)]
