import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jostle.engine.catalogue import LocalSpec
from jostle.engine.local import machine
from jostle.engine.local.layout import OVERHEAD, place
from jostle.engine.local.machine import Machine
from jostle.store.errors import InputError

GB = 1 << 30
SPEC = LocalSpec(gguf="any.gguf")


@given(st.sets(st.integers(0, 255), min_size=1), st.integers(4, 512))
def test_workers_share_out_the_allowed_cores_and_fit_the_memory(cpus, gigabytes):
    placements = place(SPEC, Machine(tuple(cpus), True, gigabytes * GB), GB, 1200)
    assert sorted(cpu for p in placements for cpu in p.cpus) == sorted(cpus)
    assert all(p.threads == len(p.cpus) for p in placements)
    assert GB + sum(OVERHEAD + p.memory for p in placements) <= gigabytes * GB / 2


@pytest.mark.parametrize("free", [GB, 3 * GB, 16 * GB])
def test_weights_too_large_for_half_the_memory_leave_one_worker_a_small_cache(free):
    [placement] = place(SPEC, Machine(tuple(range(32)), True, free), 9 * GB, 1200)
    assert 0 < placement.memory <= min(GB / 2, free / 2 - OVERHEAD)


def test_little_memory_means_fewer_workers():
    assert [len(place(SPEC, Machine(tuple(range(32)), True, n * GB), GB, 1200)) for n in (4, 8, 64)] == [1, 2, 4]


def test_where_pinning_is_impossible_workers_are_unpinned():
    assert [(p.cpus, p.threads) for p in place(SPEC, Machine((0, 1, 2), False, 8 * GB), GB, 99)] == [((), 3)]


def test_more_threads_than_cores_is_refused():
    with pytest.raises(InputError, match="2 are allowed"):
        place(LocalSpec(gguf="any.gguf", workers=2, threads=2), Machine((0, 1), True, 8 * GB), GB, 99)


def test_hyperthreads_count_once_and_a_container_gets_its_share(tmp_path, monkeypatch):
    def write(path, text):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {1, 2, 4, 5, 6}, raising=False)
    for cpu in range(8):
        write(f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list", f"{cpu % 4},{cpu % 4 + 4}\n")
    found = machine.inspect(tmp_path)
    assert (found.cpus, found.can_pin) == ((1, 2, 4), True)

    write("proc/self/cgroup", "0::/pod/box\n")
    write("sys/fs/cgroup/pod/cpu.max", "150000 100000\n")
    write("sys/fs/cgroup/pod/box/memory.max", "5000\n")
    write("sys/fs/cgroup/pod/box/memory.stat", "anon 1000\nfile 3000\n")
    assert machine.inspect(tmp_path) == Machine((1, 2), False, 4000)
