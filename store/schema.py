"""Opening a database: its version, its migrations and its views."""

import contextlib
import os
import shutil
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb

from jostle.store import receipt
from jostle.store.errors import InputError
from jostle.store.records import digest, now

_HERE = Path(__file__).parent
MIGRATIONS = sorted((_HERE / "migrations").glob("*.sql"))
VIEWS = sorted((_HERE / "views").glob("*.sql"))

_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "storage_compatibility_version": "v1.4.0",  # so that DuckDB 1.x clients can read a finished file
    "max_vacuum_tasks": 0,  # vacuuming stalls a commit for seconds
    "allocator_background_threads": True,
    "allocator_flush_threshold": "8MiB",  # what a large query used goes back to the system
    "allocator_bulk_deallocation_flush_threshold": "16MiB",
    "max_temp_directory_size": "4GiB",  # a runaway query may not fill the disk
    # Users' SQL runs in this instance. These and `_confine` keep it from files, extensions and the network.
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "allowed_configs": ["memory_limit", "operator_memory_limit", "threads"],  # a SELECT can set nothing
}
_CONFINING = threading.Lock()
_CACHE_BYTES = 24 << 20
ROW_GROUP_ROWS = 16_384
"""A checkpoint rewrites a keyed table's last row group. With DuckDB's 122,880 replies, it takes seconds and 150 MB."""


class Busy(InputError):
    """Another process has the file open."""


def _log_of(path: Path) -> Path:
    return Path(f"{path.resolve()}.wal")


def exists(path: Path) -> bool:
    """Refuses a write-ahead log without its database, which DuckDB would discard or apply to another one."""
    if not path.exists() and _log_of(path).exists():
        raise InputError(
            f"{_log_of(path)} holds results and spending of a database that is not at {path}. Put that database back "
            "beside it. Or, to start afresh with a new budget, move the .wal file away."
        )
    return path.exists()


@contextlib.contextmanager
def _explaining_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        if "lock on file" in str(error):
            raise Busy(f"{path} is open in another program; close it there first ({error})") from error
        if "WAL" in str(error):
            raise InputError(
                f"{_log_of(path)} is damaged, or belongs to another database ({error}). Put back a whole copy if you "
                "have one. Otherwise move it away: its replies are then asked again, and their cost still counts."
            ) from error
        raise InputError(f"{path} cannot be opened as a jostle database: {error}") from error


def connect(path: Path, *, read_only: bool) -> duckdb.DuckDBPyConnection:
    with _explaining_failure(path):
        db = duckdb.connect(path.absolute(), read_only=read_only, config=_CONFIG)
    # Several processes may read at once, and each needs a folder of its own to spill into.
    _confine(db, f"{path.resolve()}.{os.getpid()}.tmp" if read_only else None)
    return db


def _confine(db: duckdb.DuckDBPyConnection, scratch_folder: str | None) -> None:
    """The order of these settings matters. A process's connections to one file share them."""
    with _CONFINING:
        if db.execute("SELECT current_setting('lock_configuration')").fetchall() == [(False,)]:
            if scratch_folder:
                db.execute("SET temp_directory = ?", [scratch_folder])
            db.execute("SET enable_external_access = false; SET lock_configuration = true")


def cached(db: duckdb.DuckDBPyConnection) -> int:
    """Returns the bytes of the file that DuckDB is keeping in memory."""
    [(size,)] = db.execute("SELECT memory_usage_bytes FROM duckdb_memory() WHERE tag = 'BASE_TABLE'").fetchall()
    return int(size)


def trim(db: duckdb.DuckDBPyConnection) -> None:
    """Keeps DuckDB's cache of the file small. It would otherwise grow to 80% of the machine's memory."""
    if cached(db) > _CACHE_BYTES:
        evict(db)


def evict(db: duckdb.DuckDBPyConnection) -> None:
    """Makes DuckDB drop its cache, and move to disk all of a query's work that can go there.

    A lasting memory limit would fail large queries, and could fail a commit so badly that the database closes. A limit
    that cannot be met makes DuckDB drop all that it can, and is then refused. DuckDB's count of its memory can be 2 MiB
    short, so an unread result holds more than that and the limit.
    """
    with db.cursor() as ballast, contextlib.suppress(duckdb.OutOfMemoryException, duckdb.IOException):
        ballast.execute("SELECT list(range) FROM range(524288)")
        db.execute("SET memory_limit = '2MiB'")
    db.execute("RESET memory_limit")


