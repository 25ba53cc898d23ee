"""Scripted models, and ways to drive the product from a test."""

import contextlib
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from decimal import Decimal
from pathlib import Path

import anyio
import psutil
import pytest

from jostle.engine import scheduler
from jostle.engine.backend import Model
from jostle.engine.budget import Budget
from jostle.engine.local.kernels import build
from jostle.jobs import studies
from jostle.jobs.grading.grader import GRADER
from jostle.jobs.study import Work
from jostle.store.errors import InputError
from jostle.store.query import select
from jostle.store.records import Completion, Condition, Expected, Item, Part, Setting, now
from jostle.tools import cli

ROOT = Path(__file__).parent.parent
JOSTLE = Path(sys.executable).with_name("jostle")
BARE = Condition("bare", "{question}", "zh", 0.0)


def shared(path):
    """A file of the public data sets, which are not part of the project."""
    file = ROOT.parent / "shared" / path
    if not file.exists():
        pytest.skip(f"../shared/{path} is absent")
    return file


def new_cache(folder):
    """An empty cache, but for the compiled kernels."""
    library = build.library(build.chosen())
    folder.mkdir()
    (folder / library.name).symlink_to(library)
    return folder


def study_work(name, **options):
    study = studies.load(name)
    return study.build(study.options.parse(name, options))


def completion(text, finish_reason="stop"):
    return Completion(text, None, finish_reason, 10, 0, 2, [5.0, 1.0], now(), now(), "scripted")


class Scripted:
    """A backend whose reply is `script(question)`: text, a completion, or an exception to raise."""

    def __init__(self, script=lambda question: "答案：1", capacity=4, name="scripted"):
        self.script, self.capacity, self.asked = script, capacity, []
        self.model = Model(name, {"name": name}, 16, local=False, open=lambda *_: contextlib.nullcontext(self))

    async def complete(self, request, problem=""):
        question = request.messages[-1]["content"]
        self.asked.append(question)
        await anyio.sleep(0)
        reply = self.script(question)
        if isinstance(reply, Exception):
            raise reply
        return completion(reply) if isinstance(reply, str) else reply

    def stop(self, reason):
        self.script = lambda _: reason


def items(problems, variants=("original", "numbers-1")):
    """Every answer is 1, and a question is `problem/variant`."""
    return [
        Item(f"p{n}", variant, variant.partition("-")[0], n, f"p{n}/{variant}", (Expected("1"),))
        for n in range(problems)
        for variant in variants
    ]


async def run(
    store, model, items, *, samples=1, condition=BARE, grader=GRADER, setting="s", seed=0, cap=None, served=None
):
    lane = await Work(Setting("test", setting, seed), [Part(condition, items, samples)], grader).lane(
        store, model, served
    )
    await scheduler.run(store, await Budget.open(store, cap and Decimal(cap)), [lane], grader)
    return lane


async def rows(store, sql):
    return (await store.read(lambda db: select(db, [sql])))[0].dicts()


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return value


def workers_of(pid):
    found = []
    for child in psutil.Process(pid).children():
        with contextlib.suppress(psutil.Error):
            if "jostle.engine.local.worker" in child.cmdline():
                found.append(child)
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [f"jostle.{name}" for name in ("tools.commands.plan", "tools.commands.import_", "jobs.studies.perturb.study")]
    + ["pytest", "openpyxl"]
)


def _command(command, folder, environment, streams):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, stream in enumerate(streams):
        os.dup2(os.open(stream, os.O_RDWR), number)
    sys.argv, sys.stdin = command, os.fdopen(0, encoding="utf-8")
    cli.main()


class Forked:
    """The command in a process of its own, forked from one that has the libraries loaded, which saves seconds."""

    def __init__(self, shell, args, typed):
        self.returncode = None
        self.args, self._folder = args, Path(tempfile.mkdtemp(dir=shell.folder.parent))
        streams = [self._folder / name for name in ("in", "out", "err")]
        for stream, text in zip(streams, (typed, "", ""), strict=True):
            stream.write_text(text, "utf-8")
        self._process = _FORKS.Process(target=_command, args=(args, shell.folder, shell.env, streams))
        self._process.start()
        self.pid, self.kill, self.terminate = self._process.pid, self._process.kill, self._process.terminate

    def communicate(self, timeout=None):
        self._process.join(timeout)
        self.returncode = self._process.exitcode
        return [(self._folder / name).read_text("utf-8") for name in ("out", "err")]


class Shell:
    """The installed command, in a folder of its own. It can reach no hub and no provider."""

    def __init__(self, folder):
        self.folder = folder
        hidden = ("JOSTLE_DB", "JOSTLE_CONFIG", "_API_KEY", "_PROXY")
        self.env = {name: value for name, value in os.environ.items() if not name.upper().endswith(hidden)}
        self.env |= {"HF_HUB_OFFLINE": "1", "JOSTLE_REPORT": "0"}
        self.started = []

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")

    def start(self, *arguments, before=(), **options):
        process = subprocess.Popen(
            [*before, JOSTLE, *map(str, arguments)],
            cwd=self.folder,
            env=self.env,
            encoding="utf-8",
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL} | options,
        )
        self.started.append(process)
        return process

    def finish(self, process, status=0):
        out, err = process.communicate(timeout=240)
        assert "Traceback" not in (err or ""), err
        assert status is None or process.returncode == status, err
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def fork(self, *arguments, typed=""):
        self.started.append(Forked(self, ["jostle", *map(str, arguments)], typed))
        return self.started[-1]

    def __call__(self, *arguments, status=0, typed=""):
        return self.finish(self.fork(*arguments, typed=typed), status)

    @property
    def database(self):
        return studies.database(self.folder / "jostle.duckdb")

    def sql(self, statement, database="jostle.duckdb"):
        return studies.database(self.folder / database).rows(statement)

    def configure(self, **models):
        """Writes jostle.toml. Values are TOML."""
        tables = (f"[models.{name}]\n{fields}\n" for name, fields in models.items())
        self.write("jostle.toml", "".join(tables))

    def done(self):
        """How many jobs are done, or 0 before there is a database."""
        try:
            return self.sql("SELECT count(*) AS n FROM raw_grades")[0]["n"]
        except InputError:
            return 0
