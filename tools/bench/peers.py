"""The other ways to run a GGUF file on this machine. Each gets jostle's tokens, and is timed once it has loaded."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import llama_cpp

from jostle.engine.local import layout
from jostle.engine.local.llama import MAX_ROWS, Context, Row
from jostle.engine.local.slots import common
from jostle.store.errors import JostleError
from jostle.tools.bench import source, stock
from jostle.tools.bench.measure import resident

OPENVINO_SECONDS = 600
"""With AVX2 alone, OpenVINO would take a large part of the benchmarks' two hours, so it is stopped after this long."""


@dataclass(frozen=True)
class Prompt:
    tokens: list[int]
    reply: int
    """The reply's length in tokens."""


@dataclass(frozen=True)
class Rate:
    tokens_per_second: float
    memory: int | None = None
    """Peak resident bytes."""
    is_bound: bool = False
    """The contender was stopped before it finished, so its true rate is lower than this."""


def _context(prompts: Sequence[Prompt]) -> int:
    """Returns a context length that just holds the longest prompt and reply, in llama.cpp's steps of 256."""
    return max(len(prompt.tokens) + prompt.reply for prompt in prompts) // 256 * 256 + 256


def one_at_a_time(path: Path, prompts: Sequence[Prompt]) -> Rate:
    """`Llama.create_completion`, with the library's defaults and its own prefix cache."""
    options = {"n_ctx": _context(prompts), "n_threads": stock.cores(), "n_threads_batch": stock.cores()}
    with closing(llama_cpp.Llama(str(path), verbose=False, **options)) as llama:  # type: ignore[arg-type]
        llama.create_completion(prompts[0].tokens[:8], max_tokens=4)  # brings the weights into memory
        tokens = 0
        start = time.perf_counter()
        for prompt in prompts:
            reply = llama.create_completion(prompt.tokens, max_tokens=prompt.reply, temperature=0)
            assert isinstance(reply, dict)
            tokens += reply["usage"]["completion_tokens"]
        return Rate(tokens / (time.perf_counter() - start))


def bare_loop(path: Path, prompts: Sequence[Prompt]) -> Rate:
    """`llama_decode` on llama.cpp's kernels, at jostle's width and with shared prefixes. Nothing is stored."""
    width = min(layout.WIDTH, len(prompts))
    with closing(stock.load(path)) as model, closing(stock.context(model, width, _context(prompts))) as context:
        context.feed([Row(0, 0, slot, True) for slot in range(min(8, width))])  # brings the weights into memory
        start = time.perf_counter()
        for first in range(0, len(prompts), width):
            _decode_batch(context, sorted(prompts[first : first + width], key=lambda prompt: -prompt.reply))
        return Rate(sum(prompt.reply for prompt in prompts) / (time.perf_counter() - start))


def _decode_batch(context: Context, prompts: Sequence[Prompt]) -> None:
    """The prompts come with the longest reply first, so that the busy slots stay contiguous as replies end."""
    for slot, prompt in enumerate(prompts):
        prefixes = ((common(prompts[earlier].tokens[:-1], prompt.tokens[:-1]), earlier) for earlier in range(slot))
        known, donor = max(prefixes, default=(0, 0))
        if known:
            context.share(donor, slot)
        context.keep(slot, known)
        rows = [Row(token, position, slot) for position, token in enumerate(prompt.tokens[:-1])][known:]
        for first in range(0, len(rows), MAX_ROWS):
            context.feed(rows[first : first + MAX_ROWS])
    latest = [prompt.tokens[-1] for prompt in prompts]
    for step in range(prompts[0].reply):
        rows = [
            Row(latest[slot], len(prompt.tokens) - 1 + step, slot, True)
            for slot, prompt in enumerate(prompts)
            if step < prompt.reply
        ]
        latest = context.feed(rows).argmax(axis=1).tolist()


def openvino(path: Path, prompts: Sequence[Prompt]) -> Rate:
    """OpenVINO GenAI's continuous batching, with its defaults and its prefix cache."""
    script = Path(__file__).with_name("openvino_race.py")
    command = [str(source.openvino()), "-I", str(script), str(path), str(stock.cores()), str(OPENVINO_SECONDS)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            with resident(process.pid) as memory:
                output, errors = process.communicate(json.dumps([(prompt.tokens, prompt.reply) for prompt in prompts]))
        finally:
            process.kill()
    if process.returncode == -signal.SIGALRM:
        return Rate(sum(prompt.reply for prompt in prompts) / OPENVINO_SECONDS, max(memory), is_bound=True)
    if process.returncode:
        raise JostleError(f"OpenVINO failed:\n{errors[-2000:]}")
    return Rate(float(output.split()[-1]), max(memory))


def server(path: Path, prompts: Sequence[Prompt], slots: int) -> Rate:
    """llama-server with its defaults, its prompt cache among them, and always a request for each slot."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = {"-m": path, "-np": slots, "-c": slots * _context(prompts), "-t": stock.cores(), "--port": port}
    command = [str(source.server()), "--host", "127.0.0.1", "--offline", "--no-ui"]
    command += [str(word) for option in options.items() for word in option]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_")}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdout=quiet, stderr=quiet, env=environment) as process:
        try:
            with resident(process.pid) as memory:
                return Rate(asyncio.run(_ask(process, port, prompts, slots)), max(memory))
        finally:
            process.kill()


async def _ask(process: "subprocess.Popen[bytes]", port: int, prompts: Sequence[Prompt], slots: int) -> float:
    async def work(waiting: Iterator[Prompt]) -> int:
        tokens = 0
        for prompt in waiting:
            greedy = {"temperature": 0, "top_k": 1, "samplers": ["top_k"]}  # its cheapest way to choose a token
            body = {"prompt": prompt.tokens, "n_predict": prompt.reply, "cache_prompt": True, **greedy}
            async with http.post("/completion", json=body) as response:
                tokens += (await response.json())["tokens_predicted"]
        return tokens

    connector = aiohttp.TCPConnector(limit=0, force_close=True)
    timeout = aiohttp.ClientTimeout()
    base = f"http://127.0.0.1:{port}"
    async with aiohttp.ClientSession(base, connector=connector, timeout=timeout, raise_for_status=True) as http:
        while True:
            if process.poll() is not None:
                raise JostleError(f"llama-server ended with status {process.returncode}.")
            with suppress(aiohttp.ClientError):
                (await http.get("/health")).release()
                break
            await asyncio.sleep(0.2)
        waiting = iter(prompts)
        start = time.perf_counter()
        counts = await asyncio.gather(*(work(waiting) for _ in range(slots)))
        return sum(counts) / (time.perf_counter() - start)
