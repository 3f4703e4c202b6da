"""The fast path for mean-pooled BERT sentence encoders, which both defaults are."""

import json
from collections.abc import Mapping, Sequence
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
from masm_ray.storage.bundle import Bundle

_SHAPE_KEYS = (
    "hidden_size",
    "intermediate_size",
    "layer_norm_eps",
    "num_attention_heads",
    "num_hidden_layers",
)


class BertEncoder(PassageEncoder):
    kind = "bert"

    def __init__(
        self, name: str, config: dict[str, Any], tokenizer: pa.Buffer, weights: Mapping[str, Tensor]
    ) -> None:
        super().__init__()
        self.name = name
        self.dimension = config["hidden_size"]
        self.network = PackedBert(config, weights)
        self._config = config
        self._tokenizer_file = tokenizer
        self._tokenizer = Tokenizer.from_buffer(tokenizer.to_pybytes())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self.reads_only_english = has_english_vocabulary(self._tokenizer)
        self._opening, self._closing = self._tokenizer.encode("").ids

    @staticmethod
    def can_read(folder: Path) -> bool:
        """Whether the folder is plain BERT with mean pooling, and nothing else."""
        try:
            config = _read_json(folder / "config.json")
            pooling = _read_json(folder / "1_Pooling/config.json")
            settings = _read_json(folder / "sentence_bert_config.json")
            modules = [part["type"].split(".")[-1] for part in _read_json(folder / "modules.json")]
            with safe_open(folder / "model.safetensors", "pt") as checkpoint:
                tensors = checkpoint.keys()
        except FileNotFoundError:
            return False
        modes = [key for key, on in pooling.items() if key.startswith("pooling_mode_") and on]
        return (
            modules in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
            and modes == ["pooling_mode_mean_tokens"]
            and (config.get("model_type"), config.get("hidden_act")) == ("bert", "gelu")
            and config.get("position_embedding_type", "absolute") == "absolute"
            and bool(settings.get("max_seq_length"))
            and not settings.get("do_lower_case")
            and "embeddings.LayerNorm.weight" in tensors
            and (folder / "tokenizer.json").exists()
        )

    @classmethod
    def from_folder(cls, name: str, folder: Path) -> Self:
        config = {key: _read_json(folder / "config.json")[key] for key in _SHAPE_KEYS}
        config["window"] = _read_json(folder / "sentence_bert_config.json")["max_seq_length"]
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
        precision = fast_precision(self.device)
        if precision == torch.float32 and int8_is_fast():
            self.network.multiply_in_int8()
        else:
            self.network.compute_in(precision)
        self._note_precision(precision)
        return self

    def tokenize(self, texts: Sequence[str]) -> list[list[Passage]]:
        encodings = self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
        return [self._passages(encoding.ids) for encoding in encodings]

    def _passages(self, ids: list[int]) -> list[Passage]:
        return [
            Passage(
                np.array([self._opening, *ids[start:end], self._closing], np.int32), end - start + 2
            )
            for start, end in even_spans(len(ids), self._config["window"] - 2)
        ]

    def encode_passages(self, passages: Sequence[Passage]) -> Tensor:
        vectors: Tensor = self.network([passage.content for passage in passages])
        return vectors


def _halved(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """float16 halves a saved classifier, and is finer than the bfloat16 that computes."""
    return {name: tensor.cpu().half().contiguous() for name, tensor in weights.items()}


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
