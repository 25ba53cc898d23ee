"""Small GGUF files with seeded random weights, in the architectures whose graphs differ. No size is a round one."""

import hashlib

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type

VOCABULARY, WIDTH, INNER, LAYERS, HEADS, EXPERTS = 259, 96, 416, 2, 6, 5


def attention(head, kv_heads):
    shapes = {"attn_q": (HEADS * head, WIDTH), "attn_output": (WIDTH, HEADS * head), "attn_norm": (WIDTH,)}
    shapes |= {"attn_k": (kv_heads * head, WIDTH), "attn_v": (kv_heads * head, WIDTH)}
    keys = {"head_count_kv": kv_heads, "key_length": head, "value_length": head}
    return {f"attention.{key}": value for key, value in keys.items()} | {"rope.dimension_count": head}, shapes


DENSE = {"ffn_norm": (WIDTH,), "ffn_gate": (INNER, WIDTH), "ffn_up": (INNER, WIDTH), "ffn_down": (WIDTH, INNER)}
MIXTURE = {
    "ffn_gate_inp": (EXPERTS, WIDTH),
    "ffn_gate_exps": (EXPERTS, 160, WIDTH),
    "ffn_up_exps": (EXPERTS, 160, WIDTH),
    "ffn_down_exps": (EXPERTS, WIDTH, 160),
}
MIXTURE_KEYS = {"expert_count": EXPERTS, "expert_used_count": 2, "expert_feed_forward_length": 160}
WINDOW = {"attention.sliding_window": 8}
YARN = {"rope.scaling.type": "yarn", "rope.scaling.factor": 4.0, "rope.scaling.original_context_length": 256}
FUSED = {"attn_norm": (WIDTH,), "attn_qkv": (3 * WIDTH, WIDTH), "attn_output": (WIDTH, WIDTH)}
FUSED |= {name: shape for name, shape in DENSE.items() if name != "ffn_gate"}
MAMBA = {
    "attn_norm": (WIDTH,),
    "ssm_in": (4 * WIDTH, WIDTH),
    "ssm_conv1d": (2 * WIDTH, 4),
    "ssm_x": (64, 2 * WIDTH),
    "ssm_dt": (2 * WIDTH, 32),
    "ssm_out": (WIDTH, 2 * WIDTH),
}


def describe(architecture):
    """Its metadata, each layer's weights, the weights outside the layers, and those of either that have a bias."""
    match architecture:
        case "llama":
            keys, layer = attention(16, 6)
            return keys, layer | DENSE, {"rope_freqs": (8,)}, ()
        case "qwen2":
            keys, layer = attention(16, 1)
            return keys, layer | DENSE, {}, ("attn_q", "attn_k", "attn_v")
        case "gemma2":
            keys, layer = attention(80, 3)
            caps = {"attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0}
            norms = {"post_attention_norm": (WIDTH,), "post_ffw_norm": (WIDTH,)}
            return keys | WINDOW | caps, layer | DENSE | norms, {}, ()
        case "gpt-oss":
            keys, layer = attention(64, 2)
            layer |= MIXTURE | {"post_attention_norm": (WIDTH,), "attn_sinks": (HEADS,)}
            return keys | MIXTURE_KEYS | WINDOW | YARN, layer, {}, ("attn_output", *MIXTURE)
        case "qwen3moe":
            keys, layer = attention(48, 3)
            norms = {"ffn_norm": (WIDTH,), "attn_q_norm": (48,), "attn_k_norm": (48,)}
            return keys | MIXTURE_KEYS, layer | MIXTURE | norms, {}, ()
        case "gpt2":
            return {}, FUSED, {"position_embd": (2048, WIDTH)}, (*FUSED, "output_norm")
        case "bloom":
            return {}, FUSED, {"token_embd_norm": (WIDTH,)}, (*FUSED, "output_norm", "token_embd_norm")
        case "mamba":
            keys = {"conv_kernel": 4, "inner_size": 2 * WIDTH, "state_size": 16, "time_step_rank": 32}
            return {f"ssm.{key}": value for key, value in keys.items()}, MAMBA, {}, ("ssm_conv1d", "ssm_dt")


def noise(name, shape):
    """Between -1 and 1. It is made from a hash, so no release of NumPy can change it."""
    data = hashlib.shake_128(name.encode()).digest(2 * int(np.prod(shape)))
    return (np.frombuffer(data, "<i2") / np.float32(2**15)).reshape(shape)


def tensors(architecture):
    _, layer, outside, biased = describe(architecture)
    shapes = {"token_embd": (VOCABULARY, WIDTH), "output_norm": (WIDTH,)} | outside
    if architecture != "gemma2":
        shapes["output"] = (VOCABULARY, WIDTH)
    shapes |= {f"blk.{n}.{name}": shape for n in range(LAYERS) for name, shape in layer.items()}
    for name, shape in shapes.items():
        values = noise(name, shape)
        yield f"{name}.weight", 1 + values / 2 if len(shape) == 1 else values * np.float32(np.sqrt(3 / shape[-1]))
        if name.rpartition(".")[2] in biased:
            yield f"{name}.bias", noise(f"{name}.bias", shape[:-1] or shape) / 8
    if architecture == "mamba":
        for n in range(LAYERS):
            yield f"blk.{n}.ssm_a", noise("a", (2 * WIDTH, 16)) - 1
            yield f"blk.{n}.ssm_d", noise("d", (2 * WIDTH,))


def write(path, architecture="qwen2", kind=Type.Q8_0, *, widened=False, change=lambda name, values: values, shard=0):
    """`widened` stores the rounded weights as float32. `shard` splits it after that many tensors at a time."""
    writer = gguf.GGUFWriter(path, architecture, split_max_tensors=shard)
    keys = {"context_length": 2048, "embedding_length": WIDTH, "feed_forward_length": INNER, "block_count": LAYERS}
    keys |= {"attention.head_count": HEADS, "attention.layer_norm_rms_epsilon": 1e-5}
    keys |= {"attention.layer_norm_epsilon": 1e-5} | describe(architecture)[0]
    for key, value in keys.items():
        add = {int: writer.add_uint32, float: writer.add_float32, str: writer.add_string}[type(value)]
        add(f"{architecture}.{key}", value)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))])
    writer.add_token_types([gguf.TokenType.UNKNOWN, *[gguf.TokenType.CONTROL] * 2, *[gguf.TokenType.BYTE] * 256])
    writer.add_chat_template("{% for turn in messages %}{{ turn.content }}{% endfor %}")

    for name, values in tensors(architecture):
        values = change(name, values.astype(np.float32))
        is_matrix = name.endswith("weight") and values.ndim > 1 and not any(w in name for w in ("inp", "conv"))
        if not is_matrix:
            writer.add_tensor(name, values)
        elif widened:
            writer.add_tensor(name, gguf.dequantize(gguf.quantize(values, kind), kind).astype(np.float32))
        else:
            writer.add_tensor(name, gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return writer.format_shard_names(path)[0]
