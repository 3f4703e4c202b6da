"""The encoder's vectors for the texts of a fit, kept so that the next fit need not read them."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
import pyarrow as pa
import torch
from safetensors.numpy import load, save

from masm_ray.encoders.base import Encoder
from masm_ray.episodes.task import Encoded
from masm_ray.text.excerpts import excerpts
from masm_ray.text.terms import Array, as_arrow


class EmbeddingCache:
    """Texts are known by a hash. New vectors are rounded like kept ones, so both give one fit."""

    def __init__(self, encoder: Encoder, earlier: pa.Buffer | None = None) -> None:
        self._encoder = encoder
        self._earlier: dict[int, Array] = {}
        if earlier is not None:
            arrays = load(earlier.to_pybytes())
            self._earlier.update(zip(arrays["hashes"].tolist(), arrays["vectors"], strict=True))
        self._used: dict[int, Array] = {}

    def encode_examples(self, texts: Sequence[str]) -> Encoded:
        return self._encoded(texts, texts)

    def encode_corpus(self, sample: Sequence[str]) -> Encoded:
        """A slow encoder reads excerpts of the longest."""
        return self._encoded(sample, excerpts(sample, self._encoder.bytes_a_minute))

    def vectors_of(self, texts: Sequence[str]) -> Array:
        return self.encode_examples(texts).vectors.numpy()

    def to_buffer(self) -> pa.Buffer:
        hashes = np.array(list(self._used), np.int64)
        return pa.py_buffer(save({"hashes": hashes, "vectors": self._matrix(list(self._used))}))

    def _encoded(self, texts: Sequence[str], read: Sequence[str]) -> Encoded:
        hashes = [_hash(text) for text in read]
        new = {h: text for h, text in zip(hashes, read, strict=True) if h not in self._earlier}
        vectors = self._encoder.embed(list(new.values())).half().numpy()
        self._earlier.update(zip(new, vectors, strict=True))
        self._used.update((each, self._earlier[each]) for each in hashes)
        return Encoded(as_arrow(texts), torch.from_numpy(self._matrix(hashes)).float())

    def _matrix(self, hashes: list[int]) -> Array:
        rows = np.array([self._used[each] for each in hashes], np.float16)
        return rows.reshape(len(hashes), self._encoder.dimension)


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)
