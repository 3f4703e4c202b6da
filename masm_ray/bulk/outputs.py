"""The two places that a run can write to. Each changes in one step, or not at all."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.bulk.changes import Changes
from masm_ray.bulk.dataset import ResultFolder
from masm_ray.bulk.manifest import InputEntry, Manifest, PartEntry, source_path
from masm_ray.bulk.parquet import read_part
from masm_ray.bulk.parts import PartWriter
from masm_ray.bulk.rejects import check_rejects, rejects_of
from masm_ray.bulk.summary import Summary
from masm_ray.errors import MasmError
from masm_ray.records import open_result_file
from masm_ray.storage import Location
from masm_ray.storage.backend import StoreUnreachableError
from masm_ray.text.terms import Array


class Output(Protocol):
    """`done` masks rows that need no work. `totals` counts the records of inputs read whole."""

    done: dict[str, Array]
    totals: dict[str, int]

    def write(self, results: pa.Table, /) -> None: ...


def companion(out: Location, ending: str) -> Location:
    """`results.csv` has `results.csv.rejects.csv` beside it."""
    return out.parent / f"{out.name}.{ending}"


class FileOutput:
    def __init__(self, out: Location, summary: Summary, most_rejected: float | None) -> None:
        self._out, self._summary, self._most_rejected = out, summary, most_rejected
        self.done: dict[str, Array] = {}
        self.totals: dict[str, int] = {}

    @contextmanager
    def open(self) -> Iterator[Output]:
        rejects = self._summary.rejects = companion(self._out, "rejects.csv")
        with open_result_file(self._out) as self._results:
            with open_result_file(rejects, even_if_empty=rejects.exists()) as self._rejects:
                yield self
            check_rejects(self._summary, self._most_rejected)

    def write(self, results: pa.Table) -> None:
        self._results.write(results)
        self._rejects.write(rejects_of(results))
        self._summary.count(results)


class FolderOutput:
    def __init__(
        self,
        folder: ResultFolder,
        changes: Changes,
        settings: dict[str, object],
        summary: Summary,
        most_rejected: float | None,
    ) -> None:
        self._folder, self._changes, self._settings = folder, changes, settings
        self._summary, self._most_rejected = summary, most_rejected
        self._inputs = {source_path(file): file for file in changes.todo}
        work = json.dumps([summary.classifier_version, settings], sort_keys=True)
        self._writer = PartWriter(folder, summary.run, work, self._inputs)
        self.done: dict[str, Array] = {}
        self.totals = self._writer.totals

    @contextmanager
    def open(self) -> Iterator[Output]:
        """If the block fails, what it wrote stays staged for the next run to take over."""
        self._summary.rejects = self._folder.location / "_rejects"
        try:
            whole_parts = self._carry_over()
            for results in self._writer.salvage(self.done):
                self.write(results)
                self._summary.resumed += len(results)
            yield self
            self._writer.flush()
            check_rejects(self._summary, self._most_rejected)
            self._folder.commit(self._manifest(whole_parts), self._writer.parts)
        except BaseException as error:
            overtaken = False
            with suppress(MasmError):
                # After a failure of the store, more requests would only make the user wait.
                if not isinstance(error, StoreUnreachableError):
                    overtaken = self._folder.discard_if_overtaken(self._summary.run)
                    if not overtaken:
                        self._writer.flush()
            if overtaken and isinstance(error, MasmError | FileExistsError):
                raise MasmError(
                    f"Another run published to {self._folder.location} first, so this one was "
                    "discarded."
                ) from None
            raise

    def write(self, results: pa.Table) -> None:
        self._writer.write(results)
        self._summary.count(results)

    def _carry_over(self) -> list[PartEntry]:
        """The earlier parts that stay as they are. Of the others, the rows that stay are copied."""
        kept = {entry.path for entry in self._changes.kept}
        whole = []
        for part in self._changes.earlier.parts if self._changes.earlier else []:
            if staying := kept.intersection(part.sources):
                location = self._folder.location / part.name
                if len(staying) == len(part.sources):
                    whole.append(part)
                    rows = read_part(location, ["id"])
                else:
                    rows = read_part(location)
                    rows = rows.filter(pc.is_in(rows["source_file"], pa.array(staying)))
                    self._writer.write(rows)
                self._summary.ids.add(rows["id"])
        return whole

    def _manifest(self, whole_parts: list[PartEntry]) -> Manifest:
        summary, entries = self._summary, list(self._changes.kept)
        for path, file in self._inputs.items():
            read, rejected = summary.read_by_file[path], summary.rejected_by_file[path]
            origin = (summary.run, summary.classifier_version)
            entries.append(
                InputEntry(path, file.size, file.stamp, *origin, read, read - rejected, rejected)
            )
        return Manifest(
            generation=self._changes.generation,
            run=summary.run,
            finished_at=datetime.now(UTC).isoformat(timespec="seconds"),
            classifier_version=summary.classifier_version,
            settings=self._settings,
            inputs=sorted(entries, key=lambda entry: entry.path),
            parts=whole_parts + self._writer.parts,
        )
