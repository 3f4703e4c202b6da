"""Compiled loops that turn the bytes of an Arrow string array into terms.

A token is a run of letters and digits, or one Chinese character, and its stem is its first five
characters. A term is a stem, two neighbouring stems or a whole token, and is known only by its
hash. Saved classifiers hold these hashes, so a change to them needs a new classifier format.

The loops share one file because Numba's cache does not notice a change to a callee in another.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numba import njit
from numpy import float32, uint32, uint64
from numpy.typing import NDArray

from masm_ray.text.characters import SEPARATOR, STANDS_ALONE, folding_table

type Texts = Iterable[str | None] | pa.Array | pa.ChunkedArray
Array = NDArray[Any]

_MIX = uint64(0x9E3779B97F4A7C15)
_PAIR_MIX = uint64(0xC2B2AE3D27D4EB4F)
_ONE, _HALF, _STEM, _LOW = uint64(1), uint64(32), uint64(5), uint64(0xFFFFFFFF)
_DAMPED = np.concatenate([[0], 1 + np.log(np.arange(1, 4096))]).astype(float32)


def as_arrow(texts: Texts) -> pa.LargeStringArray:
    """One Arrow array of the texts, with an empty string for each missing one."""
    array: Any = texts
    if not isinstance(array, pa.Array | pa.ChunkedArray):
        array = pa.array(array, pa.large_string(), from_pandas=True)
    array = array.cast(pa.large_string())
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    return array.fill_null("") if array.null_count else array


def raw_bytes(texts: pa.LargeStringArray) -> tuple[Array, Array]:
    """The array's UTF-8 bytes and the offset of each text in them, without a copy."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.uint64, len(texts) + 1, 8 * texts.offset)
    content = np.frombuffer(data or b"", np.uint8)
    # Read-only and writable arrays would each be compiled for.
    bounds.flags.writeable = content.flags.writeable = False
    return content, bounds


@njit(cache=True, nogil=True)
def _scan_tokens(
    data: Array, start: Any, end: Any, folding: Array, terms: Array, offsets: Array | None
) -> Any:
    """Write one text's stems at the start of `terms`, and its long tokens backwards from the end.

    Return the number of stems, and the last free place. `offsets` gets where each token starts.
    """
    count, last = uint64(0), uint64(len(terms) - 1)
    word, stem, length, at = uint64(0), uint64(0), uint64(0), start
    while at < end:
        code, here = uint64(data[at]), at
        if offsets is not None and length == 0:
            offsets[count] = here
        at += _ONE
        if code >= 0x80:
            following = uint64(1 + (code >= 0xE0) + (code >= 0xF0))
            code &= uint64(0x3F) >> following
            for _ in range(min(following, end - at)):
                code = (code << uint64(6)) | (uint64(data[at]) & uint64(0x3F))
                at += _ONE
            if code > 0xFFFF:  # rare Chinese characters count, emoji do not
                letter = code | uint64(STANDS_ALONE) if code >= 0x20000 else uint64(SEPARATOR)
            else:
                letter = uint64(folding[code])
            if letter >= STANDS_ALONE:
                terms[count], terms[last] = stem, word
                count += uint64(length != 0)
                last -= uint64(length > _STEM)
                terms[count] = letter * _MIX
                if offsets is not None:
                    offsets[count] = here
                count += _ONE
                word, length = uint64(0), uint64(0)
                continue
        else:
            letter = uint64(folding[code])
        # No branch at a word's end: the processor could not predict it.
        terms[count], terms[last] = stem, word
        inside = uint64(0) - uint64(letter != SEPARATOR)
        count += uint64(length != 0) & ~inside
        last -= uint64(length > _STEM) & ~inside
        word = ((word ^ letter) * _MIX) & inside
        stem ^= (stem ^ word) & (uint64(0) - uint64(length < _STEM))
        length = (length + _ONE) & inside
    terms[count], terms[last] = stem, word
    count += uint64(length != 0)
    last -= uint64(length > _STEM)
    return count, last


@njit(cache=True, nogil=True)
def pair_of(left: Any, right: Any) -> Any:
    """The hash of two neighbouring stems, or of each two in a pair of arrays."""
    return (((left ^ (left >> _HALF)) * _PAIR_MIX) ^ right) * _MIX


@njit(cache=True, nogil=True)
def scan_terms(data: Array, start: Any, end: Any, folding: Array, terms: Array) -> Any:
    """Write the hashes of one text's terms at the start of `terms`; return how many there are."""
    count, last = _scan_tokens(data, start, end, folding, terms, None)
    if count == 0:
        return count
    for first in range(count - _ONE):
        terms[count + first] = pair_of(terms[first], terms[first + _ONE])
    count += count - _ONE
    for waiting in range(last + _ONE, uint64(len(terms))):
        terms[count] = terms[waiting]
        count += _ONE
    return count


@njit(cache=True, nogil=True)
def scratch_for(bounds: Array) -> Array:
    """Room for the terms of the longest text: no byte adds more than two."""
    longest: Any = 0
    for row in range(len(bounds) - 1):
        longest = max(longest, np.int64(bounds[row + 1] - bounds[row]))
    return np.empty(2 * longest + 4, uint64)


