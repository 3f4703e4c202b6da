"""A run into a folder of results: its new rows, the earlier ones that stay, and the commit."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from masm_ray.bulk.changes import Changes
from masm_ray.bulk.filed import FiledAnswers
from masm_ray.bulk.receipts import Receipt
from masm_ray.bulk.revision import Revision
from masm_ray.bulk.rows import ResultRows
from masm_ray.bulk.staging import Stager
from masm_ray.bulk.summary import Counts, Summary
from masm_ray.classifier import Classifier
from masm_ray.errors import MasmError
from masm_ray.results.folder import ResultFolder
from masm_ray.results.index import RecordIndex
from masm_ray.results.ledger import as_content
from masm_ray.results.manifest import InputEntry, Manifest, PartEntry
from masm_ray.results.parts import Excerpt, PartWriter, Reading, StagedPart, in_groups, work_of
from masm_ray.results.recovery import Recovery, RowRanges
from masm_ray.results.schema import added_fields
from masm_ray.results.succession import note_succession
from masm_ray.storage.backend import StoreUnreachableError
from masm_ray.tasks import MapTasks

SMALL_PART_ROWS = 20_000  # parts with fewer are merged before the commit


class AmendedMeanwhileError(MasmError):
    """Decisions were written into the parts during the run. It can resume from what it staged."""


class FolderOutput:
    """Inside `open()`, any process may `write` batches. Its end commits the accepted receipts.

    `done` has, for each input, the records that an unfinished run already classified. `totals`
    counts the records of each input whose length is known.
    """

    def __init__(
        self,
        folder: ResultFolder,
        changes: Changes,
        settings: dict[str, object],
        summary: Summary,
        rows: ResultRows,
        classifier: Classifier,
        map_tasks: MapTasks,
    ) -> None:
        self._folder, self._changes, self._settings = folder, changes, settings
        self._summary, self._classifier, self._map = summary, classifier, map_tasks
        self._added = added_fields(classifier)
        work = work_of(summary.classifier_version, settings)
        inputs = {path: (file.size, file.stamp) for path, file in changes.todo.items()}
        self._writer = PartWriter(folder, summary.run, work, inputs)
        self._staged: list[StagedPart] = []
        self.write = Stager(rows, self._writer, summary.multi_label)
        self.done: dict[str, RowRanges] = {}
        self.totals: dict[str, int] = {}

    @contextmanager
    def open(self) -> Iterator[None]:
        """If the block fails, what was written stays staged for the next run to take over."""
        self._summary.rejects = self._folder.rejects
        try:
            recovery = Recovery(self._writer, self._map)
            self.done, self.totals = recovery.done, recovery.totals
            for receipt in self._map(self.write.take_over, list(in_groups(recovery.excerpts))):
                self.accept(receipt)
            self._summary.resumed = self._summary.read
            yield
            self._commit()
        except BaseException as error:
            winner = None
            # After a failure of the store, more requests would only make the user wait.
            if not isinstance(error, StoreUnreachableError):
                with suppress(MasmError):
                    winner = self._folder.discard_if_overtaken(self._summary.run)
            if winner and isinstance(error, MasmError | FileExistsError):
                if winner.is_amendment:
                    raise AmendedMeanwhileError from None
                raise MasmError(
                    f"Another run saved its results in {self._folder.location} first, so this "
                    "run's were discarded."
                ) from None
            raise

    def accept(self, receipt: Receipt) -> None:
        self._summary.add(receipt.counts)
        if receipt.part:
            self._staged.append(receipt.part)

    def mark_unreadable(self, path: str, reason: str) -> None:
        """Leave this input out, with any of its rows that were written before the error."""
        self._summary.unreadable.setdefault(path, reason)

    def _commit(self) -> None:
        summary, changes = self._summary, self._changes
        new = [part.entry for part in sorted(self._staged, key=lambda part: part.start)]
        read = self._entries_of_this_run()
        summary.copies = [path for path, entry in read.items() if entry.is_copy]
        left_out = {*summary.copies, *summary.unreadable}
        self._uncount(new, left_out)
        if changes.is_first_run:
            summary.check_some_were_read()
        summary.check_rejects()

        before = changes.entries
        unchanged = {
            path
            for path in read.keys() & before.keys()
            if (path in changes.unchanged or before[path].content == read[path].content)
            and not before[path].is_copy
        }
        index = RecordIndex(self._folder, changes.earlier, summary.run, self._map)
        revision = Revision(self._folder, summary.run, changes, index, self._map)
        new = index.add(self._merged(new))
        # A copy's rows can replace earlier ones too, so they are taken out only afterwards.
        summary.superseded = revision.replace_with(new, read, unchanged)
        kept = changes.kept_classifiers(summary.classifier_version)
        filed = FiledAnswers(revision.replaced(kept))
        if changes.prune:
            summary.pruned_by_file = revision.prune()
        new = index.add([self._with_filed(part, filed) for part in self._without(new, left_out)])
        whole, excerpts = revision.what_stays(self._added)
        old = index.add(whole + self._rewritten(list(in_groups(excerpts))))
        summary.repeated_ids, summary.some_repeated_ids = index.repeats(new, old)
        index.compact(old + new, purge=changes.prune)

        lost_parts = revision.lost_parts({path for path in unchanged if not before[path].gone})
        incomplete = {path for part in lost_parts for path in part.sources}
        entries = self._all_entries(read, incomplete, *revision.counts_by_file())
        rows_by_classifier = revision.counts_by_classifier()
        for piece in (piece for part in new for piece in part.pieces):
            rows_by_classifier[piece.snapshot.classifier_version] += piece.rows
        now, earlier = datetime.now(UTC).isoformat(timespec="seconds"), changes.earlier
        is_same_classifier = earlier.classifier_version == summary.classifier_version
        replaced = None if is_same_classifier else earlier.classifier_version or None
        manifest = Manifest(
            generation=changes.generation,
            run=summary.run,
            finished_at=now,
            classifier_version=summary.classifier_version,
            settings=self._settings,
            inputs=sorted(entries, key=lambda entry: entry.path),
            parts=old + new,
            rows_by_classifier=dict(rows_by_classifier),
            lost_parts=lost_parts,
            unreadable=summary.unreadable,
            index=index.levels,
            classes=self._classifier.examples.described_names,
            multi_label=summary.multi_label,
            classifier_since=earlier.classifier_since if is_same_classifier else now,
            previous_classifier=replaced or earlier.previous_classifier,
            kept_classifiers=kept,
        )
        self._folder.quarantine(changes.state.damaged)
        summary.describe_folder(self._folder.commit(manifest), changes)
        summary.replaced_classifier = replaced
        note_succession(self._folder.location, manifest)

    def _with_filed(self, part: PartEntry, filed: FiledAnswers) -> PartEntry:
        if not filed:
            return part
        rows, count = filed.put_into(before := self._excerpt(part).read())
        if not count:
            return part
        self._summary.kept_answers += count
        for each, times in (before, -1), (rows, 1):
            self._summary.add(Counts.of(each, self._summary.multi_label), times)
        # It names no inputs, so a later run cannot take these answers for the new classifier's.
        return replace(self._writer, inputs={}).stage(rows).entry

    def _uncount(self, parts: Sequence[PartEntry], paths: set[str]) -> None:
        mixed = (part for part in parts if not paths.isdisjoint(part.sources))
        excerpts = [self._excerpt(part, set(part.sources) - paths) for part in mixed]
        for counts in self._map(self.write.count, excerpts):
            self._summary.add(counts, times=-1)

    def _merged(self, parts: Sequence[PartEntry]) -> list[PartEntry]:
        small = (part for part in parts if part.rows < SMALL_PART_ROWS)
        groups = [group for group in in_groups(small) if len(group) > 1]
        merged = self._rewritten([list(map(self._excerpt, group)) for group in groups])
        gone = {part.name for group in groups for part in group}
        return [part for part in parts if part.name not in gone] + merged

    def _without(self, parts: Sequence[PartEntry], paths: set[str]) -> list[PartEntry]:
        whole = [part for part in parts if paths.isdisjoint(part.sources)]
        rest = (self._excerpt(part, paths) for part in parts if not paths.isdisjoint(part.sources))
        return whole + self._rewritten(list(in_groups(each for each in rest if each.rows)))

    def _excerpt(self, part: PartEntry, without: Collection[str] = ()) -> Excerpt:
        """Of one of this run's parts, without the rows of these inputs."""
        run = self._summary.run
        rows = sum(piece.rows for piece in part.pieces if piece.snapshot.path not in without)
        readings = frozenset((path, run) for path in part.sources if path in without)
        return Excerpt(self._folder.place_of(part.name, run), rows, readings)

    def _rewritten(self, groups: Sequence[Sequence[Excerpt]]) -> list[PartEntry]:
        rewrite = partial(self._writer.rewrite, added=self._added)
        return [part.entry for part in self._map(rewrite, groups)]

    def _entries_of_this_run(self) -> dict[str, InputEntry]:
        summary, changes = self._summary, self._changes
        digests, with_ids = Counter[Reading](), set[str]()
        for part in self._staged:
            digests.update(part.digests)
            with_ids.update(piece.snapshot.path for piece in part.entry.pieces if piece.with_ids)
        known = {changes.entries[path].content for path in changes.originals}
        entries = {}
        for path, file in changes.todo.items():
            if path in summary.unreadable:
                continue
            read, rejected = summary.read_by_file[path], summary.rejected_by_file[path]
            content = as_content(digests[path, summary.run])
            # A single record with no id is no copy: two people may send the same few words.
            is_copy = content in known and (read > 1 or path in with_ids)
            known.add(content)
            entries[path] = InputEntry(
                *(path, file.size, file.stamp, summary.run, summary.classifier_version),
                *(read, read - rejected, rejected),
                current=0 if is_copy else read,
                content=content,
                is_copy=is_copy,
            )
        return entries

    def _all_entries(
        self,
        read: dict[str, InputEntry],
        incomplete: set[str],
        current: Counter[str],
        gone: Counter[str],
    ) -> Iterator[InputEntry]:
        changes = self._changes
        yield from (replace(entry, gone=gone[path]) for path, entry in read.items())
        settings_differ = changes.difference(self._summary.classifier_version, self._settings)
        is_due = settings_differ or (changes.reclassify and changes.earlier.kept_classifiers)
        for path, entry in changes.entries.items():
            matters = current[path] or gone[path] or path in changes.files or path in incomplete
            if path not in read and matters:
                outdated = bool(entry.outdated or is_due or current[path] < entry.current)
                yield replace(entry, current=current[path], gone=gone[path], outdated=outdated)
