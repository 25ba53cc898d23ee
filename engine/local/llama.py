"""The few calls of llama.cpp's C API that batching needs. One thread drives them."""

import ctypes
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import llama_cpp as lib
import numpy as np
from numpy.typing import NDArray

Logits = NDArray[np.float32]
Row = tuple[int, int, int]
"""A token, its position, and its slot."""

MAX_ROWS = 256
_LOG_ERROR = 4
_K_QUANTS = range(lib.LLAMA_FTYPE_MOSTLY_Q3_K_S, lib.LLAMA_FTYPE_MOSTLY_Q6_K + 1)


class LlamaError(Exception):
    pass


def _log(level: int, text: bytes, _: object) -> None:
    if level == _LOG_ERROR:
        print(text.decode(errors="replace"), end="", file=sys.stderr, flush=True)


_LOGGER = lib.llama_log_callback(_log)


class Weights:
    def __init__(self, path: Path, alive: Callable[[], None] = lambda: None) -> None:
        """`alive` is called now and then while the file loads."""
        lib.llama_log_set(_LOGGER, ctypes.c_void_p())
        lib.llama_backend_init()
        self.features = lib.llama_print_system_info().decode().strip(" |")
        self.handle = self._load(path, alive, vocab_only=True)
        # With VNNI, llama.cpp's tiled kernel beats its repacked one on a wide batch, and needs no private copy of
        # the weights. The two round differently, so the choice rests on the build and the file alone.
        file_type = int(self.metadata("general.file_type") or -1)
        self.repacked = not ("AVX512_VNNI = 1" in self.features and file_type in _K_QUANTS)
        self.close()
        # Mapped, a file that is repacked would be resident twice.
        mode = lib.LLAMA_LOAD_MODE_NONE if self.repacked else lib.LLAMA_LOAD_MODE_AUTO
        self.handle = self._load(path, alive, use_extra_bufts=self.repacked, load_mode=mode)
        self.vocab: Any = lib.llama_model_get_vocab(self.handle)
        self.trained_length = lib.llama_model_n_ctx_train(self.handle)

    @staticmethod
    def _load(path: Path, alive: Callable[[], None], **changes: int) -> Any:
        def progress(*_: object) -> bool:
            alive()
            return True

        options = lib.llama_model_default_params()
        options.n_gpu_layers = 0
        options.progress_callback = lib.llama_progress_callback(progress)
        for name, value in changes.items():
            setattr(options, name, value)
        if handle := lib.llama_model_load_from_file(os.fsencode(path), options):
            return handle
        raise LlamaError(f"llama.cpp cannot load {path}")

    def close(self) -> None:
        lib.llama_model_free(self.handle)

    def metadata(self, key: str) -> str | None:
        buffer = ctypes.create_string_buffer(256)
        size = lib.llama_model_meta_val_str(self.handle, key.encode(), buffer, len(buffer))
        return buffer.value.decode() if size >= 0 else None

    @property
    def recurrent(self) -> bool:
        """Such a model's state cannot be wound back to an earlier token."""
        return bool(lib.llama_model_is_recurrent(self.handle) or lib.llama_model_is_hybrid(self.handle))

    @property
    def bytes_per_token(self) -> int:
        """Of the KV cache: a key and a value in 16 bits, for each head and layer."""
        stated = self.metadata(f"{self.metadata('general.architecture')}.attention.key_length")
        head = int(stated or lib.llama_model_n_embd(self.handle) // max(1, lib.llama_model_n_head(self.handle)))
        return max(1, 4 * head * lib.llama_model_n_head_kv(self.handle) * lib.llama_model_n_layer(self.handle))


class Context:
    """`slots` sequences of up to `length` tokens, each with a KV stream of its own.

    A unified cache would be smaller, but there attention adds up a sequence's tokens in whatever order their
    cells happened to be free, and the rounding would depend on the neighbours.
    """

    def __init__(self, weights: Weights, slots: int, length: int, threads: int) -> None:
        options = lib.llama_context_default_params()
        options.n_seq_max = slots
        options.n_ctx = slots * length
        options.n_batch = options.n_ubatch = MAX_ROWS
        options.n_outputs_max = slots
        options.n_threads = options.n_threads_batch = threads
        options.flash_attn_type = lib.LLAMA_FLASH_ATTN_TYPE_ENABLED
        options.kv_unified = False
        options.no_perf = True
        self._handle: Any = lib.llama_init_from_model(weights.handle, options)
        if not self._handle:
            raise LlamaError(f"llama.cpp cannot make a context of {slots} × {length} tokens")
        self.slots = slots
        self.length = length
        self._memory: Any = lib.llama_get_memory(self._handle)
        self._batch = lib.llama_batch_init(MAX_ROWS, 0, 1)
        self._vocabulary = lib.llama_vocab_n_tokens(weights.vocab)

    def close(self) -> None:
        lib.llama_batch_free(self._batch)
        lib.llama_free(self._handle)

    def feed(self, rows: Sequence[Row], *, logits: bool = False) -> None:
        batch = self._batch
        batch.n_tokens = len(rows)
        for i, (token, position, slot) in enumerate(rows):
            batch.token[i] = token
            batch.pos[i] = position
            batch.n_seq_id[i] = 1
            batch.seq_id[i][0] = slot
            batch.logits[i] = logits
        if status := lib.llama_decode(self._handle, batch):
            raise LlamaError(f"llama_decode returned {status}")

    def predict(self, rows: Sequence[Row]) -> Logits:
        """A row of logits for each row fed. They last until the next call."""
        self.feed(rows, logits=True)
        return np.ctypeslib.as_array(lib.llama_get_logits(self._handle), (len(rows), self._vocabulary))

    def keep(self, slot: int, tokens: int) -> None:
        """Forgets all but the slot's first `tokens`."""
        if not lib.llama_memory_seq_rm(self._memory, slot, tokens, -1):
            raise LlamaError("llama.cpp cannot shorten a sequence of this model")

    def copy(self, source: int, target: int) -> None:
        lib.llama_memory_seq_cp(self._memory, source, target, -1, -1)