@njit(cache=True, nogil=True)
def token_rows(data: Array, bounds: Array, folding: Array) -> Any:
    """The stems of all the texts, the offset of each in `data`, and where each text's begin."""
    terms, room = scratch_for(bounds), np.int64(bounds[-1] - bounds[0]) + 1
    stems, offsets = np.empty(room, uint64), np.empty(room, np.int64)
    starts = np.zeros(len(bounds), np.int64)
    for row in range(len(bounds) - 1):
        first = starts[row]
        count, _ = _scan_tokens(data, bounds[row], bounds[row + 1], folding, terms, offsets[first:])
        starts[row + 1] = first + np.int64(count)
        stems[first : starts[row + 1]] = terms[:count]
    return stems[: starts[-1]], offsets[: starts[-1]], starts


@njit(cache=True, nogil=True)
def _distinct_terms(data: Array, bounds: Array, folding: Array) -> Array:
    terms = scratch_for(bounds)
    found = np.empty(2 * np.int64(bounds[-1] - bounds[0]) + 1, uint64)
    total = 0
    for row in range(len(bounds) - 1):
        count = scan_terms(data, bounds[row], bounds[row + 1], folding, terms)
        previous = uint64(0)
        for term in np.sort(terms[:count]):
            found[total] = term
            total += term != previous
            previous = term
    return found[:total]


def document_frequencies(texts: pa.LargeStringArray) -> tuple[Array, Array]:
    """Each term of the texts, and the number of texts that hold it."""
    return np.unique(_distinct_terms(*raw_bytes(texts), folding_table()), return_counts=True)


@njit(cache=True, nogil=True)
def _check_of(term: Any) -> Any:
    return (term ^ (term >> uint64(29))) & _LOW


@njit(cache=True, nogil=True)
def hash_table(terms: Array) -> Array:
    """Open addressing: a slot has 32 bits that check the term, then its column plus one."""
    size = 2
    while size <= 4 * len(terms) + 1:
        size *= 2
    slots, mask = np.zeros(size, uint64), uint64(size - 1)
    for column, term in enumerate(terms):
        at = (term >> uint64(40)) & mask
        while slots[at]:
            at = (at + _ONE) & mask
        slots[at] = (_check_of(term) << _HALF) | uint64(column + 1)
    return slots


@njit(cache=True, nogil=True, inline="always")
def _slot_of(term: Any, slots: Array) -> Any:
    """The term's slot, which is 0 if the table does not hold it."""
    mask = uint64(len(slots) - 1)
    at, check = (term >> uint64(40)) & mask, _check_of(term)
    slot = slots[at]
    while (slot != 0) & (slot >> _HALF != check):
        at = (at + _ONE) & mask
        slot = slots[at]
    return slot


@njit(cache=True, nogil=True)
def are_held(terms: Array, slots: Array) -> Array:
    held = np.empty(len(terms), np.bool_)
    for at, term in enumerate(terms):
        held[at] = _slot_of(term, slots) != 0
    return held


@njit(cache=True, nogil=True, fastmath=True)
def _weigh(terms: Array, slots: Array, idf: Array, counts: Array, values: Array) -> Any:
    """Replace `terms` by their distinct columns and fill `values`; return (distinct, known)."""
    known = uint64(0)
    for term in terms:
        slot = _slot_of(term, slots)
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
        value = _DAMPED[min(counts[column], uint32(len(_DAMPED) - 1))] * idf[column]
        counts[column] = 0
        values[at] = value
        squares += value * value
    if distinct:
        values[:distinct] *= float32(1) / np.sqrt(squares)
    return distinct, known


@njit(cache=True, nogil=True)
def sparse_rows(data: Array, bounds: Array, folding: Array, slots: Array, idf: Array) -> Any:
    terms, counts = scratch_for(bounds), np.zeros(len(idf), uint32)
    room = 2 * np.int64(bounds[-1] - bounds[0])
    values, columns = np.empty(room, float32), np.empty(room, np.int32)
    starts = np.zeros(len(bounds), np.int32)
    for row in range(len(bounds) - 1):
        count = scan_terms(data, bounds[row], bounds[row + 1], folding, terms)
        distinct, _ = _weigh(terms[:count], slots, idf, counts, values[starts[row] :])
        starts[row + 1] = starts[row] + np.int32(distinct)
        for at in range(np.int64(distinct)):
            columns[starts[row] + at] = terms[at]
    return values[: starts[-1]].copy(), columns[: starts[-1]].copy(), starts


@njit(cache=True, nogil=True, fastmath={"contract"})
def project_rows(
    data: Array, bounds: Array, folding: Array, slots: Array, idf: Array, weights: Array
) -> Any:
    terms, counts = scratch_for(bounds), np.zeros(len(idf), uint32)
    values = np.empty(len(terms), float32)
    width = uint64(weights.shape[1])
    projected = np.zeros((len(bounds) - 1, weights.shape[1]), float32)
    coverage = np.empty(len(bounds) - 1, float32)
    for row in range(len(bounds) - 1):
        count = scan_terms(data, bounds[row], bounds[row + 1], folding, terms)
        distinct, known = _weigh(terms[:count], slots, idf, counts, values)
        coverage[row] = known / count if count else np.nan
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
    return projected, coverage
