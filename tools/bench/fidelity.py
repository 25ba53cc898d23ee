"""How far the kernels' logits are from those of a float32 evaluation of the same file, beside llama.cpp's own."""

import ctypes
import logging
import tempfile
from collections.abc import Sequence as Many
from contextlib import closing
from pathlib import Path

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from jostle.engine.catalogue import LocalSpec
from jostle.engine.local import weights
from jostle.engine.local.batcher import Batcher
from jostle.engine.local.chat import Chat
from jostle.engine.local.llama import MAX_ROWS, Context, Gguf, Logits, Row, Weights
from jostle.engine.local.probe import probe
from jostle.engine.local.sequence import Sequence
from jostle.jobs.studies.perturb import study as perturb
from jostle.jobs.studies.perturb.options import PerturbOptions
from jostle.store.errors import InputError
from jostle.tools.bench import engine, stock
from jostle.tools.bench.measure import show

log = logging.getLogger(__name__)

PROBLEMS, REPLY_TOKENS = 16, 96
_LENGTH = 1024


def run(paths: Many[Path]) -> None:
    rows = {}
    for path in paths:
        log.info(
            f"Evaluating {path.name} three ways. Its float32 copy takes 4 bytes of disk and memory for each weight."
        )
        ours, theirs = divergences(path, PROBLEMS, REPLY_TOKENS)
        figures = f"{ours.mean():.5f}", f"{theirs.mean():.5f}", f"{ours.mean() / theirs.mean():.2f}"
        rows[path.name] = [str(len(ours)), *figures]
    show("Mean KL divergence from float32", ("positions", "jostle", "llama.cpp", "ratio"), rows)


def divergences(path: Path, problems: int, reply_tokens: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Returns jostle's and llama.cpp's KL divergences from float32.

    There is one for each token of the model's own replies to some of the bank's English problems.
    """
    with closing(Weights(path, stock.cores())) as loaded:
        probe(loaded)
        replies = _replies(path, loaded, problems, reply_tokens)
        ours = _logits(Context(loaded, 1, _LENGTH, n_outputs_max=MAX_ROWS), replies)
    with closing(stock.load(path)) as model:
        theirs = _logits(stock.context(model, 1, _LENGTH, n_outputs_max=MAX_ROWS), replies)
    with tempfile.TemporaryDirectory(dir=weights.cache()) as folder, closing(Gguf(_widen(path, Path(folder)))) as model:
        exact = _logits(float32_context(model), replies)
    return kl_divergence(exact, ours), kl_divergence(exact, theirs)


def float32_context(model: Gguf) -> Context:
    unrounded = {"type_k": llama_cpp.GGML_TYPE_F32, "type_v": llama_cpp.GGML_TYPE_F32}
    flash_attention = llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED  # it would round the cache to 16 bits
    return stock.context(model, 1, _LENGTH, n_outputs_max=MAX_ROWS, flash_attn_type=flash_attention, **unrounded)


def kl_divergence(exact: Logits, other: Logits) -> NDArray[np.float64]:
    """Returns the divergence of each row, in nats."""

    def log_softmax(logits: Logits) -> NDArray[np.float64]:
        shifted = logits.astype(np.float64) - logits.max()
        return np.asarray(shifted - np.log(np.exp(shifted).sum()))

    pairs = zip(map(log_softmax, exact), map(log_softmax, other), strict=True)
    return np.array([np.exp(p) @ (p - q) for p, q in pairs])


def _replies(path: Path, loaded: Weights, problems: int, reply_tokens: int) -> list[Sequence]:
    work = perturb.build(PerturbOptions(limit=problems, language="en"))
    chat = Chat(loaded)
    requests = zip(work.requests(engine.model(LocalSpec(gguf=path))), work.items, strict=True)
    originals = [request for request, item in requests if item.kind == "original"]
    sequences = [Sequence(request.key, chat.tokens(request.messages), reply_tokens) for request in originals]
    with closing(Batcher(loaded, chat.ends, width=problems, memory=1 << 30)) as batcher:
        batcher.waiting.extend(sequences)
        while not batcher.idle:
            batcher.step()
    return sequences


def _logits(context: Context, replies: Many[Sequence]) -> Logits:
    """Returns the logits that predict each token of each reply. It closes the context."""
    found = []
    with closing(context):
        for reply in replies:
            context.clear()
            rows = [
                Row(token, position, slot=0, wants_logits=position + 1 >= len(reply.prompt))
                for position, token in enumerate(reply.tokens[:-1])
            ]
            found += [context.feed(rows[first : first + MAX_ROWS]).copy() for first in range(0, len(rows), MAX_ROWS)]
    return np.concatenate(found)


def _widen(path: Path, folder: Path) -> Path:
    """Writes the same weights as float32."""
    target = folder / "float32.gguf"
    options = llama_cpp.llama_model_quantize_default_params()
    options.ftype = llama_cpp.LLAMA_FTYPE_ALL_F32
    options.allow_requantize = options.pure = True
    if llama_cpp.llama_model_quantize(bytes(path), bytes(target), ctypes.byref(options)):
        raise InputError(f"llama.cpp could not write {path.name} as float32; is the disk full?")
    return target
