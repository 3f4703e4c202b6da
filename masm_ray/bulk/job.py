"""One run of read, classify and write."""

import copy
import gc
import os
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import replace
from functools import cache

from masm_ray.bulk.answering import Answerer
from masm_ray.bulk.batches import Reader
from masm_ray.bulk.changes import Changes, ClassifierChangedError
from masm_ray.bulk.destination import check_destination
from masm_ray.bulk.file_output import FileOutput
from masm_ray.bulk.fitted import FitRequest, FittedClassifiers
from masm_ray.bulk.folder_output import AmendedMeanwhileError, FolderOutput
from masm_ray.bulk.inputs import inputs_left, with_splits
from masm_ray.bulk.next_fit import NextFit, tell_of_void_threshold
from masm_ray.bulk.permissions import Permissions
from masm_ray.bulk.pool import Workload
from masm_ray.bulk.rows import ResultRows
from masm_ray.bulk.summary import IncompleteResultsError, Summary
from masm_ray.bulk.workers import MOST_THREADS, InProcess, Steps, Workers
from masm_ray.classifier import Classifier
from masm_ray.classifier.answers import Detail
from masm_ray.cluster import check_reachable, cluster_address
from masm_ray.effort import Effort
from masm_ray.errors import MasmError
from masm_ray.notices import give_notice
from masm_ray.records import Columns, is_result_file, read_records, scan_record_files
from masm_ray.records.files import NothingReadableError, Scan, tell_of_unread
from masm_ray.records.reader import ReadAttempt
from masm_ray.records.results import keeps_cells
from masm_ray.records.source import MissingColumnError
from masm_ray.results.folder import ResultFolder, new_run
from masm_ray.results.format_1 import add_text_hashes
from masm_ray.results.repair import NO_RESULTS, FolderState, inspect_folder
from masm_ray.results.run_reports import erase_absent_files_from_reports
from masm_ray.results.settling import erase_decisions_on_absent_records, settle
from masm_ray.storage import Location, MissingFileError, Pattern, find_files, search_root
from masm_ray.text.class_names import ancestors, class_path

SMALL_INPUT_BYTES = 64 * 2**20  # done in this process about as soon as Ray could start


