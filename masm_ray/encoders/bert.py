"""The fast path for mean-pooled BERT sentence encoders, which both defaults are."""

import json
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
from safetensors import safe_open
from safetensors.torch import load, load_file, save
from tokenizers import Tokenizer
from torch import Tensor

from masm_ray.encoders.base import fast_precision
from masm_ray.encoders.int8 import int8_is_fast
from masm_ray.encoders.packed_bert import PackedBert, weights_from_checkpoint
from masm_ray.encoders.passages import Passage, PassageEncoder, even_spans, has_english_vocabulary
from masm_ray.encoders.prompts import prompt_for, room_after
from masm_ray.storage.bundle import Bundle

_SHAPE_KEYS = (
    "hidden_size",
    "intermediate_size",
    "layer_norm_eps",
    "num_attention_heads",
    "num_hidden_layers",
)
# What sentence-transformers 6 writes for a model that simply reads text.
_PLAIN_SETTINGS = {
    "transformer_task": "feature-extraction",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
    "module_output_name": "token_embeddings",
}


class BertEncoder(PassageEncoder):
    """`config` has `prompt`, `unpooled_prompt` and `dimension` only if the model needs them.

    So the files of other models are as they were in format 1, and their cached vectors serve.
    """

    kind = "bert"

    def __init__(
        self, name: str, config: dict[str, Any], tokenizer: pa.Buffer, weights: Mapping[str, Tensor]
    ) -> None:
        super().__init__()
        self.name = name
        self.dimension = config.get("dimension", config["hidden_size"])
        self.network = PackedBert(config, weights)
        self._config = config
        self._tokenizer_file = tokenizer
        self._tokenizer = Tokenizer.from_buffer(tokenizer.to_pybytes())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self.reads_only_english = has_english_vocabulary(self._tokenizer)
        self._opening, self._closing = self._tokenizer.encode("").ids
        self._prompt = config.get("prompt", "")
        self._prompt_ids = self._tokenizer.encode(self._prompt, add_special_tokens=False).ids
        self._unpooled = 1 + len(self._prompt_ids) if config.get("unpooled_prompt") else 0
        self._fits_float16 = all(weight.dtype == torch.float16 for weight in weights.values())

    @staticmethod
    def can_read(folder: Path) -> bool:
        """Whether the folder is plain BERT with mean pooling, and nothing else."""
        try:
            config = _read_json(folder / "config.json")
            pooling = _read_json(folder / "1_Pooling/config.json")
            settings = _read_json(folder / "sentence_bert_config.json")
            window = _window(folder)
            modules = [part["type"].split(".")[-1] for part in _read_json(folder / "modules.json")]
            with safe_open(folder / "model.safetensors", "pt") as checkpoint:
                tensors = checkpoint.keys()
        except FileNotFoundError:
            return False
        modes = {key: on for key, on in pooling.items() if key.startswith("pooling_mode") and on}
        return (
            modules in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
            and modes in ({"pooling_mode": "mean"}, {"pooling_mode_mean_tokens": True})
            and (config.get("model_type"), config.get("hidden_act")) == ("bert", "gelu")
            and config.get("position_embedding_type", "absolute") == "absolute"
            and not config.get("is_decoder")
            and bool(window)
            and all(
                not value or key == "max_seq_length" or value == _PLAIN_SETTINGS.get(key)
                for key, value in settings.items()
            )
            and "embeddings.LayerNorm.weight" in tensors
            and (folder / "tokenizer.json").exists()
        )

    @classmethod
    def from_folder(cls, name: str, folder: Path) -> Self:
        config = {key: _read_json(folder / "config.json")[key] for key in _SHAPE_KEYS}
        config["window"] = _window(folder)
        file = folder / "config_sentence_transformers.json"
        declared = _read_json(file) if file.exists() else {}
        prompts, default = declared.get("prompts", {}), declared.get("default_prompt_name")
        if prompt := prompt_for(name, prompts, default):
            pooling = _read_json(folder / "1_Pooling/config.json")
            config |= {"prompt": prompt, "unpooled_prompt": not pooling.get("include_prompt", True)}
        if dimension := declared.get("truncate_dim"):
            config["dimension"] = min(dimension, config["hidden_size"])
        checkpoint = load_file(folder / "model.safetensors")
        weights = weights_from_checkpoint(checkpoint, config["num_hidden_layers"])
        tokenizer = pa.py_buffer((folder / "tokenizer.json").read_bytes())
        return cls(name, config, tokenizer, _halved(weights))

    @classmethod
    def from_bundle(cls, name: str, bundle: Bundle) -> Self:
        config = json.loads(bundle["config.json"].to_pybytes())
        weights = load(bundle["weights.safetensors"].to_pybytes())
        return cls(name, config, bundle["tokenizer.json"], weights)

    def to_bundle(self) -> Bundle:
        return {
            "config.json": pa.py_buffer(json.dumps(self._config).encode()),
            "tokenizer.json": self._tokenizer_file,
            "weights.safetensors": pa.py_buffer(save(_halved(self.network.state_dict()))),
        }

    def for_inference(self) -> Self:
        super().for_inference()
        if not self._fits_float16:  # beside such weights, rounding would lose the ordinary ones
            return self
        precision = fast_precision(self.device)
        if precision == torch.float32 and int8_is_fast():
            self.network.multiply_in_int8()
        else:
            self.network.compute_in(precision)
        self._note_precision(precision)
        return self

    def tokenize(self, texts: Sequence[str]) -> list[list[Passage]]:
        prompted = [self._prompt + text for text in texts]
        encodings = self._tokenizer.encode_batch_fast(prompted, add_special_tokens=False)
        return [self._passages(encoding.ids) for encoding in encodings]

    def _passages(self, ids: list[int]) -> list[Passage]:
        # The end of a prompt, such as its space, may have merged with the text's first word.
        prompt = self._prompt_ids
        while ids[: len(prompt)] != prompt:
            prompt = prompt[:-1]
        head, body = [self._opening, *prompt], ids[len(prompt) :]
        room = room_after(len(prompt), self._config["window"] - 2, self.name)
        rows = (
            np.array([*head, *body[start:end], self._closing], np.int32)
            for start, end in even_spans(len(body), room)
        )
        return [Passage(row, len(row)) for row in rows]

    def encode_passages(self, passages: Sequence[Passage]) -> Tensor:
        sequences = [passage.content for passage in passages]
        vectors: Tensor = self.network(sequences, self._unpooled)
        if self._overflowed(vectors):
            exact = deepcopy(self.network)  # other threads may be using the original
            exact.compute_in(torch.float32)
            vectors = exact(sequences, self._unpooled)
        return vectors[:, : self.dimension]


def _window(folder: Path) -> int | None:
    """sentence-transformers 6 keeps it with the tokenizer, and earlier releases by itself."""
    window: int | None = _read_json(folder / "sentence_bert_config.json").get("max_seq_length")
    if window:
        return window
    window = _read_json(folder / "tokenizer_config.json").get("model_max_length")
    return window and min(window, _read_json(folder / "config.json")["max_position_embeddings"])


def _halved(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """float16 halves a saved classifier, and is finer than the bfloat16 that computes.

    A tensor with a value too large for it is kept in float32.
    """
    return {
        name: tensor.to("cpu", torch.float32 if _too_large(tensor) else torch.float16).contiguous()
        for name, tensor in weights.items()
    }


def _too_large(tensor: Tensor) -> bool:
    if tensor.dtype == torch.float16:
        return False
    least, most = tensor.aminmax()
    return max(-least.item(), most.item()) > torch.finfo(torch.float16).max


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
