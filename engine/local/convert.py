"""Converts SmolLM2's safetensors to a Q4_K_M GGUF, with no PyTorch. Run by `weights.generate`."""

import ctypes
import json
import math
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray


def write_quantised(writer: gguf.GGUFWriter, target: Path, tensors: Iterable[NDArray[Any]] | None = None) -> None:
    """If the writer has only descriptions of its tensors, `tensors` gives them one at a time, which saves memory."""
    unquantised = target.with_suffix(".f16")
    writer.write_header_to_file(unquantised)
    writer.write_kv_data_to_file()
    if tensors is None:
        writer.write_tensors_to_file()
    else:
        writer.write_ti_data_to_file()
        for tensor in tensors:
            writer.write_tensor_data(tensor)
    writer.close()
    options = llama_cpp.llama_model_quantize_default_params()
    options.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_K_M
    failed = llama_cpp.llama_model_quantize(bytes(unquantised), bytes(target), ctypes.byref(options))
    unquantised.unlink()
    if failed:
        sys.exit("llama.cpp could not quantise it; is the disk full?")


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    control = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(ids, key=ids.get))
    writer.add_token_types([gguf.TokenType.CONTROL if i in control else gguf.TokenType.NORMAL for i in range(len(ids))])
    special = gguf.SpecialVocab(folder, load_merges=True)
    special.add_special_token["bos"] = False
    special.add_to_gguf(writer, quiet=True)


def _interleave(weights: NDArray[Any], heads: int) -> NDArray[Any]:
    """Hugging Face keeps the two halves of each rotary head apart, and llama.cpp wants them in pairs."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def convert(source: Path, target: Path) -> None:
    config = json.loads(source.with_name("config.json").read_bytes())
    if (config["model_type"], config["vocab_size"], config["torch_dtype"]) != ("llama", 49152, "bfloat16"):
        sys.exit("only SmolLM2 is converted here; give other models as GGUF files")
    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
    writer = gguf.GGUFWriter(None, "llama")
    writer.add_name("SmolLM2")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    _add_tokenizer(writer, source.parent)

    def stored_type(tensor: LocalTensor) -> np.dtype[Any]:
        return np.dtype(np.float32 if len(tensor.shape) == 1 else np.float16)

    def read(name: str, tensor: LocalTensor) -> NDArray[Any]:
        # A bfloat16 is the upper half of a float32.
        halves = tensor.mmap_bytes().view(np.uint16).astype(np.uint32)
        weights = (halves << 16).view(np.float32).reshape(tensor.shape)
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = _interleave(weights, heads if "q_proj" in name else kv_heads)
        return np.asarray(weights, stored_type(tensor))

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with SafetensorsLocal(source) as tensors:
        for name, tensor in tensors.items():
            gguf_name = names.get_name(name, try_suffixes=(".weight",)) or name
            dtype = stored_type(tensor)
            writer.add_tensor_info(gguf_name, tensor.shape, dtype, math.prod(tensor.shape) * dtype.itemsize)
        write_quantised(writer, target, (read(name, tensor) for name, tensor in tensors.items()))


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
