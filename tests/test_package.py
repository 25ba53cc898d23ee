import shutil
import subprocess
import sys
import zipfile

from support import ROOT

FOLDERS = ("store", "engine", "jobs", "tools")


def test_the_wheel_holds_every_file_and_only_under_jostle(tmp_path):
    source = tmp_path / "source"
    for name in (*FOLDERS, "src"):
        shutil.copytree(ROOT / name, source / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    files = {f"jostle/{f.relative_to(source)}" for name in FOLDERS for f in (source / name).rglob("*") if f.is_file()}
    build = ["wheel", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--wheel-dir", tmp_path, source]
    subprocess.run([sys.executable, "-m", "pip", *build], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == files | {"jostle/__init__.py", "jostle/__main__.py", "jostle/py.typed"}
