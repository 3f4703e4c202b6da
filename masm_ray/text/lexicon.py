"""TF-IDF over Arrow arrays, with no Python loop over records."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa
from numpy import float32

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


@dataclass(frozen=True)
class Lexicon:
    """The terms of a corpus, as hashes, each with its inverse document frequency.

    A text's vector has `(1 + log count) * idf` for each known term, scaled to length 1.
    """

    slots: Array  # a hash table from each term to its column
    idf: Array

    @classmethod
    def fit(cls, texts: pa.LargeStringArray, size: int, min_texts: int = 2) -> Self:
        """Keep the `size` commonest terms among those that `min_texts` texts hold."""
        terms, frequencies = document_frequencies(texts)
        # Common terms come first, so that their weights share cache lines.
        kept = np.argsort(-frequencies, kind="stable")[:size]
        kept = kept[frequencies[kept] >= min_texts]
        idf = 1 + np.log((1 + len(texts)) / (1 + frequencies[kept]))
        return cls(hash_table(terms[kept]), idf.astype(float32))

    def __len__(self) -> int:
        return len(self.idf)

    def vectors(self, texts: pa.LargeStringArray) -> csr_array:
        """One sparse row a text."""
        from scipy.sparse import csr_array

        rows = sparse_rows(*raw_bytes(texts), folding_table(), self.slots, self.idf)
        return csr_array(rows, shape=(len(texts), len(self)))

    def project(self, texts: pa.LargeStringArray, weights: Array) -> tuple[Array, Array]:
        """`vectors(texts) @ weights` in one pass, and each text's vocabulary coverage.

        That is the share of its terms that are known, or NaN if it has no letter or digit.
        """
        return project_rows(*raw_bytes(texts), folding_table(), self.slots, self.idf, weights)
