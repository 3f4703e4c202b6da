"""Texts as tokens that know their place, so that stretches of them can be cut out."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

from masm_ray.text.characters import folding_table
from masm_ray.text.terms import Array, pair_of, raw_bytes, token_rows

_SPACE = ord(" ")


@dataclass(frozen=True)
class Tokens:
    """The tokens of all the texts, end to end. Text `n` has those from `starts[n]` to the next.

    A token's bytes run to the next token, so they include the punctuation that follows it.
    """

    texts: pa.LargeStringArray
    stems: Array
    offsets: Array  # in the bytes of `texts`
    starts: Array

    @classmethod
    def of(cls, texts: pa.LargeStringArray) -> Self:
        return cls(texts, *token_rows(*raw_bytes(texts), folding_table()))

    def shingles(self, length: int) -> Array:
        """A hash of the `length` tokens from each one on. Near a text's end, it runs past it."""
        hashes = self.stems
        for step in range(1, length):
            hashes = pair_of(hashes, np.roll(self.stems, -step))
        return hashes

    def text_of(self, stretch: Array) -> str:
        (data, bounds), (row, first, end) = raw_bytes(self.texts), stretch
        stop = self.offsets[end] if end < self.starts[row + 1] else bounds[row + 1]
        return data[self.offsets[first] : stop].tobytes().decode().rstrip()

    def without(self, stretches: Array) -> pa.LargeStringArray:
        """The texts less these stretches, which are in order: rows of (text, first token, end)."""
        data, bounds = _without(*raw_bytes(self.texts), self.offsets, self.starts, stretches)
        buffers = pa.py_buffer(bounds), pa.py_buffer(data)
        return pc.ascii_rtrim_whitespace(
            pa.LargeStringArray.from_buffers(len(self.texts), *buffers)
        )


@njit(cache=True, nogil=True)
def _without(data: Array, bounds: Array, offsets: Array, starts: Array, stretches: Array) -> Any:
    kept, ends = np.empty(np.int64(bounds[-1] - bounds[0]), np.uint8), np.zeros_like(starts)
    size, next_cut = np.int64(0), 0
    for row in range(len(bounds) - 1):
        at, stop = np.int64(bounds[row]), np.int64(bounds[row + 1])
        while at < stop:
            until = resume = stop
            if next_cut < len(stretches) and stretches[next_cut, 0] == row:
                _, first, end = stretches[next_cut]
                until, resume = offsets[first], offsets[end] if end < starts[row + 1] else stop
                next_cut += 1
            kept[size : size + until - at] = data[at:until]
            size, at = size + until - at, resume
            if at < stop and size > ends[row] and kept[size - 1] > _SPACE:
                kept[size] = _SPACE  # or the words on both sides would become one
                size += 1
        ends[row + 1] = size
    return kept[:size], ends
