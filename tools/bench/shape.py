"""Writes a Q4_K_M GGUF with Qwen2.5-1.5B's dimensions and vocabulary, and noise for weights.

A token costs the same arithmetic as in the real model, and the replies mean nothing. Run by `weights.generate`.
"""

import sys
from pathlib import Path

import gguf
import numpy as np

from jostle.engine.local.convert import write_quantised
from jostle.tools.bench import source

_LAYERS = 28
_WIDTH = 1536
_INNER = 8960
_HEADS = 12
_KV_HEADS = 2
_KV_WIDTH = _WIDTH // _HEADS * _KV_HEADS
# Like the real template, it adds Qwen's system message, so that prompts have their real length.
_TEMPLATE = (
    "<|im_start|>system\nYou are Qwen, created by Alibaba Cloud. You are a helpful assistant.<|im_end|>\n"
    "{% for turn in messages %}{{ '<|im_start|>' ~ turn.role ~ '\n' ~ turn.content ~ '<|im_end|>\n' }}{% endfor %}"
    "{{ '<|im_start|>assistant\n' }}"
)


def write(target: Path) -> None:
    vocabulary = gguf.GGUFReader(source.tree() / "models/ggml-vocab-qwen2.gguf").fields
    tokens, kinds, merges = (
        vocabulary[f"tokenizer.ggml.{key}"].contents() for key in ("tokens", "token_type", "merges")
    )
    writer = gguf.GGUFWriter(None, "qwen2")
    for key, value in {
        "block_count": _LAYERS,
        "context_length": 32768,
        "embedding_length": _WIDTH,
        "feed_forward_length": _INNER,
        "attention.head_count": _HEADS,
        "attention.head_count_kv": _KV_HEADS,
    }.items():
        writer.add_uint32(f"qwen2.{key}", value)
    writer.add_float32("qwen2.rope.freq_base", 1e6)
    writer.add_float32("qwen2.attention.layer_norm_rms_epsilon", 1e-6)
    for key, text in {"ggml.model": "gpt2", "ggml.pre": "qwen2", "chat_template": _TEMPLATE}.items():
        writer.add_string(f"tokenizer.{key}", text)
    for key, array in {"tokens": tokens, "token_type": kinds, "merges": merges}.items():
        writer.add_array(f"tokenizer.ggml.{key}", array)
    writer.add_eos_token_id(tokens.index("<|im_end|>"))

    shapes: dict[str, tuple[int, ...]] = {"token_embd.weight": (len(tokens), _WIDTH), "output_norm.weight": (_WIDTH,)}
    block = {
        "attn_norm.weight": (_WIDTH,),
        "attn_q.weight": (_WIDTH, _WIDTH),
        "attn_q.bias": (_WIDTH,),
        "attn_k.weight": (_KV_WIDTH, _WIDTH),
        "attn_k.bias": (_KV_WIDTH,),
        "attn_v.weight": (_KV_WIDTH, _WIDTH),
        "attn_v.bias": (_KV_WIDTH,),
        "attn_output.weight": (_WIDTH, _WIDTH),
        "ffn_norm.weight": (_WIDTH,),
        "ffn_gate.weight": (_INNER, _WIDTH),
        "ffn_up.weight": (_INNER, _WIDTH),
        "ffn_down.weight": (_WIDTH, _INNER),
    }
    shapes |= {f"blk.{layer}.{name}": shape for layer in range(_LAYERS) for name, shape in block.items()}
    # Each matrix is a window on one pool of noise, which keeps this to the memory of the largest.
    pool = ((np.random.default_rng(0).random(len(tokens) * _WIDTH, np.float32) - 0.5) / 14).astype(np.float16)
    for offset, (name, shape) in enumerate(shapes.items()):
        if len(shape) == 1:
            fill = 1.0 if name.endswith("weight") else 0.0  # a norm's weights, or a bias
            writer.add_tensor(name, np.full(shape, fill, np.float32))
        else:
            writer.add_tensor(name, pool[offset * 1009 :][: shape[0] * shape[1]].reshape(shape))
    write_quantised(writer, target)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
