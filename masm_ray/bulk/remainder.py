"""Tracking which records still have no result, so that a new pool of workers can take them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from masm_ray.bulk.batches import EndOfFile, Reader, ends_of_files
from masm_ray.results.parts import mark_done


class Remainder:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._done = {source: mask.copy() for source, mask in reader.done.items()}
        self._endings: dict[int, EndOfFile] = {}

    def mark_done(self, batch: pa.Table) -> None:
        mark_done(self._done, batch["source"], batch["row"])
        self._endings |= {ending.source: ending for ending in ends_of_files(batch)}

    def reader(self) -> Reader:
        """A reader of the remaining records, which does not open the files that are finished."""
        finished = {
            source
            for source, ending in self._endings.items()
            if ending.fault or np.sum(self._done.get(source, 0)) >= ending.records
        }
        files = {s: file for s, file in self._reader.files.items() if s not in finished}
        done = {source: mask.copy() for source, mask in self._done.items() if source in files}
        return replace(self._reader, files=files, done=done)
