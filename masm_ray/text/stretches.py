"""Finding what is not a record's own text: footers, letterheads, the fixed wording of a form.

Each function gives stretches as `Tokens.without` takes them, and never all of a text.
"""

from typing import Any

import numpy as np
from numba import njit

from masm_ray.text.lexicon import Lexicon
from masm_ray.text.terms import Array, are_held, raw_bytes
from masm_ray.text.tokens import Tokens

# Saved classifiers hold hashes of this many tokens.
SHINGLE_TOKENS = 5
# About twelve words, or 23 Chinese characters. A shorter stretch is only a common phrase.
MIN_BYTES = 70
_MIN_OWN_TOKENS = 3
# A smaller part of a record does not change its answer, and is more often its own unusual wording.
_MIN_SHARE = 0.25
# In unknown pairs: what a cut must gain, and what it costs to cut inside a sentence.
_MIN_GAIN, _INSIDE_A_SENTENCE = 2.0, 1.5
_SENTENCE_ENDS = tuple(int.from_bytes(end.encode()) for end in ".?!\n|。？！")


def repeated_stretches(tokens: Tokens, shingle_slots: Array) -> Array:
    """The long stretches that consist of the shingles in this hash table."""
    held = are_held(tokens.shingles(SHINGLE_TOKENS), shingle_slots)
    stretches: Array = _long_runs(held, tokens.offsets, tokens.starts)
    return stretches


def unfamiliar_edges(tokens: Tokens, lexicon: Lexicon, min_known: float) -> Array:
    """A long opening or ending in which under `min_known` of the pairs of stems are known.

    The rest of the text must be above that share. The cut is where the two differ most.
    """
    surprise = min_known - are_held(tokens.shingles(2), lexicon.slots)
    stretches: Array = _edges(surprise, raw_bytes(tokens.texts)[0], tokens.offsets, tokens.starts)
    return stretches


def known_pairs(tokens: Tokens, lexicon: Lexicon) -> float:
    """The share of the texts' pairs of neighbouring stems that the lexicon has."""
    pairs = (np.diff(tokens.starts) - 1).clip(min=0).sum()
    return float(are_held(tokens.shingles(2), lexicon.slots).sum() / max(pairs, 1))


@njit(cache=True, nogil=True)
def _long_runs(held: Array, offsets: Array, starts: Array) -> Any:
    stretches, count = np.empty((len(held) // SHINGLE_TOKENS, 3), np.int64), 0
    for row in range(len(starts) - 1):
        at, stop, own, earlier = starts[row], starts[row + 1], starts[row + 1] - starts[row], count
        while at <= stop - SHINGLE_TOKENS:
            first = end = at
            while at <= min(end, stop - SHINGLE_TOKENS):
                end = at + SHINGLE_TOKENS if held[at] else end
                at += 1
            if end > first and offsets[end - 1] - offsets[first] >= MIN_BYTES:
                stretches[count] = row, first, end
                count, own = count + 1, own - (end - first)
        count = count if own else earlier
    return stretches[:count]


@njit(cache=True, nogil=True)
def _edges(surprise: Array, data: Array, offsets: Array, starts: Array) -> Any:
    stretches, count = np.empty((len(starts), 3), np.int64), 0
    for row in range(len(starts) - 1):
        first, end = starts[row], starts[row + 1]
        if end - first < 2 * _MIN_OWN_TOKENS:
            continue
        least = max(MIN_BYTES, _MIN_SHARE * (offsets[end - 1] - offsets[first]))
        best, before, total = _MIN_GAIN, 0.0, surprise[first : end - 1].sum()
        for at in range(first + _MIN_OWN_TOKENS, end - _MIN_OWN_TOKENS + 1):
            before += surprise[at - 2]
            after = total - before - surprise[at - 1]  # the pair across the cut is in neither part
            cost = 0 if _starts_sentence(data, offsets, at) else _INSIDE_A_SENTENCE
            if before < 0 and after - cost > best and offsets[end - 1] - offsets[at] >= least:
                best, stretches[count] = after - cost, (row, at, end)
            if after < 0 and before - cost > best and offsets[at] - offsets[first] >= least:
                best, stretches[count] = before - cost, (row, first, at)
        count += best > _MIN_GAIN
    return stretches[:count]


@njit(cache=True, nogil=True)
def _starts_sentence(data: Array, offsets: Array, token: int) -> bool:
    recent = 0
    for at in range(offsets[token - 1], offsets[token]):
        recent = (recent << 8 | data[at]) & 0xFFFFFF
        if recent in _SENTENCE_ENDS or recent & 0xFF in _SENTENCE_ENDS:
            return True
    return False
