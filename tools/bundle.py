"""One zip file with all that a paper must publish, from which the database can be made again."""

import hashlib
import tempfile
import zipfile
import zlib
from importlib.metadata import version
from pathlib import Path

import duckdb
import orjson

from jostle.jobs.studies import VIEWS
from jostle.store import plans, schema
from jostle.store.errors import InputError
from jostle.store.writer import transaction
from jostle.tools import export, lock, reader
from jostle.tools.terminal import say

_MANIFEST = "jostle-bundle.json"
_READABLE = ("items", "conditions", "results", "paired", "hypotheses", "gates", "labels", "provenance")
_TABLES = "SELECT table_name FROM duckdb_tables() WHERE NOT temporary AND table_name NOT IN ('raw_schema', 'raw_views')"
MAX_UNPACKED_BYTES = 8 << 30


def _dump(table: str) -> str:
    """As text, which loses no digit. Command lines may hold the paths of the user's machine, and stay out."""
    source = "(SELECT * REPLACE ('' AS command) FROM raw_runs)" if table == "raw_runs" else table
    return f"SELECT COLUMNS(*)::VARCHAR FROM {source} ORDER BY ALL"


def _lines(rows: list[object]) -> bytes:
    return b"".join(orjson.dumps(row) + b"\n" for row in rows)


def write(database: Path, out: Path) -> None:
    tables = sorted(name for (name,) in reader.query(database, _TABLES)[0].rows)
    views = [sql for view in _READABLE for sql in export.statements(view)]
    found = iter(reader.query(database, *map(_dump, tables), *views))
    files = {f"tables/{table}.jsonl": _lines(next(found).rows) for table in tables}
    for view in _READABLE:
        types = export.types(next(found))
        files[f"{view}.jsonl"] = export.as_jsonl(next(found), types)
    manifest = {
        "jostle": version("jostle"),
        "format": len(schema.MIGRATIONS),
        "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in files.items()},
    }
    with export.replacing(out, database) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_MANIFEST, orjson.dumps(manifest, option=orjson.OPT_INDENT_2))
        for name, data in files.items():
            archive.writestr(name, data)
    say(f"Wrote {out}. It holds every question's text, so check that you may publish any that is not the bank's.")


def is_bundle(file: Path) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return _MANIFEST in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return file.suffix.lower() == ".zip"


def restore(file: Path, database: Path, command: str) -> None:
    """The database is built beside its place at the bundle's own format, migrated, and only then moved in."""
    with lock.exclusive(database, command), tempfile.TemporaryDirectory(dir=database.parent) as folder:
        draft = Path(folder) / "draft.duckdb"
        try:
            _load(file, draft)
        except (OSError, ValueError, TypeError, KeyError, zipfile.BadZipFile, zlib.error, duckdb.Error) as error:
            raise InputError(f"{file}: not a whole jostle bundle: {error}") from error
        new = _contents(draft)
        old = _contents(database) if database.exists() else []
        if old == new:
            say(f"{database} holds this bundle already.")
        elif any(old):
            raise InputError(f"A bundle goes into an empty database, and {database} is not. Name another with --db.")
        else:
            draft.replace(database)
            say(f"Restored {database}. To see its tables: jostle show")


def _contents(database: Path) -> list[list[object]]:
    with schema.open_for_writing(database, VIEWS) as db:
        return [list(db.execute(_dump(table)).fetchall()) for (table,) in sorted(db.execute(_TABLES).fetchall())]


def _load(file: Path, draft: Path) -> None:
    with zipfile.ZipFile(file) as archive, schema.connect(draft, read_only=False) as db:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
        manifest = orjson.loads(archive.read(_MANIFEST))
        if not 1 <= manifest["format"] <= len(schema.MIGRATIONS):
            raise InputError(f"{file} has format {manifest['format']}, which is newer than this jostle's. Upgrade it.")
        schema.migrate(db, 0, manifest["format"])
        with transaction(db):
            for (table,) in db.execute(_TABLES).fetchall():
                data = archive.read(name := f"tables/{table}.jsonl")
                if hashlib.sha256(data).hexdigest() != manifest["sha256"][name]:
                    raise ValueError(f"{name} has been changed")
                plans.stage(db, f"(SELECT COLUMNS(*)::VARCHAR FROM {table})", map(orjson.loads, data.splitlines()))
                db.execute(f"INSERT INTO {table} FROM staged")
