"""A segment of the record index: one file of sorted keys, which is read a few blocks at a time.

The file starts with a `_FENCE` for each block. Blocks of `ENTRY` follow, all full but the last.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from xxhash import xxh3_64_intdigest

from masm_ray.errors import MasmError
from masm_ray.storage import Location
from masm_ray.text.terms import Array

ENTRY = np.dtype([("key", "<u8"), ("piece", "<u4")])
_FENCE = np.dtype([("first_key", "<u8"), ("checksum", "<u8")])
_BLOCK_ENTRIES = 512
_BLOCK_BYTES = _BLOCK_ENTRIES * ENTRY.itemsize


@dataclass(frozen=True)
class Segment:
    """`name` is its path in the results folder."""

    name: str
    entries: int
    checksum: int  # of the fences

    @classmethod
    def write(cls, folder: Location, name: str, entries: Array) -> Self:
        entries = in_key_order(entries)
        content = entries.view(np.uint8).data
        fences = np.empty(-(-len(entries) // _BLOCK_ENTRIES), _FENCE)
        fences["first_key"], fences["checksum"] = (
            entries["key"][::_BLOCK_ENTRIES],
            _checksums(content),
        )
        with (folder / name).open_output() as file:
            file.write(fences.tobytes())
            file.write(content)
        return cls(name, len(entries), xxh3_64_intdigest(fences.tobytes()))

    @property
    def size(self) -> int:
        return self._fence_bytes + self.entries * ENTRY.itemsize

    def between(self, folder: Location, low: int, high: int) -> Array:
        """The entries with keys from `low` to `high`, both included."""
        entries = self._blocks_over(folder, np.array([low], "u8"), np.array([high], "u8"))
        return entries[(entries["key"] >= low) & (entries["key"] <= high)]

    def find(self, folder: Location, keys: Array) -> Array:
        """The entries with these keys, which are sorted and distinct."""
        entries = self._blocks_over(folder, keys, keys)
        places = np.searchsorted(keys, entries["key"]).clip(max=len(keys) - 1)
        return entries[keys[places] == entries["key"]]

    @property
    def _fence_bytes(self) -> int:
        return -(-self.entries // _BLOCK_ENTRIES) * _FENCE.itemsize

    def _blocks_over(self, folder: Location, lows: Array, highs: Array) -> Array:
        if not (self.entries and len(lows)):
            return np.zeros(0, ENTRY)
        file = folder / self.name
        (head,) = file.read_ranges([(0, self._fence_bytes)])
        self._check(folder, xxh3_64_intdigest(head) == self.checksum)
        fences = np.frombuffer(head, _FENCE)
        # Entries with one key may run on from the block before.
        firsts = (np.searchsorted(fences["first_key"], lows) - 1).clip(min=0)
        ends = np.searchsorted(fences["first_key"], highs, "right")
        opened, closed = (np.bincount(at, minlength=len(fences) + 1) for at in (firsts, ends))
        wanted = np.cumsum(opened - closed) > 0
        edges = np.flatnonzero(np.diff(wanted, prepend=False)).reshape(-1, 2)
        ranges = (self._fence_bytes + edges * _BLOCK_BYTES).clip(max=self.size)
        content = memoryview(b"".join(file.read_ranges(list(map(tuple, ranges.tolist())))))
        self._check(folder, _checksums(content) == fences["checksum"][wanted[:-1]].tolist())
        return np.frombuffer(content, ENTRY)

    def _check(self, folder: Location, is_whole: bool) -> None:
        if not is_whole:
            raise MasmError(
                f"{folder / self.name} is damaged: delete it, and the next run will rebuild the "
                "index from the results."
            )


def in_key_order(entries: Array) -> Array:
    return entries.take(np.argsort(np.ascontiguousarray(entries["key"])))


def _checksums(content: memoryview) -> list[int]:
    starts = range(0, len(content), _BLOCK_BYTES)
    return [xxh3_64_intdigest(content[start : start + _BLOCK_BYTES]) for start in starts]
