"""64-bit hashes of ids and texts. Results store some of them, so none of these may change."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit
from numpy import uint64
from xxhash import xxh3_64_intdigest

from masm_ray.text.terms import Array, as_arrow, raw_bytes


def text_hashes(texts: pa.ChunkedArray) -> pa.Array:
    """XXH3 of each text, ignoring carriage returns and outer spaces, which editors change."""
    data, bounds = raw_bytes(as_arrow(texts))
    view, starts, ends = data.data, bounds[:-1].astype(int), bounds[1:].astype(int)
    contents = map(view.__getitem__, map(slice, starts.tolist(), ends.tolist(), strict=True))
    hashes = np.fromiter(map(xxh3_64_intdigest, contents), uint64, len(starts))
    # Copying a text takes longer than hashing it, so only the few that need tidying are copied.
    for row in np.flatnonzero(_may_need_tidying(data, bounds)).tolist():
        content = bytes(view[starts[row] : ends[row]])
        hashes[row] = xxh3_64_intdigest(content.replace(b"\r", b"").strip())
    return pa.array(hashes.view(np.int64))


def name_hashes(names: pa.ChunkedArray) -> Array:
    """A hash of each short string, such as an id. None is 0, so 0 can stand for no string."""
    return _byte_hashes(*raw_bytes(as_arrow(names)))


def parent_hashes(parents: pa.ChunkedArray) -> pa.Array:
    """A hash of each record's given parent, or null. The cell itself may hold anything."""
    hashes = name_hashes(parents).view(np.int64)
    return pa.array(hashes, mask=parents.is_null().to_numpy())


def combined(*columns: Array) -> Array:
    """One hash of each row of these integer columns."""
    hashes = np.zeros(len(columns[0]), uint64)
    for column in columns:
        hashes ^= column.astype(uint64, copy=False)
        hashes *= uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> uint64(32)
    return hashes


def is_among(hashes: Array, others: Array) -> Array:
    """As `np.isin`, without sorting."""
    return pc.is_in(pa.array(hashes), pa.array(others)).to_numpy(zero_copy_only=False)


def is_own_id(ids: pa.ChunkedArray, rows: pa.ChunkedArray) -> Array:
    """Whether each id came from the input, and is not a `<file>:<row>` that stands in for one."""
    if ord(":") not in raw_bytes(as_arrow(ids))[0]:
        return np.ones(len(ids), bool)
    numbers = pc.extract_regex(ids, r"\.[A-Za-z][A-Za-z0-9]+:(?P<row>\d+)$")
    return (
        pc.not_equal(pc.struct_field(numbers, 0), rows.cast(pa.string())).fill_null(True).to_numpy()
    )


@njit(cache=True, nogil=True)
def _byte_hashes(data: Array, bounds: Array) -> Array:
    hashes = np.empty(len(bounds) - 1, uint64)
    for row in range(len(hashes)):
        value = uint64(0xCBF29CE484222325)
        for byte in data[bounds[row] : bounds[row + 1]]:
            value = (value ^ uint64(byte)) * uint64(0x9E3779B97F4A7C15)
            value ^= value >> uint64(32)
        hashes[row] = max(value, uint64(1))
    return hashes


@njit(cache=True, nogil=True)
def _may_need_tidying(data: Array, bounds: Array) -> Array:
    flags = np.zeros(len(bounds) - 1, np.bool_)
    for row in range(len(flags)):
        text = data[bounds[row] : bounds[row + 1]]
        has_return = False
        for at in range(len(text)):
            has_return |= text[at] == 13
        flags[row] = len(text) > 0 and (has_return or text[0] <= 32 or text[-1] <= 32)
    return flags
