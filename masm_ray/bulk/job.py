"""One run of read, classify and write."""

import time
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import asdict
from typing import TYPE_CHECKING, Protocol

import pyarrow as pa

from masm_ray.bulk.batches import BATCH_BYTES, Reader, classify_batch
from masm_ray.bulk.dataset import ResultFolder, new_run
from masm_ray.bulk.destination import check_destination
from masm_ray.bulk.manifest import source_path
from masm_ray.bulk.parts import open_run
from masm_ray.bulk.rows import ResultRows
from masm_ray.bulk.summary import Summary
from masm_ray.cluster import check_reachable, cluster_address
from masm_ray.effort import Effort
from masm_ray.errors import MasmError
from masm_ray.records import (
    Columns,
    is_result_file,
    open_result_file,
    read_records,
    scan_record_files,
)
from masm_ray.storage import Location, Pattern, StoredFile, find_files

if TYPE_CHECKING:
    from masm_ray.classifier import Classifier

SMALL_INPUT_BYTES = 64 * 2**20  # done in this process about as soon as Ray could start


class Sink(Protocol):
    def write(self, results: pa.Table, /) -> None: ...


class BulkJob:
    """Classifies `records` (a file, folder or glob, local or on S3) into `out`.

    Making the job checks all that is cheap to check, so make it before fitting a classifier:

        job = BulkJob("records/", "results.csv")
        summary = job.run(Classifier.fit("examples.csv", "records/"))

    By default a job uses Ray unless its input is small and local and there is no cluster to join.
    `other_inputs` are further files that `out` must not overwrite.
    """

    def __init__(
        self,
        records: Pattern,
        out: Pattern,
        *,
        columns: Columns | None = None,
        effort: Effort | str = Effort.BALANCED,
        use_ray: bool | None = None,
        address: str | None = None,
        workers: int | None = None,
        other_inputs: Sequence[Pattern] = (),
    ) -> None:
        if use_ray is False and (address or workers):
            raise MasmError("--address and --workers need Ray, so they cannot go with --no-ray.")
        self.out = Location.of(out)
        self.columns = columns or Columns()
        self.effort = Effort(effort)
        self.address = address
        self.workers = workers
        scan = scan_record_files(records)
        self.files: list[StoredFile] = list(scan.files)
        self.unread = scan.unread
        self._single_file = is_result_file(self.out)
        self._reader = Reader(
            dict(enumerate(self.files)), self.columns, self._single_file, BATCH_BYTES[self.effort]
        )

        # Reading a first block also shows that the columns are there.
        if not any(block for file in self.files for block in read_records(file, self.columns)):
            raise MasmError(f"{Location.of(records)} has no records.")
        cluster = cluster_address(address)
        small = self._reader.is_local and self._reader.size < SMALL_INPUT_BYTES
        self.use_ray = bool(cluster or workers or not small) if use_ray is None else use_ray
        if cluster and self.use_ray:
            check_reachable(cluster)
        others = [file for pattern in other_inputs for file in find_files(pattern)]
        check_destination(self.out, Location.of(records), [*self.files, *others])

    def run(
        self, classifier: "Classifier", progress: Callable[[int], None] | None = None
    ) -> Summary:
        """Replace `out` with the new results, or fail and leave it as it was."""
        start = time.monotonic()
        earlier_runs = 0 if self._single_file else ResultFolder(self.out).generation()
        summary = Summary(new_run(earlier_runs + 1), classifier.version, self.use_ray)
        paths = [source_path(file) for file in self.files]
        rows = ResultRows(paths, self.columns, summary.run, classifier.version)
        with self._sink(summary) as sink, closing(self._classified(classifier)) as batches:
            for batch in batches:
                results = rows.of(batch)
                sink.write(results)
                summary.count(results)
                if progress:
                    progress(summary.read)
        summary.seconds = time.monotonic() - start
        return summary

    def _sink(self, summary: Summary) -> AbstractContextManager[Sink]:
        if self._single_file:
            return open_result_file(self.out)
        settings = {"effort": self.effort.value, "columns": asdict(self.columns)}
        return open_run(ResultFolder(self.out), self.files, dict(settings), summary)

    def _classified(self, classifier: "Classifier") -> Generator[pa.Table, None, None]:
        if not self.use_ray:
            for batch in self._reader.batches():
                yield classify_batch(batch, classifier, self.effort)
            return
        from masm_ray.bulk.ray_data import classify_on_ray

        yield from classify_on_ray(
            self._reader,
            classifier,
            self.effort,
            in_order=self._single_file,
            address=self.address,
            workers=self.workers,
        )
