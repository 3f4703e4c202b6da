"""Staging a run's results part by part. Any process may do it, and only a commit makes it count."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.results.folder import METADATA_KEY, ResultFolder, unique_stem
from masm_ray.results.ledger import describe_part
from masm_ray.results.manifest import PartEntry
from masm_ray.results.parquet import read_part
from masm_ray.results.schema import with_decision_columns, with_new_paths, with_stored_columns
from masm_ray.storage import Location
from masm_ray.text.terms import Array

ROWS_PER_PART = 200_000  # where parts are rewritten. A new part has one batch's rows.

type Reading = tuple[str, str]  # an input's path, and the run that read it


class StagedPart(NamedTuple):
    """`digests` add up to each reading's content hash. `start` is the first row's file and row."""

    entry: PartEntry
    digests: Counter[Reading]
    start: tuple[str, int]


@dataclass(frozen=True)
class Excerpt:
    """The rows of a part that are in `mask`, if there is one, and not of the readings `without`.

    `moved` gives the new paths of inputs, by which `without` names them too.
    """

    location: Location
    rows: int
    without: frozenset[Reading] = frozenset()
    mask: Array | None = None
    moved: Mapping[str, str] = field(default_factory=dict)

    def read(self) -> pa.Table:
        rows = with_new_paths(read_part(self.location), self.moved)
        if self.mask is not None:
            rows = rows.filter(self.mask)
        for run in {run for _, run in self.without}:
            paths = [path for path, other in self.without if other == run]
            rows = rows.filter(~((pc.field("run") == run) & pc.field("source_file").isin(paths)))
        return rows


def work_of(classifier_version: str, settings: Mapping[str, object]) -> str:
    return json.dumps([classifier_version, settings], sort_keys=True)


@dataclass(frozen=True)
class PartWriter:
    """A part's metadata says when a later run can take over its rows, if this one dies.

    It has `work`, which names the classifier and settings. For each input it has the size and
    stamp, from `inputs`, and the number of records, if that is known yet.
    """

    folder: ResultFolder
    run: str
    work: str
    inputs: Mapping[str, tuple[int, str]]

    def stage(self, results: pa.Table, totals: Mapping[str, int] | None = None) -> StagedPart:
        results = with_decision_columns(results)
        entry, digests = describe_part(f"{unique_stem(self.run)}.parquet", results)
        known = (path for path in entry.sources if path in self.inputs)
        inputs = {path: [*self.inputs[path], (totals or {}).get(path)] for path in known}
        note = json.dumps({"work": self.work, "inputs": inputs})
        size = self.folder.stage(entry.name, results.replace_schema_metadata({METADATA_KEY: note}))
        start = results["source_file"][0].as_py(), results["source_row"][0].as_py()
        return StagedPart(replace(entry, size=size), digests, start)

    def rewrite(self, excerpts: Sequence[Excerpt], added: Sequence[pa.Field] = ()) -> StagedPart:
        """Stage the excerpts as one part, with nulls for any of the `added` columns they lack."""
        tables = (excerpt.read() for excerpt in excerpts)
        return self.stage(with_stored_columns(*tables, pa.schema(added).empty_table()))


class _HasRows(Protocol):
    @property
    def rows(self) -> int: ...


def in_groups[Item: _HasRows](items: Iterable[Item], most: int = 0) -> Iterator[list[Item]]:
    """Neighbours, with at most so many rows together: by default, as many as a part should have."""
    group, rows = list[Item](), 0
    for item in items:
        if group and rows + item.rows > (most or ROWS_PER_PART):
            yield group
            group, rows = [], 0
        group.append(item)
        rows += item.rows
    if group:
        yield group
