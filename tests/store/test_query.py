import os
import shutil
from pathlib import Path

import anyio
import pytest

from jostle.jobs import studies
from jostle.store import database, limits, query, schema, server
from jostle.store.errors import InputError
from jostle.store.query import select


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM raw_runs",
        "SELECT 1; DELETE FROM raw_runs",
        "COPY (SELECT 1) TO '{folder}/out.csv'",
        "SELECT * FROM read_text('{folder}/private.txt')",
        "SET enable_external_access = true",
        "ATTACH '{folder}/other.duckdb'",
        "SELEKT",
        "",
    ],
)
def test_only_a_select_of_the_database_runs(db, tmp_path, statement):
    (tmp_path / "private.txt").write_text("private")
    db.execute("INSERT INTO raw_runs VALUES (1, now(), '')")
    before = set(tmp_path.iterdir())
    with db.cursor() as cursor, pytest.raises(InputError):
        select(cursor, [statement.format(folder=tmp_path)])
    assert db.execute("SELECT count(*) FROM raw_runs").fetchall() == [(1,)]
    assert set(tmp_path.iterdir()) == before


def test_an_endless_query_is_stopped(db):
    with pytest.raises(InputError, match="stopped"):
        select(db, ["SELECT sum(hash(i)) FROM range(1000000000000) t(i)"], seconds=0.1)


def test_columns_of_one_name_are_all_kept(db):
    assert select(db, ["SELECT 1 AS a, 2 AS a"])[0].dicts() == [{"a": 1, "a_1": 2}]


@pytest.mark.parametrize(("fault", "limited"), [(None, True), ("no memory", False), ("no folder", False)])
def test_spilling_gives_the_same_answer_or_gives_way(empty_database, tmp_path, monkeypatch, fault, limited):
    path = Path(shutil.copy(empty_database, tmp_path / "spilled.duckdb"))
    monkeypatch.setattr(database, "SMALL_MEMORY_BYTES", (3 if fault == "no memory" else 48) << 20)
    if fault == "no folder":
        Path(f"{path}.{os.getpid()}.tmp").touch()
    large = (
        "SELECT count(*), sum(n), current_setting('memory_limit') "
        "FROM (SELECT md5((i // 2)::VARCHAR) AS k, count(*) AS n FROM range(2000000) r(i) GROUP BY k)"
    )
    [[*found, limit]] = studies.database(path).query(large)[0].rows
    assert found == [1_000_000, 2_000_000]
    assert (limit == "48.0 MiB") == limited
    assert not [entry for entry in tmp_path.iterdir() if entry.is_dir()]


def test_a_query_that_cannot_spill_is_stopped_beside_a_writer(db, monkeypatch):
    monkeypatch.setattr(limits, "MAX_GROWTH_BYTES", 32 << 20)
    with pytest.raises(InputError, match="32 MiB of memory"):
        select(db, ["SELECT len(list(md5(i::VARCHAR))) FROM range(30000000) t(i)"], seconds=60)


def test_a_large_grouping_spills_beside_a_writer(db, monkeypatch):
    on_disk, evict = [0], schema.evict

    def watched_evict(probe):
        evict(probe)
        on_disk.extend(probe.execute("SELECT sum(temporary_storage_bytes) FROM duckdb_memory()").fetchone())

    monkeypatch.setattr(schema, "evict", watched_evict)
    monkeypatch.setattr(limits, "_EVICTION_BYTES", -(1 << 40))  # at each poll, whatever the process's size
    large = "SELECT count(*) FROM (SELECT DISTINCT repeat('x', 200) || i FROM range(800000) t(i))"
    assert select(db, [large], seconds=60, spill_bytes=32 << 20)[0].rows == [(800_000,)]
    assert max(on_disk) > 0


@pytest.mark.anyio
async def test_a_query_ends_with_its_client(db, store, tmp_path, monkeypatch):
    begun, ended, answer = [], [], server.answer

    def watched_answer(*arguments, **options):
        begun.append(True)
        ended.append(answer(*arguments, **options))
        return ended[-1]

    monkeypatch.setattr(server, "answer", watched_answer)
    async with server.listen(tmp_path / "s", db, lambda: None, store.until_planned):
        async with await anyio.connect_unix(tmp_path / "s") as stream:
            await stream.send(b'{"select": ["SELECT sum(hash(i)) FROM range(1000000000000) t(i)"]}\n')
            while not begun:
                await anyio.sleep(0.01)
        while not ended:
            await anyio.sleep(0.01)
    assert b"The query was stopped." in ended[0]  # one that ran into its time limit would name that


@pytest.mark.anyio
async def test_a_query_waits_for_the_whole_plan_and_a_stop_does_not(db, store, tmp_path):
    stopped = anyio.Event()
    async with server.listen(tmp_path / "s", db, stopped.set, store.until_planned):
        reader = await anyio.connect_unix(tmp_path / "s")
        with store.planning():
            await reader.send(b'{"select": ["SELECT count(*) FROM raw_caps"]}\n')
            await anyio.to_thread.run_sync(server.ask, tmp_path / "s", {"stop": True})
            await stopped.wait()
            await anyio.sleep(0.2)
            db.execute("INSERT INTO raw_caps VALUES (1, 5)")
        response = await reader.receive()
    await reader.aclose()
    assert b'"rows":[[1]]' in response


def test_a_result_is_bounded_during_a_run_only(db, monkeypatch):
    monkeypatch.setattr(query, "MAX_CHARACTERS", 1 << 20)
    large = ["SELECT repeat('x', 1000) FROM range(5000)"]
    assert b"Add a LIMIT" in server.answer(db.cursor(), large, seconds=60)
    assert len(query.select(db.cursor(), large)[0].rows) == 5000
