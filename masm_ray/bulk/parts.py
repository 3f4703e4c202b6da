"""Staging results part by part, each with what a later run needs to take it over."""

import json
import time
from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.bulk.dataset import ResultFolder
from masm_ray.bulk.manifest import PartEntry
from masm_ray.bulk.parquet import read_part
from masm_ray.bulk.rejects import rejects_of
from masm_ray.errors import MasmError
from masm_ray.storage import StoredFile
from masm_ray.text.terms import Array

ROWS_PER_PART = 200_000
SECONDS_PER_PART = 10.0  # the most work that a crash can cost
_NOTE = b"masm"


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
            name = f"part-{self._run}-{len(self.parts):05d}.parquet"
            sources = sorted(results["source_file"].unique().to_pylist())
            inputs = {
                path: [file.size, file.stamp, self.totals.get(path)]
                for path in sources
                if (file := self._inputs.get(path))
            }
            note = json.dumps({"work": self._work, "inputs": inputs})
            self._folder.stage(
                name, results.replace_schema_metadata({_NOTE: note}), rejects_of(results)
            )
            self.parts.append(PartEntry(name, len(results), sources))
        self._waiting, self._since = [], time.monotonic()

    def salvage(self, done: dict[str, Array]) -> Iterator[pa.Table]:
        """Rows that unfinished runs left for these very inputs, each once.

        `done` gets a mask, by row number, for each input. The parts themselves are only read,
        since their run may still be alive.
        """
        for location in self._folder.unfinished_parts():
            try:
                part = read_part(location)
                note = json.loads(part.schema.metadata[_NOTE])
            except (MasmError, TypeError, KeyError):
                continue  # its rows are simply classified again
            if note["work"] != self._work:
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
            run = pa.repeat(self._run, len(part))
            yield part.set_column(part.schema.get_field_index("run"), "run", run)


def _places_by_source(part: pa.Table) -> Iterator[tuple[str, Array]]:
    sources = pc.dictionary_encode(part["source_file"].combine_chunks())
    codes = sources.indices.to_numpy()
    groups = np.split(np.argsort(codes), np.bincount(codes).cumsum()[:-1])
    return zip(sources.dictionary.to_pylist(), groups, strict=True)
