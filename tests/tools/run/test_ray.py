"""A real cluster of two nodes on loopback, in a network namespace of its own where one can be made."""

import contextlib
import hashlib
import json
import secrets
import shutil
import socket
import subprocess
import tempfile

import anyio
import psutil
import pytest

import tiny
from jostle.engine.cluster.node import Node
from jostle.engine.local import shards, weights
from support import JOSTLE, is_gone, new_cache, until

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_enable_worker_prestart": "0",
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "500",
    # With no namespace, this keeps Ray's search for a cloud's metadata on this machine.
    "http_proxy": "http://127.0.0.1:9",
    "https_proxy": "http://127.0.0.1:9",
}
REPLIES = "SELECT question, output, finish_reason, served, fingerprint FROM results ORDER BY question"


@pytest.fixture
def isolated():
    """What to put before a command to run it in the namespace."""
    for make, enter in ((["-n"], ["-n"]), (["-rn"], ["-U", "-n", "--preserve-credentials"])):
        if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
            break
        command = ["unshare", *make, "sh", "-c", "ip link set lo up && echo up && exec cat"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            if holder.stdout.readline():
                yield ["nsenter", "-t", str(holder.pid), *enter]
                return
    yield []


def family(process):
    root = psutil.Process(process.pid)
    return [root, *root.children(recursive=True)]


def workers(process):
    found = []
    for child in family(process):
        with contextlib.suppress(psutil.Error):
            found += [child] * ("jostle.engine.local.worker" in child.cmdline())
    return found


def end(process):
    if process.poll() is None:
        for member in family(process):
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@pytest.fixture
def start_node(jostle, isolated):
    started = []
    jostle.env |= QUIET | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}

    def start(*flags):
        cache = new_cache(jostle.folder / f"cache-{len(started)}")
        options = ["--block", "--num-cpus=1", "--object-store-memory=200000000", "--disable-usage-stats", *flags]
        options.append(f"--node-ip-address=127.0.0.{2 + len(started)}")
        with (jostle.folder / f"node-{len(started)}.log").open("wb") as log:
            command = [*isolated, JOSTLE.with_name("ray"), "start", *options]
            environment = jostle.env | {"JOSTLE_CACHE": str(cache), "PYTHONUNBUFFERED": "1"}
            started.append(subprocess.Popen(command, env=environment, stdout=log, stderr=log))
        return started[-1]

    with tempfile.TemporaryDirectory(dir="/tmp") as short:  # for Ray's sockets
        jostle.env["RAY_TMPDIR"] = short
        yield start
        for process in started:
            end(process)


def test_a_node_joins_and_is_killed_and_the_replies_are_the_local_pools(jostle, smol, isolated, start_node):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"127.0.0.2:{port}"  # Ray would replace 127.0.0.1 by the machine's own address
    head = start_node("--head", f"--port={port}", "--include-dashboard=false")
    jostle.write("prompts.jsonl", "".join(json.dumps({"question": f"Count from {n}."}) + "\n" for n in range(40)))
    jostle.configure(tiny=f"gguf = '{smol}'\nmax_tokens = 4\nbatch = 4")
    order = ["run", "custom", "--data", "prompts.jsonl", "--model", "tiny", "--temperature", "0.8"]
    until(lambda: "runtime started" in (jostle.folder / "node-0.log").read_text() or head.poll() is not None)
    assert head.poll() is None, (jostle.folder / "node-0.log").read_text()

    run = jostle.start(*order, "--ray", address, before=isolated)
    until(lambda: jostle.done() or run.poll() is not None)
    assert run.poll() is None, run.communicate()[1]
    [first] = workers(head)
    first.suspend()  # so that what is done from here on is the second node's doing
    second = start_node(f"--address={address}")
    until(lambda: (jostle.folder / "jostle.log").read_text().count("is at work") == 2 or second.poll() is not None)
    assert second.poll() is None, (jostle.folder / "node-1.log").read_text()
    before = jostle.done()
    until(lambda: jostle.done() > before)
    end(second)
    first.resume()
    assert "was lost" in jostle.finish(run).stderr
    until(lambda: is_gone(first))

    [copy] = (jostle.folder / "cache-1").glob("*.gguf")
    assert copy.read_bytes() == smol.read_bytes()
    jostle(*order, "--db", "local.duckdb")
    assert len(replies := jostle.sql(REPLIES)) == 40
    assert replies == jostle.sql(REPLIES, "local.duckdb")


def test_a_node_keeps_no_copy_with_another_hash(tmp_path, monkeypatch):
    async def send(node, *chunks):
        for index, chunk in enumerate(chunks):
            await node.receive(0, 4 * index, chunk)
        return await node.keep(), await node.holds(None)

    monkeypatch.setenv("JOSTLE_CACHE", str(tmp_path))
    node = Node(hashlib.sha256(b"GGUFgood").hexdigest())
    assert anyio.run(send, node, b"GGUF", b"evil") == (False, False)
    assert not list(tmp_path.iterdir())
    assert anyio.run(send, node, b"GGUF", b"good") == (True, True)
    next(tmp_path.glob("*.gguf")).write_bytes(b"GGUFrot")
    assert not anyio.run(node.holds, None)


def test_a_node_takes_in_every_shard_of_a_split_model(tmp_path, monkeypatch):
    files = shards.paths(tiny.write(tmp_path / "model.gguf", shard=12))

    async def send(node, files):
        for shard, file in enumerate(files):
            await node.receive(shard, 0, file.read_bytes())
        return await node.keep(), await node.holds(None)

    monkeypatch.setenv("JOSTLE_CACHE", str(tmp_path / "cache"))
    node = Node(weights.sha256(files[0]), len(files))
    assert anyio.run(send, node, [files[0], files[2], files[1]]) == (False, False)
    assert anyio.run(send, node, files) == (True, True)
    max((tmp_path / "cache").glob("*.gguf")).unlink()
    assert not anyio.run(node.holds, None)


@pytest.mark.parametrize(("address", "words"), [("", "HOST:PORT"), ("127.0.0.1:{}", "No Ray head answers")])
def test_a_wrong_address_is_refused_at_once(jostle, address, words):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        said = jostle("run", "--model", "smol", "--ray", address.format(closed.getsockname()[1]), status=2).stderr
    assert words in said
