"""The local engine, through the whole product, against `Llama.create_completion` on all cores."""

import statistics
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import anyio
import llama_cpp

from jostle.engine import scheduler
from jostle.engine.backend import Model
from jostle.engine.budget import Budget
from jostle.engine.catalogue import LocalSpec
from jostle.engine.local import machine, weights
from jostle.engine.local.chat import Chat
from jostle.engine.local.llama import Weights
from jostle.engine.local.model import prepare
from jostle.jobs.grading.grader import GRADER
from jostle.jobs.perturb.study import build
from jostle.jobs.study import Options
from jostle.jobs.work import Work
from jostle.store.errors import JostleError
from jostle.store.records import Condition, Item, Request
from jostle.tools import daemon, lock
from jostle.tools.terminal import grid, say

REPLY_TOKENS = (64, 320)
BASELINE_PROMPTS = 8
"""One problem's variants. The baseline takes prompts one at a time, so its rate does not depend on how many."""


def report(gguf: Path | None, prompts: int, rounds: int) -> None:
    path = gguf or _shape()
    model = prepare(path.stem, LocalSpec(gguf=path), say)
    setting, items = build(Options())
    work = _FixedLengths(setting, [Options().part(items[:prompts])], GRADER)
    requests = list(work.requests(model))
    rates: dict[str, list[float]] = {"Llama.create_completion": [], "jostle": []}
    for number in range(1, rounds + 1):
        rates["Llama.create_completion"].append(_baseline(path, requests[:BASELINE_PROMPTS]))
        rates["jostle"].append(anyio.run(_engine, model, work))
        say(f"Round {number} of {rounds}: " + ", ".join(f"{name} {r[-1]:.1f} tokens/s" for name, r in rates.items()))
    print(f"{path.name}, {len(machine.inspect().cpus)} cores, llama-cpp-python {llama_cpp.__version__}")
    print(f"{len(requests)} prompts, replies of {REPLY_TOKENS[0]} to {REPLY_TOKENS[1]} tokens, {rounds} rounds")
    print(_table(rates))


def _table(rates: Mapping[str, Sequence[float]]) -> str:
    baseline = next(iter(rates.values()))
    rows = []
    for name, rate in rates.items():
        ratios = [ours / theirs for ours, theirs in zip(rate, baseline, strict=True)]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        rows.append([name, f"{statistics.median(rate):.1f}", f"{statistics.median(ratios):.2f}x", spread])
    return grid(("contender", "output tokens/s", "ratio", "over the rounds"), rows)


def _shape() -> Path:
    path = weights.cache() / "qwen2.5-1.5b-shape-random-q4_k_m.gguf"
    if not path.exists():
        say("Writing a random-weight model of Qwen2.5-1.5B's shape, once. It takes 4 GB of disk and about 3 minutes.")
        weights.generate("jostle.tools.bench.shape", [], path)
    return path


class _FixedLengths(Work):
    """Random weights do not stop by themselves, so a seeded cap is each reply's length."""

    def request(self, model: Model, condition: Condition, item: Item, sample: int) -> Request:
        return replace(
            super().request(model, condition, item, sample), max_tokens=Random(item.question).randint(*REPLY_TOKENS)
        )


async def _engine(model: Model, work: Work) -> float:
    """The clock covers starting the workers, loading the model, storing and grading."""
    with tempfile.TemporaryDirectory() as folder, lock.exclusive(Path(folder, "bench.duckdb"), "bench") as socket:
        async with daemon.open_store(Path(folder, "bench.duckdb"), socket, "bench") as store:
            start = time.perf_counter()
            lane = await work.lane(store, model)
            await scheduler.run(store, await Budget.open(store, None), [lane], work.grader)
            seconds = time.perf_counter() - start
    if lane.left:
        raise JostleError(f"The engine did not finish: {lane.stopped or lane.latest_failure}")
    return lane.tokens / seconds


def _baseline(path: Path, requests: Sequence[Request]) -> float:
    """The same tokens in, with the library's defaults and its own prefix cache. Loading is not timed."""
    loaded = Weights(path)
    prompts = [Chat(loaded).tokens(request.messages) for request in requests]
    loaded.close()
    cores = len(machine.inspect().cpus)
    llama = llama_cpp.Llama(str(path), n_ctx=1024, n_threads=cores, n_threads_batch=cores, verbose=False)
    llama.create_completion(prompts[0][:8], max_tokens=4)  # brings the weights into memory
    tokens, start = 0, time.perf_counter()
    for prompt, request in zip(prompts, requests, strict=True):
        reply = llama.create_completion(prompt, max_tokens=request.max_tokens, temperature=0)
        assert isinstance(reply, dict)
        tokens += reply["usage"]["completion_tokens"]
    seconds = time.perf_counter() - start
    llama.close()
    return tokens / seconds
