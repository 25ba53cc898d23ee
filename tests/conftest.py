import contextlib
import hashlib
import logging
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import tenacity
from hypothesis import settings

from jostle.engine.api import client, gate
from jostle.engine.local import weights
from jostle.engine.local.kernels import build
from jostle.jobs import studies
from jostle.store import schema
from jostle.store.store import Store
from jostle.tools import config, terminal
from provider import Provider
from support import Shell

# Tests run two at a time, and a llama.cpp thread that spins while it waits would starve the other.
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


def pytest_sessionstart(session):
    """Fetches the model and compiles the kernels once, where the user can see what the wait is for."""
    if not hasattr(session.config, "workerinput") and not session.config.option.collectonly:
        terminal.show_messages()
        with contextlib.suppress(weights.Unavailable):  # the tests that need it will say so
            _locate_smol()
        build.library(build.chosen())


def pytest_collection_modifyitems(items):
    """The longest files start first, so that the two workers end together."""
    longest = (
        "test_kernels.py",
        "test_api.py",
        "test_ray.py",
        "test_local.py",
        "test_batcher.py",
        "test_statistics.py",
        "test_background.py",
        "test_study.py",
    )
    items.sort(key=lambda item: (*longest, item.path.name).index(item.path.name))


def _locate_smol():
    return weights.locate("smol", config.catalogue(config.BUILT_IN)["smol"])


@pytest.fixture(scope="session")
def smol():
    """SmolLM2-135M in Q4_K_M: real weights, in a K-quant."""
    return _locate_smol()


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Installing the views takes far longer than copying them."""
    path = tmp_path_factory.mktemp("empty") / "empty.duckdb"
    schema.open_for_writing(path, studies.sql_scripts()).close()
    return path


@pytest.fixture
def db(tmp_path, empty_database):
    shutil.copy(empty_database, tmp_path / "test.duckdb")
    with schema.open_for_writing(tmp_path / "test.duckdb", studies.sql_scripts()) as connection:
        yield connection


@pytest.fixture
async def store(db):
    return await Store.begin(db, "test")


@pytest.fixture
def jostle(tmp_path):
    shell = Shell(tmp_path)
    yield shell
    for process in shell.started:
        process.kill()
        if process.returncode is None:
            process.communicate()


@pytest.fixture
def hub(jostle):
    """Serves the files in a folder as every repository's, and refuses any other."""
    folder = jostle.folder / "served"
    folder.mkdir()

    class Serve(BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = folder / self.path.rpartition("/")[2]
            if not file.is_file():
                return self.send_error(403)
            data = file.read_bytes()
            self.send_response(200)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", hashlib.sha256(data).hexdigest())
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(data)

        do_GET = do_HEAD

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Serve) as server:
        threading.Thread(target=server.serve_forever).start()
        del jostle.env["HF_HUB_OFFLINE"]
        jostle.env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(jostle.folder / "hub")}
        jostle.env.pop("HF_HUB_CACHE", None)
        yield folder
        server.shutdown()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    """Tests speak to their own servers on loopback, and to nothing else."""
    for name in list(os.environ):
        if name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)


@pytest.fixture
def said():
    """The messages that the user is shown."""
    messages, logger = [], logging.getLogger("jostle")
    handler = logging.Handler(logging.INFO)
    handler.emit = lambda record: messages.append(record.getMessage())
    terminal.show_messages()
    logger.addHandler(handler)
    yield messages
    logger.removeHandler(handler)


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


@pytest.fixture
def impatient(monkeypatch):
    """Retries come at once."""
    monkeypatch.setattr(client, "BACKOFF", tenacity.wait_fixed(0.005))
    monkeypatch.setattr(gate, "FIRST_PROBE_SECONDS", 0.005)
    monkeypatch.setattr(gate, "LONGEST_WAIT_SECONDS", 0.02)
