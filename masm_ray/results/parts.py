"""Writing a run's results part by part, so that a later run can resume it after a crash."""

import json
import time
from collections.abc import Collection, Iterator, Mapping
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.results.folder import METADATA_KEY, ResultFolder, generation_of
from masm_ray.results.manifest import PartEntry
from masm_ray.results.parquet import read_part
from masm_ray.results.schema import with_column
from masm_ray.storage import StoredFile
from masm_ray.text.terms import Array

ROWS_PER_PART = 200_000
SECONDS_PER_PART = 10.0  # the most work that a crash can cost


class PartWriter:
    """Buffers rows, and stages them as parts. `inputs` are the files being classified.

    A part's metadata says when its rows can be reused. It has `work`, which names the classifier
    and settings, and each input's size, stamp and number of records, if that is known yet.
    """

    def __init__(
        self, folder: ResultFolder, run: str, work: str, inputs: Mapping[str, StoredFile]
    ) -> None:
        self._folder, self._run, self._work, self._inputs = folder, run, work, inputs
        self._waiting: list[pa.Table] = []
        self._since = time.monotonic()
        self._numbers = count()
        self.parts: list[PartEntry] = []
        self.totals: dict[str, int] = {}

    def write(self, results: pa.Table) -> None:
        if len(results):
            self._waiting.append(results)
        overdue = time.monotonic() > self._since + SECONDS_PER_PART
        if overdue or sum(map(len, self._waiting)) >= ROWS_PER_PART:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            results = pa.concat_tables(self._waiting, promote_options="default")
            name = f"part-{self._run}-{next(self._numbers):05d}.parquet"
            sources = sorted(results["source_file"].unique().to_pylist())
            inputs = {
                path: [file.size, file.stamp, self.totals.get(path)]
                for path in sources
                if (file := self._inputs.get(path))
            }
            note = json.dumps({"work": self._work, "inputs": inputs})
            size = self._folder.stage(name, results.replace_schema_metadata({METADATA_KEY: note}))
            self.parts.append(PartEntry(name, len(results), sources, size))
        self._waiting, self._since = [], time.monotonic()

    def staged(self) -> Iterator[pa.Table]:
        return (read_part(self._folder.staged(part.name)) for part in self.parts)

    def remove_rows_of(self, paths: Collection[str]) -> None:
        """Rewrite the staged parts without the rows of these inputs."""
        mixed = [part for part in self.parts if any(path in paths for path in part.sources)]
        self.parts = [part for part in self.parts if part not in mixed]
        for part in mixed:
            rows = read_part(self._folder.staged(part.name))
            self.write(rows.filter(~pc.field("source_file").isin(list(paths))))
        self.flush()

    def recover(self, done: dict[str, Array]) -> Iterator[pa.Table]:
        """The rows that unfinished runs wrote for the same inputs, classifier and settings.

        Each is marked in `done`. The parts are only read, since their run may still be alive.
        """
        for run, location in self._folder.unfinished_parts(generation_of(self._run)):
            try:
                part = read_part(location)
                note = json.loads(part.schema.metadata[METADATA_KEY])
            except MasmError, TypeError, KeyError:
                continue  # its rows are simply classified again
            if note["work"] != self._work or "text_hash" not in part.column_names:
                continue
            unchanged = {
                path: total
                for path, (size, stamp, total) in note["inputs"].items()
                if (file := self._inputs.get(path)) and (file.size, file.stamp) == (size, stamp)
            }
            self.totals |= {path: total for path, total in unchanged.items() if total is not None}
            reusable = pc.is_in(part["source_file"], pa.array(list(unchanged), pa.string()))
            # Rows with another run's name were copied from the committed results.
            part = part.filter(pc.and_(reusable, pc.equal(part["run"], run)))
            part = part.filter(mark_done(done, part["source_file"], part["source_row"]))
            yield with_column(
                part, "run", pa.repeat(self._run, len(part))
            ).replace_schema_metadata()


def mark_done(done: dict[Any, Array], sources: pa.ChunkedArray, rows: pa.ChunkedArray) -> Array:
    """Mark rows in `done`, a mask by row number for each source. Returns which marks are new."""
    encoded = pc.dictionary_encode(sources.combine_chunks())
    codes, numbers, is_new = encoded.indices.to_numpy(), rows.to_numpy(), np.empty(len(rows), bool)
    groups = np.split(np.argsort(codes), np.bincount(codes).cumsum())[:-1]
    for source, places in zip(encoded.dictionary.to_pylist(), groups, strict=True):
        mask, own = done.get(source, np.zeros(0, bool)), numbers[places]
        if own.max() >= len(mask):
            mask = done[source] = np.pad(mask, (0, 2 * own.max() + 1 - len(mask)))
        is_new[places] = ~mask[own]
        mask[own] = True
    return is_new
