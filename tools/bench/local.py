"""The local engine, through the whole product, against the other ways to run the same file."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from jostle.engine.catalogue import BUILT_IN, LocalSpec
from jostle.engine.local import weights
from jostle.engine.local.chat import Chat
from jostle.engine.local.kernels import build as kernels
from jostle.engine.local.llama import Gguf
from jostle.jobs.studies.perturb import study as perturb
from jostle.jobs.studies.perturb.options import PerturbOptions
from jostle.jobs.study import Work
from jostle.store.errors import InputError
from jostle.tools import config
from jostle.tools.bench import engine, peers, source
from jostle.tools.bench.measure import MEGABYTE, apart, resident, show, spread
from jostle.tools.bench.peers import Prompt, Rate

log = logging.getLogger(__name__)

BASELINE_PROMPTS = 3
"""The baseline takes prompts one at a time, so its rate hardly depends on how many."""
_LOOPING = PerturbOptions(limit=4)
_LOOPING_CAP = 512


def bank(gguf: Path | None, count: int, slots: Sequence[int], rounds: int) -> None:
    path = gguf or shape()
    build = partial(engine.bank, count)
    prompts = apart(partial(_prompts, path, build))
    others = {
        "Llama.create_completion": partial(peers.one_at_a_time, path, prompts[:BASELINE_PROMPTS]),
        "a bare llama_decode loop": partial(peers.bare_loop, path, prompts),
    }
    try:
        source.openvino()
        others["OpenVINO GenAI"] = partial(peers.openvino, path, prompts)
    except InputError as error:
        log.info(f"OpenVINO is left out. {error}")
    _race("The bank", path, build, prompts, others, slots, rounds)


def queries(gguf: Path | None, count: int, slots: Sequence[int], rounds: int) -> None:
    path = gguf or shape()
    build = partial(engine.queries, count)
    prompts = apart(partial(_prompts, path, build))
    _race("Equivalence classes", path, build, prompts, {}, slots, rounds)


def shape() -> Path:
    path = weights.cache() / "qwen2.5-1.5b-shape-random-q4_k_m.gguf"
    if not path.exists():
        log.info(
            "Writing a random-weight model of Qwen2.5-1.5B's shape, once. It takes 4 GB of disk and about 5 minutes."
        )
        weights.generate("jostle.tools.bench.shape", [], path)
    return path


def built_in(name: str) -> Path:
    spec = config.catalogue(BUILT_IN)[name]
    assert isinstance(spec, LocalSpec)
    return weights.locate(name, spec)


def _prompts(path: Path, build: Callable[[], Work]) -> list[Prompt]:
    requests = build().requests(engine.model(LocalSpec(gguf=path)))
    with closing(Gguf(path, vocab_only=True)) as loaded:
        chat = Chat(loaded)
        return [Prompt(chat.tokens(request.messages), request.max_tokens) for request in requests]


def _ours(path: Path, build: Callable[[], Work]) -> Rate:
    """Measures jostle. The memory is that of the run and its workers together."""
    with resident(os.getpid()) as memory:
        answered = engine.answer(LocalSpec(gguf=path), build())
    return Rate(answered.tokens / answered.seconds, max(memory))


def _race(
    title: str,
    path: Path,
    build: Callable[[], Work],
    prompts: Sequence[Prompt],
    others: dict[str, "partial[Rate]"],
    slots: Sequence[int],
    rounds: int,
) -> None:
    """jostle runs before and after each two peers, whose ratios use the mean of those turns. That evens out drift.

    The first round tries llama-server at each number of slots, and the best goes on to the later rounds.
    """
    try:
        source.server()
    except InputError as error:
        log.info(f"llama-server is left out. {error}")
        slots = ()
    variables = source.same_instructions()
    counts = sorted({min(count, len(prompts)) for count in slots})
    servers = {f"llama-server, {count} slots": partial(peers.server, path, prompts, count) for count in counts}
    found: defaultdict[str, list[Rate]] = defaultdict(list)
    gains: defaultdict[str, list[float]] = defaultdict(list)

    def take_turn(name: str, contender: "partial[Rate]") -> float:
        rate = apart(contender, variables)
        found[name].append(rate)
        memory = f", {rate.memory / MEGABYTE:.0f} MB" if rate.memory else ""
        log.info(f"{name}: {'under ' if rate.is_bound else ''}{rate.tokens_per_second:.1f} tokens/s{memory}")
        return rate.tokens_per_second

    ours = partial(take_turn, "jostle", partial(_ours, path, build))
    before = ours()
    for _ in range(rounds):
        waiting = list((servers | others).items())
        for first in range(0, len(waiting), 2):
            theirs = {name: take_turn(name, contender) for name, contender in waiting[first : first + 2]}
            after = ours()
            for name, rate in theirs.items():
                gains[name].append((before + after) / 2 / rate)
            before = after
        if servers:
            fastest = min(servers, key=lambda name: gains[name][0])
            servers = {fastest: servers[fastest]}

    def cells(name: str) -> list[str]:
        speed = spread([rate.tokens_per_second for rate in found[name]], ".1f")
        peaks = [rate.memory / MEGABYTE for rate in found[name] if rate.memory]
        gain = spread(gains[name]) if name in gains else "-"
        if any(rate.is_bound for rate in found[name]):
            speed, gain = f"under {speed}", f"over {gain}"
        return [speed, gain, f"{max(peaks):.0f}" if peaks else "-"]

    tokens_in = sum(len(prompt.tokens) for prompt in prompts)
    tokens_out = sum(prompt.reply for prompt in prompts)
    tokens = f"{tokens_in:,} tokens in and {tokens_out:,} out"
    rows = {name: cells(name) for name in found}
    header = ("output tokens/s", "jostle's ratio", "peak MB")
    show(f"{title}: {path.name}, {kernels.chosen()}, {len(prompts)} prompts, {tokens}", header, rows)


def loops(gguf: Path | None, rounds: int) -> None:
    """Measures what --stop-loops saves. A model with random weights loops at once, so this needs real ones."""
    spec = LocalSpec(gguf=gguf or built_in("smol"))
    work = perturb.build(_LOOPING)
    specs = [spec.model_copy(update={"max_tokens": _LOOPING_CAP, "stop_loops": stop}) for stop in (False, True)]
    runs = [[engine.answer(each, work) for each in specs] for _ in range(rounds)]
    whole, stopped = runs[0]
    figures = {
        "replies": len(whole.rows),
        "stopped as repeating": sum(row["finish_reason"] == "repeating" for row in stopped.rows),
        "outcomes changed": sum(a["outcome"] != b["outcome"] for a, b in zip(whole.rows, stopped.rows, strict=True)),
        "tokens without the stop": whole.tokens,
        "tokens with it": stopped.tokens,
        "times as fast": spread([a.seconds / b.seconds for a, b in runs]),
    }
    title = f"--stop-loops: {gguf.name if gguf else 'smol'}, with a cap of {_LOOPING_CAP} tokens"
    show(title, ("",), {name: [str(figure)] for name, figure in figures.items()})
