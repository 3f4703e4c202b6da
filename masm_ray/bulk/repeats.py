"""Finding repeated ids, with at most 32 bytes of memory for each id, however long it is."""

import numpy as np
import pyarrow as pa
from numba import njit
from numpy import uint64

from masm_ray.results.hashing import name_hashes
from masm_ray.text.terms import Array


class SeenIds:
    """A set of 64-bit hashes. The odds of any collision among 100 million ids are 1 in 3,000."""

    def __init__(self) -> None:
        self._slots, self._count = np.zeros(1024, uint64), 0

    def add(self, ids: pa.ChunkedArray) -> pa.ChunkedArray:
        """Add the ids, and return those that were there already."""
        self._count += len(ids)
        if 2 * self._count > len(self._slots):
            known = self._slots[self._slots != 0]
            self._slots = np.zeros(1 << (2 * self._count).bit_length(), uint64)
            _insert(known, self._slots)
        return ids.filter(_insert(name_hashes(ids), self._slots))


@njit(cache=True, nogil=True)
def _insert(hashes: Array, slots: Array) -> Array:
    mask, repeated = uint64(len(slots) - 1), np.empty(len(hashes), np.bool_)
    for row, value in enumerate(hashes):
        at = value & mask
        while slots[at] != 0 and slots[at] != value:
            at = (at + uint64(1)) & mask
        repeated[row] = slots[at] == value
        slots[at] = value
    return repeated
