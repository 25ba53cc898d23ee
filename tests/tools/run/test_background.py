"""A run that is left alone."""

import json
import os
import pty
import resource
import signal
import socket
import stat
from datetime import datetime

import numpy as np
import pytest
from rich.cells import cell_len

from jostle.store import lock
from jostle.store.errors import InputError
from jostle.tools.commands.run import deadline
from support import until

RUN = ("run", "custom", "--data", "p.csv", "--model", "api")


@pytest.fixture
def jostle(jostle, provider):
    rows = (f"{n},{variant},问题{n}{variant},1\n" for n in range(300) for variant in ("original", "很长" * 20))
    jostle.write("p.csv", "problem,variant,question,answer\n" + "".join(rows))
    jostle.configure(api=provider.toml("concurrency = 2"))
    provider.script = lambda call: call.answer(delay=0.3)
    return jostle


def test_a_run_outlives_its_terminal_keeps_the_machine_awake_and_ends_with_a_report(jostle, provider):
    jostle.write("caffeinate", '#!/bin/sh\nshift; touch awake; "$@"; rm awake\n')
    (jostle.folder / "caffeinate").chmod(0o755)
    jostle.env |= {"PATH": f"{jostle.folder}:{jostle.env['PATH']}", "JOSTLE_REPORT": "1", "TERM": "xterm"}
    screen, device = pty.openpty()
    daemon = jostle.start(*RUN, "--limit", 10, stdout=device, stderr=device)
    os.close(device)
    until(lambda: provider.calls)
    assert (jostle.folder / "awake").exists()
    os.close(screen)
    daemon.send_signal(signal.SIGHUP)
    jostle.finish(daemon)
    assert jostle.done() == 20
    log = (jostle.folder / "jostle.log").read_text("utf-8")
    assert "Each change against the original" in log
    assert log.endswith("Finished.\n")
    assert "api solved 100% of 10" in (jostle.folder / "jostle-report.html").read_text("utf-8")
    assert not (jostle.folder / "awake").exists()


def test_detach_status_and_stop_under_a_long_path(jostle, provider):
    database = jostle.folder / ("很长" * 30) / ("x" * 100) / "a.duckdb"
    jostle.env["JOSTLE_DB"] = str(database)
    assert "no model named" in jostle("run", "--model", "nobody", "--detach", status=2).stderr
    provider.script = lambda call: (
        call.answer(delay=0.1) if call.number else call.refuse(500, message="\x1b[2J" + "坏" * 99)
    )
    jostle(*RUN, "--detach")
    try:
        until(lambda: len(provider.calls) > 12)
        record = lock.held(database)
        assert stat.S_IMODE(record.socket.parent.stat().st_mode) == 0o700
        for second in ((*RUN, "--detach"), ("regrade",)):
            message = jostle(*second, status=2).stderr
            assert f"process {record.pid}" in message
            assert "One run takes several models" in message
        for request in (b"nonsense\n", b'{"stop": "no", "run": "x"}\n'):
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(str(record.socket))
                client.sendall(request)
                assert client.recv(1) == b""

        shown = jostle("status").stdout
        assert max(map(cell_len, shown.splitlines())) <= 80
        assert "\x1b" not in shown
        assert "the latest error: HTTP 500" in shown
        state = json.loads(jostle("status", "--json").stdout)
        [model] = state["models"]
        assert (state["running"]["pid"], model["done"] + model["left_to_do"]) == (record.pid, 600)
        assert model["projected"] == pytest.approx(600 * model["cost"] / model["done"], rel=0.3)
    finally:
        said = jostle("stop").stderr
    assert said.endswith("To resume: jostle run custom --data p.csv --model api\n")
    assert "Stopped by jostle stop" in database.with_suffix(".log").read_text("utf-8")
    assert "Nothing is running" in jostle("stop").stderr

    [model], results = jostle.sql("FROM outlook", database), jostle.sql("FROM results", database)
    assert model["cost"] - model["estimated"] == pytest.approx(float(provider.bill))
    waits = {"first": [r["token_ms"][0] for r in results], "between": [w for r in results for w in r["token_ms"][1:]]}
    for name, values in waits.items():
        assert [model[f"{name}_median"], model[f"{name}_p95"]] == pytest.approx(
            np.percentile(values, [50, 95]), rel=1e-4
        )
    timeline = jostle.sql("FROM timeline", database)
    assert timeline[-1]["cost"] == pytest.approx(model["cost"])
    assert sum(row["tokens_per_second"] for row in timeline) * timeline[0]["seconds"] == pytest.approx(
        20 * len(results)
    )


def test_the_time_limit_ends_a_run_while_a_slow_query_stalls_nothing(jostle, provider):
    daemon = jostle.fork(*RUN, "--for", "9s")
    until(lambda: provider.calls)
    slow = jostle.fork("sql", "SELECT count(*) FROM range(1000000000000) r(n) WHERE n % 7 = hash(n) % 7")
    before = len(provider.calls)
    assert "Stopped by the time limit" in jostle.finish(daemon, 3).stderr
    slow.kill()
    jostle.finish(slow, -signal.SIGKILL)
    assert before + 4 < jostle.done() == len(provider.calls) < 600


@pytest.mark.parametrize(
    ("until_", "span", "end"),
    [("07:30", None, "26 07:30"), ("23:15", None, "25 23:15"), (None, "1h30m", "26 00:30"), ("7:30", "8h", "26 07:00")],
)
def test_deadlines(until_, span, end):
    assert f"{deadline(until_, span, datetime(2026, 12, 25, 23)):%d %H:%M}" == end


@pytest.mark.parametrize(("until_", "span"), [("25:00", None), ("7", None), (None, "8"), (None, "0h")])
def test_bad_deadlines(until_, span):
    with pytest.raises(InputError, match="such as"):
        deadline(until_, span, datetime.now())


def test_a_full_disk_stops_the_run_and_loses_nothing_committed(jostle, provider):
    provider.script = lambda call: call.answer("<think>" + "x" * 40_000 + "</think>答案：1")
    jostle.configure(api=provider.toml("concurrency = 4", "stream = false"))
    jostle(*RUN, "--limit", 1)
    size = (jostle.folder / "jostle.duckdb").stat().st_size
    daemon = jostle.start(
        *RUN, "--limit", 100, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    )
    message = jostle.finish(daemon, 3).stderr
    assert "cannot be written; what was committed is safe" in message
    assert "To resume" in message
    assert 2 < jostle.done() < 200
    provider.script = lambda call: call.answer()
    jostle(*RUN, "--limit", 100)
    assert jostle.done() == 200
    assert len(provider.calls) <= 200 + 2 * 4  # those in flight, and those whose attempts were written ahead
