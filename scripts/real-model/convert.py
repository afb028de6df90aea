"""Downloads SmolLM2-135M-Instruct and writes it as the GGUF file that llama.cpp loads.

Usage: convert.py OUTPUT

llama.cpp's own converter is not packaged with it, and needs PyTorch.
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import deserialize

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def fetch(name: str) -> bytes:
    return Path(hf_hub_download(MODEL, name)).read_bytes()


def widen(tensor: dict[str, Any]) -> NDArray[np.float32]:
    """A bfloat16 is the upper half of a float32."""
    assert tensor["dtype"] == "BF16"
    halves = np.frombuffer(tensor["data"], dtype=np.uint16).astype(np.uint32)
    return (halves << 16).view(np.float32).reshape(tensor["shape"])


def interleave(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """llama.cpp rotates neighbouring rows of a head together, and the checkpoint its two halves."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


config: dict[str, Any] = json.loads(fetch("config.json"))
writer = gguf.GGUFWriter(sys.argv[1], "llama")
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(config["num_attention_heads"])
writer.add_head_count_kv(config["num_key_value_heads"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])

tokenizer: dict[str, Any] = json.loads(fetch("tokenizer.json"))
vocabulary: dict[str, int] = tokenizer["model"]["vocab"]
tokens = sorted(vocabulary, key=vocabulary.__getitem__)
special = {token["content"] for token in tokenizer["added_tokens"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
writer.add_token_merges(tokenizer["model"]["merges"])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_add_bos_token(False)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, tensor in deserialize(fetch("model.safetensors")):
    weights = widen(tensor)
    if "q_proj" in name:
        weights = interleave(weights, config["num_attention_heads"])
    if "k_proj" in name:
        weights = interleave(weights, config["num_key_value_heads"])
    stored = weights.astype(np.float16) if weights.ndim == 2 else weights
    writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), stored)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
