import signal
import subprocess
import sys

import duckdb
import pytest

from jostle.store import schema
from jostle.store.errors import InputError


def test_a_newer_file_is_refused_untouched(tmp_path):
    path = tmp_path / "new.duckdb"
    schema.open_for_writing(path, []).close()
    with duckdb.connect(path) as db:
        db.execute("PRAGMA disable_checkpoint_on_shutdown")
        db.execute("INSERT INTO raw_schema VALUES (99, now())")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert len(before) == 2  # the write-ahead log must survive too
    with pytest.raises(InputError, match="format 99"):
        schema.open_for_writing(path, [])
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_another_programs_database_is_refused(tmp_path):
    with duckdb.connect(tmp_path / "theirs.duckdb") as db:
        db.execute("CREATE TABLE results AS SELECT 1")
    with pytest.raises(InputError, match="not a jostle database"):
        schema.open_for_writing(tmp_path / "theirs.duckdb", [])


@pytest.mark.parametrize("name", ["notes.txt", "table.csv"])
def test_a_file_that_is_no_database_is_refused_untouched(tmp_path, name):
    (tmp_path / name).write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match=name):
        schema.open_for_writing(tmp_path / name, [])
    assert (tmp_path / name).read_text() == "a,b\n1,2\n"


def test_a_migration_keeps_the_data_and_a_broken_one_changes_nothing(tmp_path, monkeypatch):
    path, step = tmp_path / "old.duckdb", tmp_path / "next.sql"
    with schema.open_for_writing(path, []) as db:
        db.execute("INSERT INTO raw_runs VALUES (1, now(), 'kept')")
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, step])
    step.write_text("ALTER TABLE raw_runs ADD COLUMN extra INTEGER DEFAULT 7; SELECT nonsense;")
    with pytest.raises(duckdb.BinderException):
        schema.open_for_writing(path, [])
    step.write_text("ALTER TABLE raw_runs ADD COLUMN extra INTEGER DEFAULT 7;")
    for _ in range(2):
        with schema.open_for_writing(path, []) as db:
            assert db.execute("SELECT command, extra FROM raw_runs").fetchall() == [("kept", 7)]
            assert schema.version(db, path) == len(schema.MIGRATIONS)


def test_views_are_reinstalled_when_they_change(tmp_path):
    for value in (1, 2):
        view = f"CREATE OR REPLACE VIEW mine AS SELECT {value}"
        with schema.open_for_writing(tmp_path / "a.duckdb", [view]) as db:
            assert db.execute("FROM mine").fetchall() == [(value,)]


def test_a_commit_just_after_migrating_survives_a_kill(tmp_path):
    program = """
import os, pathlib, sys
from jostle.store import schema
db = schema.open_for_writing(pathlib.Path(sys.argv[1]), [])
db.execute("INSERT INTO raw_runs VALUES (1, now(), 'kept')")
os.kill(os.getpid(), 9)
"""
    path = tmp_path / "killed.duckdb"
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == -signal.SIGKILL
    with schema.open_for_writing(path, []) as db:
        assert db.execute("SELECT command FROM raw_runs").fetchall() == [("kept",)]


def test_trimming_empties_the_cache_and_leaves_no_limit(db, monkeypatch):
    def state():
        cached = "SELECT memory_usage_bytes FROM duckdb_memory() WHERE tag = 'BASE_TABLE'"
        return db.execute(f"SELECT ({cached}), current_setting('memory_limit')").fetchone()

    db.execute("INSERT INTO raw_runs SELECT range, now(), sha256(range::VARCHAR) FROM range(100000); CHECKPOINT")
    longest = db.execute("SELECT max(command) FROM raw_runs").fetchall()
    before, limit = state()
    monkeypatch.setattr(schema, "_CACHE_BYTES", 0)
    schema.trim(db)
    assert (state()[0] < before / 2, state()[1]) == (True, limit)
    assert db.execute("SELECT max(command) FROM raw_runs").fetchall() == longest


def test_trimming_never_puts_its_limit_in_force(db, monkeypatch):
    """Not even when all else can leave memory, as after a checkpoint."""
    limits = []

    class Watched:
        cursor = db.cursor

        def execute(self, sql):
            limits.append(db.execute("SELECT current_setting('memory_limit')").fetchone())
            return db.execute(sql)

    db.execute("CHECKPOINT")
    monkeypatch.setattr(schema, "_CACHE_BYTES", -1)
    schema.trim(Watched())
    assert len(limits) > 1
    assert len(set(limits)) == 1
