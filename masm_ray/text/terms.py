"""Compiled loops that turn the bytes of an Arrow string array into terms.

A token is a run of letters and digits, or one Chinese character, and its stem is its first five
characters. A term is a stem, two neighbouring stems or a whole token, and is known only by its
hash. Saved classifiers hold these hashes, so a change to them needs a new classifier format.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numba import njit
from numpy import uint64
from numpy.typing import NDArray

from masm_ray.text.characters import SEPARATOR, STANDS_ALONE, folding_table

Texts: TypeAlias = Iterable[str | None] | pa.Array | pa.ChunkedArray
Array = NDArray[Any]

_MIX = uint64(0x9E3779B97F4A7C15)
_PAIR_MIX = uint64(0xC2B2AE3D27D4EB4F)
_ONE, _HALF, _STEM = uint64(1), uint64(32), uint64(5)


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
def scan_terms(data: Array, start: Any, end: Any, folding: Array, terms: Array) -> Any:
    """Write the hashes of one text's terms at the start of `terms`; return how many there are."""
    # Long tokens wait at the far end, and are written backwards.
    count, last = uint64(0), uint64(len(terms) - 1)
    word, stem, length, at = uint64(0), uint64(0), uint64(0), start
    while at < end:
        code = uint64(data[at])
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
    if count == 0:
        return count
    for first in range(count - _ONE):
        left = terms[first]
        terms[count + first] = (((left ^ (left >> _HALF)) * _PAIR_MIX) ^ terms[first + _ONE]) * _MIX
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
