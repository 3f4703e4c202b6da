"""TF-IDF over Arrow arrays, with no Python loop over records."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
from numba import njit
from numpy import float32, uint32, uint64

from masm_ray.text.characters import folding_table
from masm_ray.text.terms import Array, document_frequencies, raw_bytes, scan_terms, scratch_for

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ONE, _HALF, _LOW = uint64(1), uint64(32), uint64(0xFFFFFFFF)
_DAMPED = np.concatenate([[0], 1 + np.log(np.arange(1, 4096))]).astype(float32)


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
        slots = _hash_table(terms[kept], 1 << (4 * len(kept) + 1).bit_length())
        return cls(slots, rarity.astype(float32))

    def arrays(self) -> dict[str, Array]:
        """The constructor's arguments, by the names in `ARRAYS`."""
        return dict(zip(self.ARRAYS, (self._slots.view(np.int64), self.rarity), strict=True))

    def __len__(self) -> int:
        return len(self.rarity)

    def vectors(self, texts: pa.LargeStringArray) -> "csr_array":
        """One sparse row a text."""
        from scipy.sparse import csr_array

        rows = _sparse_rows(*raw_bytes(texts), folding_table(), self._slots, self.rarity)
        return csr_array(rows, shape=(len(texts), len(self)))

    def project(self, texts: pa.LargeStringArray, weights: Array) -> tuple[Array, Array]:
        """`vectors(texts) @ weights` in one pass, and each text's share of known terms.

        The share is NaN for a text with no letter or digit.
        """
        return _project(*raw_bytes(texts), folding_table(), self._slots, self.rarity, weights)


@njit(cache=True, nogil=True)
def _check_of(term: Any) -> Any:
    return (term ^ (term >> uint64(29))) & _LOW


@njit(cache=True, nogil=True)
def _hash_table(terms: Array, size: int) -> Array:
    """Open addressing: a slot has 32 bits that check the term, then its column plus one."""
    slots, mask = np.zeros(size, uint64), uint64(size - 1)
    for column, term in enumerate(terms):
        at = (term >> uint64(40)) & mask
        while slots[at]:
            at = (at + _ONE) & mask
        slots[at] = (_check_of(term) << _HALF) | uint64(column + 1)
    return slots


@njit(cache=True, nogil=True, fastmath=True)
def _weigh(terms: Array, slots: Array, rarity: Array, counts: Array, values: Array) -> Any:
    """Replace `terms` by their distinct columns and fill `values`; return (distinct, known)."""
    mask, known = uint64(len(slots) - 1), uint64(0)
    for term in terms:
        at, check = (term >> uint64(40)) & mask, _check_of(term)
        slot = slots[at]
        while (slot != 0) & (slot >> _HALF != check):
            at = (at + _ONE) & mask
            slot = slots[at]
        terms[known] = (slot & _LOW) - _ONE
        known += uint64(slot != 0)
    distinct = uint64(0)
    for column in terms[:known]:
        terms[distinct] = column
        distinct += uint64(counts[column] == 0)
        counts[column] += uint32(1)
    squares = float32(0)
    for at in range(distinct):
        column = terms[at]
        value = _DAMPED[min(counts[column], uint32(len(_DAMPED) - 1))] * rarity[column]
        counts[column] = 0
        values[at] = value
        squares += value * value
    if distinct:
        values[:distinct] *= float32(1) / np.sqrt(squares)
    return distinct, known


@njit(cache=True, nogil=True)
def _sparse_rows(data: Array, bounds: Array, folding: Array, slots: Array, rarity: Array) -> Any:
    terms, counts = scratch_for(bounds), np.zeros(len(rarity), uint32)
    room = 2 * np.int64(bounds[-1] - bounds[0])
    values, columns = np.empty(room, float32), np.empty(room, np.int32)
    starts = np.zeros(len(bounds), np.int32)
    for row in range(len(bounds) - 1):
        count = scan_terms(data, bounds[row], bounds[row + 1], folding, terms)
        distinct, _ = _weigh(terms[:count], slots, rarity, counts, values[starts[row] :])
        starts[row + 1] = starts[row] + np.int32(distinct)
        for at in range(np.int64(distinct)):
            columns[starts[row] + at] = terms[at]
    return values[: starts[-1]].copy(), columns[: starts[-1]].copy(), starts


@njit(cache=True, nogil=True, fastmath={"contract"})
def _project(
    data: Array, bounds: Array, folding: Array, slots: Array, rarity: Array, weights: Array
) -> Any:
    terms, counts = scratch_for(bounds), np.zeros(len(rarity), uint32)
    values = np.empty(len(terms), float32)
    width = uint64(weights.shape[1])
    projected = np.zeros((len(bounds) - 1, weights.shape[1]), float32)
    familiar = np.empty(len(bounds) - 1, float32)
    for row in range(len(bounds) - 1):
        count = scan_terms(data, bounds[row], bounds[row + 1], folding, terms)
        distinct, known = _weigh(terms[:count], slots, rarity, counts, values)
        familiar[row] = known / count if count else np.nan
        at = uint64(0)
        # Four terms at a time, so that the running sums are read and written less often.
        while at + uint64(4) <= distinct:
            a, b, c, d = terms[at], terms[at + _ONE], terms[at + uint64(2)], terms[at + uint64(3)]
            p, q, r, s = (
                values[at],
                values[at + _ONE],
                values[at + uint64(2)],
                values[at + uint64(3)],
            )
            for k in range(width):
                projected[row, k] += (
                    p * weights[a, k] + q * weights[b, k] + r * weights[c, k] + s * weights[d, k]
                )
            at += uint64(4)
        for rest in range(at, distinct):
            a, p = terms[rest], values[rest]
            for k in range(width):
                projected[row, k] += p * weights[a, k]
    return projected, familiar
