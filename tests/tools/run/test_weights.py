"""The command on model files that are split, linked, damaged or unusual."""

import hashlib
import json

import numpy as np
import pytest

import tiny
from jostle.engine.local import shards, weights
from support import new_cache

RUN = ("run", "custom", "--data", "prompts.jsonl", "--model")
REPLIES = "SELECT question, output, served FROM results ORDER BY question"


@pytest.fixture
def jostle(jostle):
    jostle.write("prompts.jsonl", "".join(json.dumps({"question": f"Count from {n}."}) + "\n" for n in range(3)))
    return jostle


@pytest.fixture
def own_cache(jostle):
    folder = new_cache(jostle.folder / "cache")
    jostle.env["JOSTLE_CACHE"] = str(folder)
    return folder


def configure(jostle, **files):
    jostle.configure(**{name: f"gguf = '{file}'\nmax_tokens = 12" for name, file in files.items()})


def spoil(target, value):
    def change(name, values):
        if name == target:
            values.flat[5] = value
        return values

    return change


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(
    "change",
    [spoil("blk.0.ffn_down.weight", np.nan), spoil("blk.1.attn_k.bias", 1e6)],
    ids=["a damaged weight", "a key that overflows 16 bits"],
)
def test_logits_that_are_not_finite_stop_the_model_and_store_nothing(jostle, change):
    configure(jostle, bad=tiny.write(jostle.folder / "bad.gguf", change=change))
    assert "bad stopped: its logits were not finite" in jostle(*RUN, "bad", status=3).stderr
    assert jostle.sql("SELECT count(*) AS n FROM raw_completions") == [{"n": 0}]


def test_a_model_that_cannot_be_batched_says_so(jostle):
    configure(jostle, mamba=tiny.write(jostle.folder / "mamba.gguf", "mamba"))
    assert "mamba: It runs one sequence at a time, because it is recurrent." in jostle(*RUN, "mamba").stderr
    assert jostle.done() == 3


def test_split_models_that_differ_only_in_a_later_shard_are_two_models(jostle):
    first = tiny.write(jostle.folder / "a.gguf", shard=12)
    second = tiny.write(jostle.folder / "b.gguf", shard=12, change=spoil("blk.1.attn_k.bias", 9))
    whole = tiny.write(jostle.folder / "whole.gguf")
    assert first.read_bytes() == second.read_bytes()
    configure(jostle, a=first, b=second, whole=whole)
    jostle(*RUN, "a,b,whole")
    assert jostle.sql("SELECT count(*) AS n FROM raw_completions") == [{"n": 9}]
    assert len(jostle.sql("SELECT DISTINCT question, output FROM results WHERE model <> 'b'")) == 3

    split, joined = (weights.describe(file, weights.sha256(file)) for file in (first, whole))
    assert split["parameters"] == joined["parameters"]
    assert split["bytes"] == sum(file.stat().st_size for file in jostle.folder.glob("a-*.gguf"))
    assert weights.sha256(whole) == hashlib.sha256(whole.read_bytes()).hexdigest()


def test_a_missing_shard_is_named_before_any_work(jostle):
    first = tiny.write(jostle.folder / "a.gguf", shard=12)
    shards.paths(first)[1].unlink()
    said = jostle(*RUN, first, status=2).stderr
    assert "a-00002-of-00003.gguf cannot be read" in said
    assert "3 shards" in said
    assert not (jostle.folder / "jostle.duckdb").exists()


def test_any_shard_or_a_link_to_one_names_the_whole_model(tmp_path):
    files = shards.paths(tiny.write(tmp_path / "a.gguf", shard=12))
    (tmp_path / "links").mkdir()
    for name in ("mine.gguf", files[0].name):
        (tmp_path / "links" / name).symlink_to(files[0])
        assert shards.paths(tmp_path / "links" / name) == files
    assert shards.paths(files[2]) == files


def test_a_split_model_is_downloaded_whole_and_runs_by_its_path_in_the_hubs_cache(jostle, hub):
    name = tiny.write(hub / "a.gguf", shard=12).name
    jostle.configure(split=f"repo = 'some/one'\nfile = '{name}'")
    jostle(*RUN, "split")
    [cached] = jostle.folder.glob(f"hub/**/snapshots/*/{name}")
    assert cached.is_symlink()
    jostle(*RUN, cached, "--db", "path.duckdb")
    assert len(replies := jostle.sql(REPLIES)) == 3
    assert jostle.sql(REPLIES, "path.duckdb") == replies


def test_packed_weights_are_written_once_and_again_if_they_were_cut_short(jostle, own_cache):
    configure(jostle, a=tiny.write(jostle.folder / "a.gguf"))
    jostle(*RUN, "a")
    cut, *others = sorted(own_cache.glob("packed/*/*.weight"))
    whole, times = cut.read_bytes(), [file.stat().st_mtime_ns for file in others]
    cut.write_bytes(whole[:100])
    jostle(*RUN, "a", "--db", "again.duckdb")
    assert jostle.sql(REPLIES, "again.duckdb") == jostle.sql(REPLIES)
    assert (cut.read_bytes(), [file.stat().st_mtime_ns for file in others]) == (whole, times)


def test_a_cache_that_cannot_hold_the_packed_weights_is_named(jostle, own_cache):
    configure(jostle, a=tiny.write(jostle.folder / "a.gguf"))
    jostle(*RUN, "a")
    [file] = own_cache.glob("packed/*/output.weight")
    file.unlink()
    file.with_name(f"{file.name}.part").mkdir()
    assert f"packed weights cannot be kept in {file}" in jostle(*RUN, "a", "--db", "again.duckdb", status=2).stderr
