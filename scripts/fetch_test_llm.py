"""Write the tests' chat model to the GGUF file given, for llama.cpp's server to run."""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
Q8_0 = gguf.GGMLQuantizationType.Q8_0


def fetch_json(name: str) -> dict[str, Any]:
    return json.loads(Path(hf_hub_download(MODEL, name)).read_bytes())


def add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter) -> None:
    tokenizer, settings = fetch_json("tokenizer.json"), fetch_json("tokenizer_config.json")
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")  # llama.cpp's name for byte-level BPE
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(ids[settings["bos_token"]])
    writer.add_eos_token_id(ids[settings["eos_token"]])
    writer.add_unk_token_id(ids[settings["unk_token"]])
    writer.add_add_bos_token(False)  # the chat template writes it
    writer.add_chat_template(settings["chat_template"])


def interleave_halves(rows: np.ndarray, head_size: int) -> np.ndarray:
    """In a head, transformers rotates row i with i + head_size / 2; llama.cpp, 2i with 2i + 1."""
    first, second = np.split(np.arange(len(rows)).reshape(-1, head_size), 2, axis=1)
    return rows[np.stack([first, second], axis=-1).ravel()]


def add_weights(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for source, tensor in load_file(hf_hub_download(MODEL, "model.safetensors")).items():
        name = names[source.removesuffix(".weight")] + ".weight"
        weights = tensor.float().numpy()
        if name.endswith(("attn_q.weight", "attn_k.weight")):
            weights = interleave_halves(weights, head_size)
        if weights.ndim == 1:  # the norms, which llama.cpp needs in float32
            writer.add_tensor(name, weights)
        else:
            writer.add_tensor(name, gguf.quantize(weights, Q8_0), raw_dtype=Q8_0)


def main(out: Path) -> None:
    print(f"Fetching {MODEL}", flush=True)
    config = fetch_json("config.json")
    partial = out.with_name(f"{out.name}.partial")
    writer = gguf.GGUFWriter(partial, "llama")
    writer.add_name(MODEL)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    add_shape(writer, config)
    add_tokenizer(writer)
    add_weights(writer, config)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Usage: fetch_test_llm.py OUT.gguf")
    main(Path(sys.argv[1]))
