"""The rules of docs/architecture.md that the import linter cannot check."""

import re
import shutil

import pytest

from jostle.store import schema
from support import ROOT

MANUAL = (ROOT / "docs/architecture.md").read_text("utf-8")


def files_matching(pattern, *folders):
    files = [file for folder in folders for file in (ROOT / folder).rglob("*") if file.is_file()]
    sources = [file for file in files if "__pycache__" not in file.parts]
    return [str(file.relative_to(ROOT)) for file in sources if re.search(pattern, file.read_text("utf-8"))]


def test_outside_the_benchmarks_only_jobs_names_cogmath_or_equivalence_classes():
    found = files_matching(r"(?i)cogmath|(?<![a-z])ecp|equivalence", "tools", "engine", "store")
    assert {file.rpartition("/")[0] for file in found} == {"tools/bench"}


def test_only_the_store_names_a_table():
    tables = re.findall(r"CREATE TABLE (\w+)", "".join(file.read_text("utf-8") for file in schema.MIGRATIONS))
    found = files_matching(rf"\b({'|'.join(tables)})\b", "tools", "jobs", "engine", "store")
    assert {file.partition("/")[0] for file in found} == {"store"}


@pytest.fixture
def extended(jostle):
    """The command, from a copy of the source to which the manual's study has been added."""
    package = jostle.folder / "source/jostle"
    shutil.copytree(ROOT / "src/jostle", package)
    for path, text in re.findall(r"`(jobs/studies/stamps/[\w.]+)`[^\n]*\n\n```\w+\n(.*?)```", MANUAL, re.S):
        (package / path).parent.mkdir(exist_ok=True)
        (package / path).write_text(text, "utf-8")
    the_list = package / "jobs/studies/__init__.py"
    the_list.write_text(the_list.read_text("utf-8").replace("FOLDERS = (\n", 'FOLDERS = (\n    "stamps",\n'), "utf-8")
    jostle.env["PYTHONPATH"] = str(package.parent)
    return lambda *arguments, status=0: jostle.finish(jostle.start(*arguments), status)


def test_a_study_is_added_as_a_folder_and_one_line(jostle, provider, extended):
    def solve(call):
        had, bought = map(int, re.findall(r"\d+", call.question)[:2])
        return call.answer(f"Answer: {had + bought if 'cats' not in call.question else 0}")

    provider.script = solve
    jostle.configure(api=provider.toml())
    assert "--largest must be a whole number" in extended("items", "stamps", "--largest", 1, status=2).stderr

    printed = extended("run", "stamps", "--model", "api", "--largest", 500, "--report").stdout
    assert re.search(r"distractor +30 +100.0 +0.0 +-100.0", printed)
    assert re.search(r"== Wrong answers ==.*api +30", printed, re.S)

    page = (jostle.folder / "jostle-report.html").read_text("utf-8")
    assert "<h2>Stamps</h2>" in page
    assert "api got 30 of the stamp problems wrong." in page
    assert 'data-name="spectrum"' in page
