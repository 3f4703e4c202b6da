"""Finding the rows that runs which did not finish left for the next one."""

import json
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.results.folder import METADATA_KEY, generation_of
from masm_ray.results.parquet import read_part
from masm_ray.results.parts import Excerpt, PartWriter, Reading
from masm_ray.storage import Location
from masm_ray.tasks import MapTasks
from masm_ray.text.terms import Array


class RowRanges:
    """A set of row numbers. `edges` has the first of each range, and the one after its last."""

    def __init__(self, rows: Array | None = None) -> None:
        self.edges = np.zeros(0, np.int64)
        if rows is not None and len(rows):
            rows = np.sort(rows)
            gaps = np.flatnonzero(np.diff(rows) > 1)
            self.edges = np.sort(np.r_[rows[0], rows[gaps] + 1, rows[gaps + 1], rows[-1] + 1])

    def __len__(self) -> int:
        return int(self.edges[1::2].sum() - self.edges[::2].sum())

    def holds(self, rows: Array) -> Array:
        return np.searchsorted(self.edges, rows, "right") % 2 == 1

    def add_if_disjoint(self, other: RowRanges) -> bool:
        if self.holds(other.edges[::2]).any() or other.holds(self.edges[::2]).any():
            return False
        self.edges = np.sort(np.r_[self.edges, other.edges], kind="stable")
        return True


class _Found(NamedTuple):
    """A part's readings, and the rows and record counts of those that can be used."""

    readings: set[Reading]
    rows: dict[Reading, RowRanges]
    totals: dict[str, int]


class Recovery:
    """The staged rows for the same inputs, classifier and settings as `writer`'s, each once.

    `done` has their row numbers, by input. `totals` counts the records of the inputs that were read
    to their end. The parts are only read, since their run may still be alive.
    """

    def __init__(self, writer: PartWriter, map_tasks: MapTasks) -> None:
        self.done: dict[str, RowRanges] = {}
        self.totals: dict[str, int] = {}
        self.excerpts = list(self._excerpts(writer, map_tasks))

    def _excerpts(self, writer: PartWriter, map_tasks: MapTasks) -> Iterator[Excerpt]:
        parts = writer.folder.unfinished_parts(generation_of(writer.run))
        for (_, location), found in zip(
            parts, map_tasks(partial(_examine, writer), parts), strict=True
        ):
            self.totals |= found.totals
            # A task that ran twice, or a run that died twice, has left some rows in two parts.
            taken = {
                reading: len(rows)
                for reading, rows in found.rows.items()
                if self.done.setdefault(reading[0], RowRanges()).add_if_disjoint(rows)
            }
            if taken:
                without = frozenset(found.readings - taken.keys())
                yield Excerpt(location, sum(taken.values()), without)


def _examine(writer: PartWriter, part: tuple[str, Location]) -> _Found:
    run, location = part
    found = _Found(set(), {}, {})
    try:
        rows = read_part(location)
        note = json.loads(rows.schema.metadata[METADATA_KEY])
    except MasmError, TypeError, KeyError:
        return found  # its rows are simply classified again
    if note["work"] != writer.work or "text_hash" not in rows.column_names:
        return found
    for path, of_run, numbers in _by_reading(rows):
        found.readings.add((path, of_run))
        # Rows with another run's name were copied from the committed results.
        stamp = note["inputs"].get(path, [])[:2]
        if of_run == run and tuple(stamp) == writer.inputs.get(path):
            found.rows[path, run] = RowRanges(numbers)
            if (total := note["inputs"][path][2]) is not None:
                found.totals[path] = total
    return found


def _by_reading(rows: pa.Table) -> Iterator[tuple[str, str, Array]]:
    groups = rows.group_by(["source_file", "run"]).aggregate([("source_row", "list")])
    paths, runs = groups["source_file"].to_pylist(), groups["run"].to_pylist()
    return zip(paths, runs, groups["source_row_list"].to_numpy(), strict=True)
