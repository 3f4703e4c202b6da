"""One run of read, classify and write."""

import copy
import gc
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, closing

import pyarrow as pa

from masm_ray.bulk.batches import BATCH_BYTES, Reader, classify_batch
from masm_ray.bulk.changes import Changes, ClassifierChangedError
from masm_ray.bulk.dataset import ResultFolder, new_run
from masm_ray.bulk.destination import check_destination
from masm_ray.bulk.fitted import FitRequest, drop_all_but
from masm_ray.bulk.manifest import source_path
from masm_ray.bulk.outputs import FileOutput, FolderOutput, Output
from masm_ray.bulk.rows import ResultRows
from masm_ray.bulk.summary import Summary
from masm_ray.classifier import Classifier
from masm_ray.classifier.answers import Detail
from masm_ray.cluster import check_reachable, cluster_address
from masm_ray.effort import Effort
from masm_ray.errors import MasmError
from masm_ray.records import Columns, is_result_file, read_records, scan_record_files
from masm_ray.records.files import Scan
from masm_ray.storage import Location, MissingFileError, Pattern, find_files, search_root
from masm_ray.storage.bundle import current_version

SMALL_INPUT_BYTES = 64 * 2**20  # done in this process about as soon as Ray could start


class BulkJob:
    """Classifies `records` (a file, folder or glob, local or on S3) into `out`.

    Making the job checks all that is cheap to check, so make it before fitting a classifier:

        job = BulkJob("records/", "results")
        summary = job.run(job.fit(FitRequest("examples.csv")))

    By default a job uses Ray unless its work is small and local and there is no cluster to join.
    `other_inputs` are further files that `out` must not overwrite.
    """

    def __init__(
        self,
        records: Pattern,
        out: Pattern,
        *,
        columns: Columns | None = None,
        effort: Effort | str = Effort.BALANCED,
        top_k: int = 1,
        reasons: bool = False,
        reclassify: bool = False,
        prune: bool = False,
        max_rejected: float | None = None,
        use_ray: bool | None = None,
        address: str | None = None,
        workers: int | None = None,
        other_inputs: Sequence[Pattern] = (),
    ) -> None:
        if use_ray is False and (address or workers):
            raise MasmError("--address and --workers need Ray, so they cannot go with --no-ray.")
        self.records, self.out = Location.of(records), Location.of(out)
        self.columns, self.effort = columns or Columns(), Effort(effort)
        self._detail = Detail(top_k, reasons)
        self._detail.check()
        self._reclassify, self._prune, self._max_rejected = reclassify, prune, max_rejected
        self._address, self._workers = address, workers
        self._folder = None if is_result_file(self.out) else ResultFolder(self.out)
        self._fitted_at: Location | None = None
        self.files, self.unread = self._scan()
        others = [file for pattern in other_inputs for file in find_files(pattern)]
        check_destination(self.out, self.records, [*self.files, *others])

        self._changes = self._compare()
        todo = self._changes.todo
        # Reading a first block also shows that the columns are there.
        found = any(block for file in todo for block in read_records(file, self.columns))
        if not found and self._changes.earlier is None:
            raise MasmError(f"{self.records} has no records.")
        cluster = cluster_address(address)
        small = self.records.is_local and sum(file.size for file in todo) < SMALL_INPUT_BYTES
        self.use_ray = found and (
            bool(cluster or workers or not small) if use_ray is None else use_ray
        )
        if cluster and self.use_ray:
            check_reachable(cluster)

    def fit(
        self, request: FitRequest, report: Callable[[str], None] = lambda _: None
    ) -> Classifier:
        """Fit on a sample of the records, unless a data set has this request's classifier."""
        if self._folder:
            place = self._fitted_at = request.place_in(self.out, self.columns)
            if current_version(place, "classifier"):
                report(f"Using the classifier fitted earlier, in {place}")
                return Classifier.load(place)
            if self._changes.earlier and not self._reclassify:
                raise ClassifierChangedError.about("a classifier from other examples or settings")
        classifier = request.fit(self.records, self.columns, report)
        if self._fitted_at:
            classifier.save(self._fitted_at)
        if self.use_ray:
            # A copy has the weights but no built teacher, which only the workers need now.
            classifier = copy.copy(classifier)
            gc.collect()
        return classifier

    def run(self, classifier: Classifier, progress: Callable[[int], None] | None = None) -> Summary:
        """Bring `out` up to date, or fail and leave its results as they were."""
        start = time.monotonic()
        if self._folder and self._folder.generation() >= self._changes.generation:
            self._changes = self._compare()
        changes = self._changes
        if not self._reclassify:
            changes.check_same(classifier.version, self._settings)
        summary = Summary(new_run(changes.generation), classifier.version, self.use_ray)
        summary.files, summary.unchanged_files = (
            len(changes.todo),
            len(self.files) - len(changes.todo),
        )
        summary.gone, summary.pruned = changes.gone, self._prune
        if self._folder and changes.earlier and changes.are_none:
            self._folder.sweep(changes.earlier)  # the last run may have died before it could
        else:
            with self._output(summary) as output:
                self._classify(classifier, output, summary, progress or (lambda done: None))
            if self._fitted_at:
                drop_all_but(self._fitted_at)
        summary.seconds = time.monotonic() - start
        return summary

    @property
    def _settings(self) -> dict[str, object]:
        """What shapes the results besides the classifier."""
        columns = self.columns
        return {
            "effort": self.effort.value,
            "id_column": columns.id,
            "text_column": list(columns.text),
            "encoding": columns.encoding,
            **self._detail._asdict(),
        }

    def _scan(self) -> Scan:
        try:
            return scan_record_files(self.records)
        except MissingFileError:
            # An inbox that fed earlier runs may be empty tonight. A local one must still exist.
            root = search_root(self.records)
            earlier = self._folder and self._folder.latest_manifest()
            fed = earlier and any(Location(e.path).is_inside(root) for e in earlier.inputs)
            if fed and (root.exists() or not root.is_local):
                return Scan([], [])
            raise

    def _compare(self) -> Changes:
        earlier = self._folder.latest_manifest() if self._folder else None
        return Changes.since(earlier, self.files, self._reclassify, self._prune)

    def _output(self, summary: Summary) -> AbstractContextManager[Output]:
        if self._folder is None:
            return FileOutput(self.out, summary, self._max_rejected).open()
        settings = self._settings
        return FolderOutput(
            self._folder, self._changes, settings, summary, self._max_rejected
        ).open()

    def _classify(
        self,
        classifier: Classifier,
        output: Output,
        summary: Summary,
        progress: Callable[[int], None],
    ) -> None:
        todo = self._changes.todo
        paths = [source_path(file) for file in todo]

        def is_whole(path: str) -> bool:
            return summary.read_by_file[path] == output.totals.get(path)

        reader = Reader(
            {source: file for source, file in enumerate(todo) if not is_whole(paths[source])},
            self.columns,
            keep_columns=self._folder is None,
            batch_bytes=BATCH_BYTES[self.effort],
            done={
                source: output.done[path]
                for source, path in enumerate(paths)
                if path in output.done
            },
        )
        rows = ResultRows(paths, self.columns, summary.run, classifier.version)
        with closing(self._classified(reader, classifier)) as batches:
            for batch in batches:
                for end in batch.select(["source", "row"]).filter(batch["last"]).to_pylist():
                    output.totals[paths[end["source"]]] = end["row"]
                output.write(rows.of(batch))
                progress(summary.read)
        for path in paths:
            if summary.read_by_file[path] and not is_whole(path):
                raise MasmError(f"{path} changed while it was being read: run the command again.")

    def _classified(
        self, reader: Reader, classifier: Classifier
    ) -> Generator[pa.Table, None, None]:
        if not (self.use_ray and reader.files):
            for batch in reader.batches():
                yield classify_batch(batch, classifier, self.effort, self._detail)
            return
        from masm_ray.bulk.ray_data import classify_on_ray

        yield from classify_on_ray(
            reader,
            classifier,
            self.effort,
            self._detail,
            in_order=self._folder is None,
            address=self._address,
            workers=self._workers,
        )
