"""That the benchmarks run, and count rightly. No speed is asserted."""

import sys

import pytest

from jostle.store.errors import JostleError
from jostle.tools.bench import api, asking, engine, measure, provider
from support import items


def test_the_fullest_minute_is_found_wherever_it_starts():
    even = [(float(second), 10) for second in range(121)]
    assert api.per_minute(even) == (600, 600)
    assert api.per_minute(sorted([*even, (30.5, 7), (89.5, 7), (100.5, 5)]))[1] == 614


def test_connections_that_never_idle_have_all_of_the_throughput():
    def waves(seconds_apart):
        return [(wave * seconds_apart, 1) for wave in range(5) for _ in range(asking.CONNECTIONS)]

    assert api.share_of_ideal(waves(0.2)) == pytest.approx(1)
    assert api.share_of_ideal(waves(0.45)) == pytest.approx(0.5)


def test_a_programs_peak_memory_is_its_own_and_not_the_benchmarks(tmp_path):
    ballast = b"x" * 400_000_000
    peak = measure.timed([sys.executable, "-c", "b'x' * 200_000_000"], tmp_path).memory
    assert 200_000_000 < peak < len(ballast)


def test_a_contender_that_fails_gives_its_words_and_no_figure(tmp_path):
    with pytest.raises(JostleError, match="out of order"):
        measure.timed([sys.executable, "-c", "raise SystemExit('out of order')"], tmp_path)


def test_the_queries_workload_has_as_many_prompts_as_asked_and_every_size():
    work = engine.queries(34)
    assert [item.meta["n"] for item in work.items] == [18] * 10 + [36] * 10 + [72] * 10 + [144] * 4
    assert {len(item.expected) for item in work.items} == {1}


def test_both_clients_read_the_providers_reply_whole_and_streamed(jostle, monkeypatch):
    monkeypatch.setattr(asking, "bank", lambda: items(3))
    asking.write_questions(jostle.folder, 8)
    with provider.serving() as server:
        models = {name: {"url": server.url(name), "stream": name == "streamed"} for name in ("whole", "streamed")}
        jostle(*asking.command(jostle.folder, models)[4:])
        api._bare(server.url("bare"), jostle.folder, stream=True)
        assert [len(server.arrivals(name)) for name in ("whole", "streamed", "bare", "bare")] == [8, 8, 8, 0]
    found = (
        "SELECT count(DISTINCT right(output, 200)), avg((outcome = 'correct')::INT), max(len(token_ms)) FROM results"
    )
    assert list(jostle.sql(found)[0].values()) == [1, 0.75, provider.CHUNKS]


@pytest.mark.parametrize(("arguments", "words"), [(["lcoal"], "not 'lcoal'"), (["--gguf", "no.gguf"], "no file at")])
def test_bad_input_is_refused_before_anything_is_measured(jostle, arguments, words):
    assert words in jostle("bench", *arguments, status=2).stderr
