"""Databases that releases wrote. The files are never made again: a new format adds one, and must open them all.

Beside each is what its views held then. A view may gain columns, and a corrected result needs its reason here.
"""

import json
import lzma
from pathlib import Path

import pytest

from jostle.store import schema

FORMATS = Path(__file__).with_name("formats")


@pytest.mark.parametrize("number", range(1, len(schema.MIGRATIONS) + 1))
def test_a_stored_database_opens_whole_and_its_run_resumes(jostle, provider, number):
    (jostle.folder / "jostle.duckdb").write_bytes(lzma.decompress((FORMATS / f"{number}.duckdb.xz").read_bytes()))
    for view, then in json.loads(lzma.decompress((FORMATS / f"{number}.json.xz").read_bytes())).items():
        columns = ", ".join(f'"{name}"' for name in then[0])
        assert jostle.sql(f"SELECT {columns} FROM {view} ORDER BY ALL") == then, view

    jostle.configure(api=provider.toml())
    jostle("run", "--model", "api", "--limit", "3")
    assert len(provider.calls) == 1  # the job that had failed
