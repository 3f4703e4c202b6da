"""TF-IDF over Arrow arrays, with no Python loop over records."""

from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa
from numpy import float32, uint64

from masm_ray.text.characters import folding_table
from masm_ray.text.terms import (
    Array,
    document_frequencies,
    hash_table,
    project_rows,
    raw_bytes,
    sparse_rows,
)

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Lexicon:
    """The terms of a corpus, as hashes, each with its inverse document frequency.

    A text's vector has `(1 + log count) * rarity` for each known term, scaled to length 1.
    """

    ARRAYS = ("term_slots", "term_rarity")

    def __init__(self, slots: Array, rarity: Array) -> None:
        self._slots = slots.view(uint64)
        self.rarity = rarity

    @classmethod
    def fit(cls, texts: pa.LargeStringArray, size: int, min_texts: int = 2) -> Self:
        """Keep the `size` commonest terms among those that `min_texts` texts hold."""
        terms, frequencies = document_frequencies(texts)
        # Common terms come first, so that their weights share cache lines.
        kept = np.argsort(-frequencies, kind="stable")[:size]
        kept = kept[frequencies[kept] >= min_texts]
        rarity = 1 + np.log((1 + len(texts)) / (1 + frequencies[kept]))
        slots = hash_table(terms[kept], 1 << (4 * len(kept) + 1).bit_length())
        return cls(slots, rarity.astype(float32))

    def arrays(self) -> dict[str, Array]:
        """The constructor's arguments, by the names in `ARRAYS`."""
        return dict(zip(self.ARRAYS, (self._slots.view(np.int64), self.rarity), strict=True))

    def __len__(self) -> int:
        return len(self.rarity)

    def vectors(self, texts: pa.LargeStringArray) -> "csr_array":
        """One sparse row a text."""
        from scipy.sparse import csr_array

        rows = sparse_rows(*raw_bytes(texts), folding_table(), self._slots, self.rarity)
        return csr_array(rows, shape=(len(texts), len(self)))

    def project(self, texts: pa.LargeStringArray, weights: Array) -> tuple[Array, Array]:
        """`vectors(texts) @ weights` in one pass, and each text's share of known terms.

        The share is NaN for a text with no letter or digit.
        """
        return project_rows(*raw_bytes(texts), folding_table(), self._slots, self.rarity, weights)
