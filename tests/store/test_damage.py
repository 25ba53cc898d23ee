"""A database whose write-ahead log is stray, damaged or gone."""

import signal

import pytest

from support import until

RUN = ("run", "custom", "--data", "p.csv", "--model", "api")


@pytest.fixture
def log(jostle, provider):
    """The log of a run that was killed."""
    provider.script = lambda call: call.answer(delay=0 if call.number < 60 else 200)
    jostle.configure(api=provider.toml("concurrency = 2"))
    jostle.write("p.csv", "question,answer\n" + "".join(f"第{n}题,1\n" for n in range(80)))
    daemon = jostle.fork(*RUN, "--budget", 7)
    until(lambda: jostle.done() == 60)
    daemon.kill()
    jostle.finish(daemon, -signal.SIGKILL)
    provider.script = lambda call: call.answer()
    return jostle.folder / "jostle.duckdb.wal"


def test_a_log_without_its_database_is_neither_discarded_nor_applied_to_a_bundle(jostle, log):
    jostle("export", "--bundle", "b.zip")
    (jostle.folder / "jostle.duckdb").unlink()
    before = log.read_bytes()
    for command in (RUN, ("import", "b.zip"), ("status",)):
        assert "Put that database back" in jostle(*command, status=2).stderr
    assert log.read_bytes() == before
    log.unlink()
    jostle("import", "b.zip")
    assert jostle.done() == 60


@pytest.mark.parametrize("damage", ["cut", "flipped", "zeroed", "removed"])
def test_after_damage_the_spend_is_no_lower_and_the_run_finishes(jostle, provider, log, damage):
    spend = "SELECT cap, cost + reserved AS spent FROM budget"
    [before], data = jostle.sql(spend), log.read_bytes()
    half = len(data) // 2
    damaged = {
        "cut": data[:half],
        "flipped": data[:half] + bytes([data[half] ^ 255]) + data[half + 1 :],
        "zeroed": data[:half] + bytes(len(data) - half),
    }
    if damage == "removed":
        log.unlink()
    else:
        log.write_bytes(damaged[damage])

    result = jostle("status", status=None)
    if result.returncode:
        assert "move it away" in result.stderr
        log.unlink()
        result = jostle("status")
    assert "The database has lost" in result.stderr
    assert jostle.sql(spend) == [before]
    assert "has lost" not in jostle(*RUN).stderr
    assert jostle.done() == 80
    assert jostle.sql(spend)[0]["spent"] >= provider.bill