class BulkJob:
    """Classifies `records` (a file, folder or glob, local or on S3) into `out`.

    Making the job checks all that is cheap to check, so make it before fitting a classifier:

        job = BulkJob("records/", "results")
        summary = job.run(job.fit(FitRequest("examples.csv")))

    By default a job uses Ray unless there is no cluster to join and its own process is as quick.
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
        from_now: bool = False,
        restore: bool = False,
        accept_worse: bool = False,
        prune: bool = False,
        force: bool = False,
        max_rejected: float | None = None,
        use_ray: bool | None = None,
        address: str | None = None,
        workers: int | None = None,
        other_inputs: Sequence[Pattern] = (),
    ) -> None:
        if use_ray is False and (address or workers):
            raise MasmError("--address and --workers need Ray, so they cannot go with --no-ray.")
        from_now = from_now or (restore and not reclassify)
        self._permissions = Permissions(reclassify, from_now, restore, accept_worse, prune, force)
        self.records, self.out = Location.of(records), Location.of(out)
        self.columns, self.effort = columns or Columns(), Effort(effort)
        self._detail = Detail(top_k, reasons)
        self._detail.check()
        self._max_rejected = max_rejected
        self._use_ray, self._address, self._workers = use_ray, address, workers
        self._folder = None if is_result_file(self.out) else ResultFolder(self.out)
        if (from_now or restore) and not self._folder:
            raise MasmError("--from-now and --restore need a folder as --out, not one file.")
        self._has_fitted = False
        state = inspect_folder(self._folder) if self._folder else NO_RESULTS
        self.files, self.unread = self._scan(state)
        others = [file for pattern in other_inputs for file in find_files(pattern)]
        check_destination(out, self.records, [*self.files, *others], state)

        self._changes = self._changes_since(state)
        self._has_records = cache(self._look_for_records)
        try:
            self._has_records(self.columns)
        except MissingColumnError as error:
            # If no text column is named, the classifier may know it.
            if self.columns.text or error.column == self.columns.parent:
                raise
        if (cluster := cluster_address(address)) and self._changes.todo and use_ray is not False:
            check_reachable(cluster)

    def fit(
        self, request: FitRequest, report: Callable[[str], None] = lambda _: None
    ) -> Classifier:
        """Fit with a sample of the records as the corpus, or load what an earlier run fitted.

        With `reclassify` or `from_now`, the fit takes in the folder's decisions.
        """
        on_ray = self._needs_ray(self.columns)
        columns = replace(self.columns, parent=None)  # The examples need not have that column.
        if self.columns.parent:
            classes = request.example_set(columns).classes
            self._check_parent_column(any(ancestors(str(name)) for name in classes))
        fitter = request.fitter(
            self._corpus(),
            columns,
            report,
            address=self._address,
            on_cluster=self._use_ray is not False,
            start_gpu=self.effort is Effort.THOROUGH,
        )
        if self._folder:
            next_fit = NextFit(self.out, self._changes, self.effort, report)
            classifier, self._has_fitted = next_fit.from_examples(request, columns, fitter), True
            if not next_fit.is_asked and classifier.version != next_fit.in_use:
                # It replaces one that had no student.
                self._permissions = replace(self._permissions, from_now=True)
                self._changes = self._changes_since(self._changes.state)
        else:
            classifier = fitter.fitted(request.example_set(columns))
        if on_ray:
            # A copy has the weights but no built teacher, which only the workers need now.
            classifier = copy.copy(classifier)
            gc.collect()
        return classifier

    def load(self, where: Pattern, report: Callable[[str], None] = lambda _: None) -> Classifier:
        """Load a saved classifier. If it is to replace the one in use, check that it may."""
        if self._folder:
            return NextFit(self.out, self._changes, self.effort, report).from_folder(where)
        return Classifier.load(where)

    def run(
        self,
        classifier: Classifier,
        progress: Callable[[int], None] | None = None,
        report: Callable[[str], None] = give_notice,
    ) -> Summary:
        """Bring `out` up to date, or fail and leave its results as they were.

        The one exception is `IncompleteResultsError`. It is raised after the results are saved, if
        some input files could not be read or some stored parts are lost. `progress` is given the
        number of records done, and `report` a line about any wait for a cluster's resources.
        """
        start, summary = time.monotonic(), None
        state, in_use = self._changes.state, self._changes.earlier.classifier_version
        is_whole = not (state.rebuilt or state.lost or state.restored)
        if self._changes.from_now and is_whole and in_use not in ("", classifier.version):
            add_text_hashes(self.out)  # or else a changed file's filed records cannot be known
        while summary is None:
            with suppress(AmendedMeanwhileError):
                summary = self._attempt(classifier, progress, report)
        if self._folder:
            self._tidy_up(summary)
        summary.seconds = time.monotonic() - start
        if error := IncompleteResultsError.about(summary):
            raise error
        return summary

    def _attempt(
        self,
        classifier: Classifier,
        progress: Callable[[int], None] | None,
        report: Callable[[str], None],
    ) -> Summary:
        self._check_parent_column(bool(classifier.parents))
        columns = self.columns.or_else(classifier.columns)
        settings = self._settings(columns)
        if self._folder and self._folder.generation() >= self._changes.generation:
            self._changes = self._changes_since(inspect_folder(self._folder))
        changes = self._changes
        is_in_use = classifier.version == changes.earlier.classifier_version
        # Answers from different classifiers or settings must not be mixed unless the user asks.
        if not changes.reclassify and (other := changes.difference(classifier.version, settings)):
            raise ClassifierChangedError.about(other, not (is_in_use or changes.from_now))
        tell_of_unread(self.unread)
        changes.recognise_by_content(columns, with_parents=bool(classifier.parents))

        summary = Summary(new_run(changes.generation), classifier.version, self._needs_ray(columns))
        summary.max_rejected, summary.files = self._max_rejected, len(changes.todo)
        summary.unchanged_files = len(self.files) - summary.files
        summary.moved_files, summary.multi_label = len(changes.moved), classifier.multi_label
        summary.parent_levels = max(map(len, map(class_path, classifier.parents)), default=0)
        if self._folder and is_in_use and not changes.need_a_commit:
            # The last run may have died before it could clean up.
            self._folder.delete_obsolete(changes.earlier, changes.state.listing)
            summary.describe_folder(changes.earlier, changes)
        else:
            answerer = Answerer(classifier, self.effort, self._detail)
            rows = ResultRows(
                list(changes.todo), columns, summary.run, classifier.version, bool(self._folder)
            )
            with self._workers_for(answerer, summary.on_ray, report) as workers:
                near = workers.map_near(self.out)
                output = (
                    FolderOutput(self._folder, changes, settings, summary, rows, classifier, near)
                    if self._folder
                    else FileOutput(self.out, summary, rows)
                )
                with output.open():
                    show = progress or (lambda _: None)
                    self._classify(workers, answerer, columns, output, summary, show)
        return summary

    def _changes_since(self, state: FolderState) -> Changes:
        return Changes(state, self.records, self.files, self._permissions)

    def _corpus(self) -> list[Location] | None:
        """This run's input, and the folder's other inputs that are still there."""
        changes = self._changes
        others = sorted(changes.entries.keys() - changes.files.keys() - changes.missing)
        return [*([self.records] if self.files else []), *map(Location, others)] or None

    def _tidy_up(self, summary: Summary) -> None:
        if self._changes.prune and not summary.lost_parts:
            erase_decisions_on_absent_records(self.out)
            erase_absent_files_from_reports(self.out)
        settle(self.out)
        if replaced := summary.replaced_classifier:
            tell_of_void_threshold(self.out, replaced)
            if self._has_fitted:
                FittedClassifiers(self.out).keep_only((summary.classifier_version, replaced))

    def _check_parent_column(self, has_parents: bool) -> None:
        if self.columns.parent and not has_parents:
            raise MasmError(
                "--parent-column needs classes that have parents, such as 'Contract > Lease', and "
                "these have none."
            )

    def _settings(self, columns: Columns) -> dict[str, object]:
        """What shapes the results besides the classifier."""
        return {
            "effort": self.effort.value,
            "id_column": columns.id,
            "text_column": list(columns.text),
            "encoding": columns.encoding,
            **self._detail._asdict(),
            # Only if it is named, so that the settings that earlier versions stored still match.
            **({"parent_column": columns.parent} if columns.parent else {}),
        }

    def _scan(self, state: FolderState) -> Scan:
        try:
            return scan_record_files(self.records)
        except (MissingFileError, NothingReadableError) as error:
            # An inbox that fed earlier runs may be empty tonight. A local one must still exist.
            root = search_root(self.records)
            fed = any(Location(entry.path).is_inside(root) for entry in state.manifest.inputs)
            if fed and (root.exists() or not root.is_local):
                return Scan([], error.unread if isinstance(error, NothingReadableError) else [])
            raise

    def _look_for_records(self, columns: Columns) -> bool:
        """Whether there is a record to classify. Reading one also checks the column names."""
        faults: list[MasmError] = []
        for file in self._changes.todo.values():
            blocks = read_records(file, columns, with_parents=bool(columns.parent))
            if any(read := ReadAttempt(blocks)):
                return True
            if read.error:
                faults.append(read.error)
        if self._changes.is_first_run:
            raise faults[0] if faults else MasmError(f"{self.records} has no records.")
        return False

    def _needs_ray(self, columns: Columns) -> bool:
        if not (self._has_records(columns) and (todo := self._changes.todo.values())):
            return False
        if self._use_ray is not None:
            return self._use_ray
        if cluster_address(self._address) or self._workers or not self.records.is_local:
            return True
        # One thread can read and write one file for all the students of a small machine.
        has_few_cores = (os.process_cpu_count() or 1) <= MOST_THREADS
        if len(todo) == 1 and has_few_cores and self.effort is not Effort.THOROUGH:
            return False
        return sum(file.size for file in todo) >= SMALL_INPUT_BYTES

    def _workers_for(
        self, answerer: Answerer, with_ray: bool, report: Callable[[str], None]
    ) -> AbstractContextManager[Workers]:
        size = sum(file.size for file in self._changes.todo.values())
        work = Workload(size, answerer.teacher_share)
        if not with_ray:
            return nullcontext(InProcess(work))
        from masm_ray.bulk.ray_data import on_ray

        return on_ray(work, self._address, self._workers, report)

    def _classify(
        self,
        workers: Workers,
        answerer: Answerer,
        columns: Columns,
        output: FileOutput | FolderOutput,
        summary: Summary,
        progress: Callable[[int], None],
    ) -> None:
        paths, folder = list(self._changes.todo), self.out if self._folder else None
        inputs = inputs_left(self._changes.todo, output.done, output.totals)
        if folder:
            near_the_input = workers.map_near(self.records)
            inputs = list(with_splits(inputs, columns, workers.readers, near_the_input))
        with_parents = bool(answerer.classifier.parents)
        reader = Reader(inputs, columns, not folder, keeps_cells(self.out), with_parents)
        with closing(workers.receipts(reader, Steps(answerer, output.write, folder))) as receipts:
            for receipt in receipts if inputs else ():
                output.accept(receipt)
                for source, records, notices, fault in receipt.endings:
                    for notice in notices:
                        give_notice(notice)
                    if fault:
                        output.mark_unreadable(paths[source], fault)
                    elif records is not None:
                        output.totals[paths[source]] = records
                if receipt.counts.read:
                    progress(summary.read)
        for path in paths:
            is_whole = summary.read_by_file[path] == output.totals.get(path)
            if not (is_whole or path in summary.unreadable):
                output.mark_unreadable(path, f"{path} changed while it was being read.")
