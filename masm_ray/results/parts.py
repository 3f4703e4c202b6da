"""Staging results part by part, each with what a later run needs to take it over."""

import json
import time
from collections.abc import Collection, Iterator, Mapping
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.results.folder import NOTE, ResultFolder, generation_of
from masm_ray.results.manifest import PartEntry
from masm_ray.results.parquet import read_part
from masm_ray.results.schema import rejects_of
from masm_ray.storage import StoredFile
from masm_ray.text.terms import Array

ROWS_PER_PART = 200_000
SECONDS_PER_PART = 10.0  # the most work that a crash can cost


class PartWriter:
    """`inputs` are the files being classified, and `work` names the classifier and settings.

    A part's metadata has `work`, and each input's size, stamp and, once known, count of records.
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
            size = self._folder.stage(
                name, results.replace_schema_metadata({NOTE: note}), rejects_of(results)
            )
            self.parts.append(PartEntry(name, len(results), sources, size))
        self._waiting, self._since = [], time.monotonic()

    def staged(self) -> Iterator[pa.Table]:
        return (read_part(self._folder.staged(part.name)) for part in self.parts)

    def take_back(self, paths: Collection[str]) -> None:
        """Stage again, without these inputs' rows, the parts that have some."""
        mixed = [part for part in self.parts if any(path in paths for path in part.sources)]
        self.parts = [part for part in self.parts if part not in mixed]
        for part in mixed:
            rows = read_part(self._folder.staged(part.name))
            self.write(rows.filter(~pc.field("source_file").isin(list(paths))))
        self.flush()

    def salvage(self, done: dict[str, Array]) -> Iterator[pa.Table]:
        """Rows that unfinished runs left for these very inputs, each once.

        `done` gets a mask, by row number, for each input. The parts themselves are only read,
        since their run may still be alive.
        """
        for run, location in self._folder.unfinished_parts(generation_of(self._run)):
            try:
                part = read_part(location)
                note = json.loads(part.schema.metadata[NOTE])
            except (MasmError, TypeError, KeyError):
                continue  # its rows are simply classified again
            if note["work"] != self._work or "text_hash" not in part.column_names:
                continue
            part = part.filter(pc.equal(part["run"], run))  # The others were carried over.
            if not len(part):
                continue
            fresh, rows = np.zeros(len(part), bool), part["source_row"].to_numpy()
            for path, places in _places_by_source(part):
                size, stamp, total = note["inputs"].get(path, [None] * 3)
                if (file := self._inputs.get(path)) and (file.size, file.stamp) == (size, stamp):
                    mask = done.get(path, np.zeros(0, bool))
                    mask = done[path] = np.pad(
                        mask, (0, max(0, rows[places].max() + 1 - len(mask)))
                    )
                    fresh[places] = ~mask[rows[places]]
                    mask[rows[places]] = True
                    if total is not None:
                        self.totals[path] = total
            part = part.filter(fresh).replace_schema_metadata()
            runs = pa.repeat(self._run, len(part))
            yield part.set_column(part.schema.get_field_index("run"), "run", runs)


def _places_by_source(part: pa.Table) -> Iterator[tuple[str, Array]]:
    sources = pc.dictionary_encode(part["source_file"].combine_chunks())
    codes = sources.indices.to_numpy()
    groups = np.split(np.argsort(codes), np.bincount(codes).cumsum()[:-1])
    return zip(sources.dictionary.to_pylist(), groups, strict=True)
