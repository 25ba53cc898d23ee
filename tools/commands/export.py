"""`jostle export`."""

import logging
import sys
from pathlib import Path
from typing import Annotated, Literal, get_args

import orjson
from typer import Argument, Option

from jostle.engine.api import secrets
from jostle.jobs import studies
from jostle.store import bundle, formats
from jostle.store.database import Database
from jostle.store.errors import InputError
from jostle.store.formats import TypedRows
from jostle.tools import output
from jostle.tools.commands import flags
from jostle.tools.report import definitions

log = logging.getLogger(__name__)

FileFormat = Literal["jsonl", "csv", "parquet"]


def command(
    view: Annotated[str, Argument(help="items, results, paired or any other view.")] = "results",
    out: Annotated[Path | None, Option(dir_okay=False, help="The file.  [default: standard output]")] = None,
    file_format: Annotated[
        FileFormat | None, Option("--format", help="[default: by the file's name, or jsonl]")
    ] = None,
    as_bundle: Annotated[bool, Option("--bundle", help="All that a paper must publish, as one zip file.")] = False,
    db: flags.DatabasePath = flags.DEFAULT_DATABASE,
) -> None:
    database = studies.database(db)
    if as_bundle:  # in `--bundle FILE`, the argument is the file
        _write_bundle(database, out or Path("jostle-bundle.zip" if view == "results" else view))
    elif out:
        _write_view(database, view, out, file_format or out.suffix.lower().lstrip("."))
    elif file_format == "parquet":
        raise InputError("Parquet needs a file: --out FILE.")
    elif file_format == "csv":
        output.print_csv(_read(database, view).result, for_excel=True)
    else:
        sys.stdout.write(_read(database, view).as_jsonl().decode())


def _read(database: Database, view: str) -> TypedRows:
    views = database.rows("SELECT view_name FROM duckdb_views() WHERE NOT internal AND NOT view_name ^@ 'raw_'")
    names = sorted(row["view_name"] for row in views)
    if view not in names:
        raise InputError(f"There is no view named {view!r}. The views are: {', '.join(names)}.")
    return TypedRows(*database.query(*formats.view_statements(view)))


def _write_view(database: Database, view: str, out: Path, file_format: str) -> None:
    if file_format not in get_args(FileFormat):
        raise InputError(f"{out}: end the name in .jsonl, .csv or .parquet, or give --format.")
    rows = _read(database, view)
    with output.replacing(out, database) as draft:
        if file_format == "parquet":
            rows.write_parquet(draft)
        elif file_format == "csv":
            output.write_csv(rows.result, draft)
        else:
            draft.write_bytes(rows.as_jsonl())
    log.info(f"Wrote {len(rows.result.rows)} rows to {out}.")


def _write_bundle(database: Database, out: Path) -> None:
    files = bundle.dump(database, [view for file in definitions.files() for view in file.bundle])
    for model in database.rows("SELECT identity FROM models"):  # format 1 stored `extra` with any key in it
        for key in secrets.find(orjson.loads(model["identity"]).get("extra")):
            files = {name: data.replace(key.encode(), secrets.MASK.encode()) for name, data in files.items()}
    with output.replacing(out, database) as draft:
        bundle.write(files, draft)
    log.info(f"Wrote {out}. It holds every question's text, so check that you may publish any that is not the bank's.")
