"""llama.cpp on its own kernels, which is what jostle's are measured against."""

from pathlib import Path

import llama_cpp

from jostle.engine.local import llama, machine
from jostle.engine.local.llama import Context, Gguf

_K_QUANTS = range(llama_cpp.LLAMA_FTYPE_MOSTLY_Q3_K_S, llama_cpp.LLAMA_FTYPE_MOSTLY_Q6_K + 1)


def cores() -> int:
    return len(machine.inspect().cpus)


def load(path: Path) -> Gguf:
    """Loads the model onto llama.cpp's faster kernel. On a wide batch with VNNI, the tiled one beats the repacked."""
    described = Gguf(path, vocab_only=True)
    file_type = int(described.metadata("general.file_type") or -1)
    described.close()
    is_tiled = "AVX512_VNNI = 1" in llama.features() and file_type in _K_QUANTS
    return Gguf(path, use_extra_bufts=not is_tiled)


def context(model: Gguf, slots: int, length: int, **changes: int) -> Context:
    """Each slot has a cache of its own, of `length` tokens."""
    return Context(
        model, slots, slots * length, kv_unified=False, n_threads=cores(), n_threads_batch=cores(), **changes
    )
