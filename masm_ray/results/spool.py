"""Rows of results in a temporary file, to be taken back one input file at a time."""

from collections import defaultdict
from collections.abc import Iterable
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_PACKED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


class Run(NamedTuple):
    """Rows of one input file, in the order of their `source_row`, and where they are kept."""

    first_row: int
    start: int
    size: int


class Spool:
    """`runs` lists each input's, by their first rows. They may overlap."""

    def __init__(self, file: IO[bytes], tables: Iterable[pa.Table]) -> None:
        self._file, self.runs = file, defaultdict[str, list[Run]](list)
        for rows in filter(len, tables):
            paths = pc.dictionary_encode(rows["source_file"].combine_chunks())
            codes = paths.indices.to_numpy()
            rows = rows.take(np.lexsort((rows["source_row"].to_numpy(), codes)))
            for path, count in zip(paths.dictionary.to_pylist(), np.bincount(codes), strict=True):
                self.runs[path].append(self._write(rows[:count]))
                rows = rows[count:]
        for runs in self.runs.values():
            runs.sort()

    def read(self, run: Run) -> pa.Table:
        self._file.seek(run.start)
        return pa.ipc.open_stream(self._file.read(run.size)).read_all()

    def _write(self, rows: pa.Table) -> Run:
        start = self._file.tell()
        with pa.ipc.new_stream(self._file, rows.schema, options=_PACKED) as stream:
            stream.write_table(rows)
        return Run(rows["source_row"][0].as_py(), start, self._file.tell() - start)
