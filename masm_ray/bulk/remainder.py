"""Which records of a run still have no result."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from masm_ray.bulk.batches import Ending, Reader, endings_in


class Remainder:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._done = {source: mask.copy() for source, mask in reader.done.items()}
        self._endings: dict[int, Ending] = {}

    def strike_out(self, batch: pa.Table) -> None:
        sources, rows = (batch[name].to_numpy() for name in ("source", "row"))
        self._endings |= {ending.source: ending for ending in endings_in(batch)}
        starts = np.flatnonzero(np.diff(sources, prepend=-1))
        for source, own in zip(sources[starts].tolist(), np.split(rows, starts)[1:], strict=True):
            mask = self._done.get(source, np.zeros(0, bool))
            if own.max() >= len(mask):
                mask = self._done[source] = np.pad(mask, (0, 2 * own.max() + 1 - len(mask)))
            mask[own] = True

    def reader(self) -> Reader:
        """It does not open the files that are finished."""
        finished = {
            source
            for source, ending in self._endings.items()
            if ending.fault or np.sum(self._done.get(source, 0)) >= ending.records
        }
        files = {s: file for s, file in self._reader.files.items() if s not in finished}
        done = {source: mask.copy() for source, mask in self._done.items() if source in files}
        return replace(self._reader, files=files, done=done)
