"""Frozen word vectors under a small trained network."""

import json
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from safetensors.torch import load, save
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from masm_ray.encoders.base import Encoder
from masm_ray.encoders.word_batch import UNKNOWN, WordBatch
from masm_ray.encoders.word_networks import NETWORKS
from masm_ray.encoders.word_vectors import WordVectors
from masm_ray.storage.bundle import Bundle
from masm_ray.text.words import split_words

_FIRST_WORD = UNKNOWN + 1


class WordEncoder(Encoder):
    """Reads the whole text, and gives vectors of length 1. Unknown words have a zero vector."""

    kind = "words"

    def __init__(self, name: str, vectors: WordVectors, network: str, **options: Any) -> None:
        super().__init__()
        self.name = name
        table = pad(torch.as_tensor(vectors.table).half(), (0, 0, _FIRST_WORD, 0))
        self.table = nn.Parameter(table, requires_grad=False)
        self.shares = nn.Parameter(torch.zeros(len(table)), requires_grad=False)
        self.network = NETWORKS[network](table.shape[1], **options)
        self.dimension, self.heads = self.network.dimension, self.network.heads
        self.averages_words = self.network.averages
        self._ids = {word: number for number, word in enumerate(vectors.words, _FIRST_WORD)}
        self._config = {"network": network, "options": options, "words": vectors.words}

    def recognises(self, text: str) -> bool:
        return any(word in self._ids for word in split_words(text))

    def tokenize(self, texts: Sequence[str]) -> list[NDArray[np.int32]]:
        ids = ([self._ids.get(word, UNKNOWN) for word in split_words(text)] for text in texts)
        return [np.array(text or [UNKNOWN], np.int32) for text in ids]

    def forward(self, tokens: Sequence[NDArray[np.int32]]) -> Tensor:
        return normalize(self.network(self.batch(tokens, self.device)).float(), eps=1e-6)

    def batch(self, tokens: Sequence[NDArray[np.int32]], device: torch.device) -> WordBatch:
        return WordBatch(tokens, self.table, self.shares, device)

    def averaging(self, name: str) -> WordEncoder:
        """The mean of the same word vectors, which has nothing trained."""
        vectors = WordVectors(list(self._ids), self.table[_FIRST_WORD:].cpu().numpy())
        return WordEncoder(name, vectors, "mean")

    def count_words(self, texts: Sequence[str]) -> None:
        counts = np.bincount(np.concatenate(self.tokenize(texts)), minlength=len(self.table))
        self.shares.copy_(torch.from_numpy(counts / counts.sum()))

    def to_bundle(self) -> Bundle:
        weights = {name: tensor.cpu().contiguous() for name, tensor in self.state_dict().items()}
        return {
            "config.json": pa.py_buffer(json.dumps(self._config, ensure_ascii=False).encode()),
            "weights.safetensors": pa.py_buffer(save(weights)),
        }

    @classmethod
    def from_bundle(cls, name: str, bundle: Bundle) -> Self:
        config = json.loads(bundle["config.json"].to_pybytes())
        weights = load(bundle["weights.safetensors"].to_pybytes())
        vectors = WordVectors(config["words"], weights["table"][_FIRST_WORD:].numpy())
        encoder = cls(name, vectors, config["network"], **config["options"])
        encoder.load_state_dict(weights)
        return encoder