def version(db: duckdb.DuckDBPyConnection, path: Path) -> int:
    """0 for an empty database. Refuses one that is newer than this program, or is not its own."""
    tables = {name for (name,) in db.execute("SELECT table_name FROM duckdb_tables()").fetchall()}
    if not tables:
        return 0
    if "raw_schema" not in tables:
        raise InputError(f"{path} is not a jostle database; choose another file with --db")
    [(found,)] = db.execute("SELECT max(version) FROM raw_schema").fetchall()
    if found > len(MIGRATIONS):
        raise InputError(
            f"{path} has format {found}, and this jostle reads up to {len(MIGRATIONS)}. "
            "Upgrade jostle; the file was not changed."
        )
    return int(found)


def is_current(db: duckdb.DuckDBPyConnection, path: Path, views: Sequence[str]) -> bool:
    if version(db, path) < len(MIGRATIONS):
        return False
    return db.execute("SELECT digest FROM raw_views").fetchall() == [(digest(_scripts(views)),)]


def _scripts(views: Sequence[str]) -> list[str]:
    return [*(file.read_text("utf-8") for file in VIEWS), *views]


def open_for_writing(path: Path, views: Sequence[str]) -> duckdb.DuckDBPyConnection:
    """Creates or migrates the file, and installs the generic views and then `views`."""
    has_lost_records = False
    if exists(path):
        with connect(path, read_only=True) as db:  # opening to write would checkpoint a file that we then refuse
            has_lost_records = version(db, path) > 1 and receipt.shows_a_loss(db)
    if has_lost_records and _log_of(path).exists():
        shutil.copyfile(_log_of(path), f"{_log_of(path)}.damaged")  # opening to write cuts off its damaged part
    db = connect(path, read_only=False)
    try:
        if not is_current(db, path, views):
            _upgrade(db, version(db, path), views)
        if has_lost_records:
            receipt.make_good(db)
    except BaseException:
        db.close()
        raise
    return db


def open_for_a_run(path: Path, views: Sequence[str]) -> duckdb.DuckDBPyConnection:
    """Opens the file for many small commits. Only ATTACH takes a row group size, so the file is attached again."""
    db = open_for_writing(path, views)
    try:
        [(name, file)] = db.execute(
            "SELECT database_name, path FROM duckdb_databases() WHERE database_name = current_database()"
        ).fetchall()
        name, file = name.replace('"', '""'), file.replace("'", "''")
        with _explaining_failure(path):
            db.execute(
                f"""ATTACH ':memory:' AS "no.file"; USE "no.file"; DETACH "{name}";
                    ATTACH '{file}' AS "{name}" (ROW_GROUP_SIZE {ROW_GROUP_ROWS}); USE "{name}"; DETACH "no.file";"""
            )
        db.execute("SET threads = 1")  # a query's memory grows with its threads, and the models need the cores
    except BaseException:
        db.close()
        raise
    return db


def _upgrade(db: duckdb.DuckDBPyConnection, found: int, views: Sequence[str]) -> None:
    """Each step ends in a checkpoint: a schema change left in the write-ahead log can make a file unreadable."""
    migrate(db, found, len(MIGRATIONS))
    _install(db, views)


def migrate(db: duckdb.DuckDBPyConnection, found: int, target: int) -> None:
    for number, migration in enumerate(MIGRATIONS[found:target], found + 1):
        db.begin()
        db.execute("CREATE TABLE IF NOT EXISTS raw_schema (version INTEGER, applied_at TIMESTAMP)")
        db.execute("CREATE TABLE IF NOT EXISTS raw_views (digest VARCHAR)")
        db.execute(migration.read_text("utf-8"))
        db.execute("INSERT INTO raw_schema VALUES (?, ?)", [number, now()])
        db.commit()
        db.execute("CHECKPOINT")


def _install(db: duckdb.DuckDBPyConnection, views: Sequence[str]) -> None:
    scripts = _scripts(views)
    db.begin()
    for script in scripts:
        db.execute(script)
    db.execute("DELETE FROM raw_views")
    db.execute("INSERT INTO raw_views VALUES (?)", [digest(scripts)])
    db.commit()
    db.execute("CHECKPOINT")
