"""A run into a folder of results: its new rows, the earlier ones that stay, and the commit."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime

import pyarrow as pa

from masm_ray.bulk.changes import Changes
from masm_ray.bulk.revision import Revision
from masm_ray.bulk.summary import Summary
from masm_ray.errors import MasmError
from masm_ray.results.folder import ResultFolder
from masm_ray.results.manifest import InputEntry, Manifest
from masm_ray.results.parts import PartWriter
from masm_ray.storage.backend import StoreUnreachableError
from masm_ray.text.terms import Array


class FolderOutput:
    """Write rows inside `open()`, which commits them at its end.

    `done` has, for each input, a mask by row number of the records that an unfinished run already
    classified. `totals` counts the records of each input that has been read to its end. `added`
    are the columns that only some kinds of classifier give, and this run's does.
    """

    def __init__(
        self,
        folder: ResultFolder,
        changes: Changes,
        settings: dict[str, object],
        summary: Summary,
        added: list[pa.Field],
    ) -> None:
        self._folder, self._changes, self._settings = folder, changes, settings
        self._summary, self._added = summary, added
        work = json.dumps([summary.classifier_version, settings], sort_keys=True)
        self._writer = PartWriter(folder, summary.run, work, changes.todo)
        self.done: dict[str, Array] = {}
        self.totals = self._writer.totals

    @contextmanager
    def open(self) -> Iterator[None]:
        """If the block fails, what it wrote stays staged for the next run to take over."""
        self._summary.rejects = self._folder.rejects
        try:
            self._revision = Revision(self._folder, self._changes)
            self._ledgers = self._revision.ledgers_for_new_rows()
            for results in self._writer.recover(self.done):
                self.write(results)
                self._summary.resumed += len(results)
            yield
            self._commit()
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
                    f"Another run saved its results in {self._folder.location} first, so this "
                    "run's were discarded."
                ) from None
            raise

    def write(self, results: pa.Table) -> None:
        self._writer.write(results)
        self._summary.count(results)
        for ledger in self._ledgers:
            ledger.add(results)

    def mark_unreadable(self, path: str, reason: str) -> None:
        """Leave this input out, with any of its rows that were written before the error."""
        self._summary.unreadable[path] = reason

    def _commit(self) -> None:
        summary, changes, revision = self._summary, self._changes, self._revision
        self._writer.flush()
        read = self._entries_of_this_run()
        summary.copies = [path for path, entry in read.items() if entry.is_copy]
        left_out = {*summary.copies, *summary.unreadable}
        if any(summary.read_by_file[path] for path in left_out):
            self._writer.remove_rows_of(left_out)
            summary.recount(self._writer.staged())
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
        failed = set(summary.unreadable)
        summary.superseded = revision.replace_with(self._ledgers, read, unchanged, failed)
        if changes.prune:
            summary.pruned_by_file = revision.prune()
        for ids in revision.repeats_among(self._ledgers[0], read.keys() - left_out):
            summary.count_repeats(ids)
        whole_parts = revision.carry_over(self._writer.write, self._added)
        self._writer.flush()

        lost_parts = revision.lost_parts({path for path in unchanged if not before[path].gone})
        incomplete = {path for part in lost_parts for path in part.sources}
        new_rows = Counter({summary.classifier_version: summary.read})
        manifest = Manifest(
            generation=changes.generation,
            run=summary.run,
            finished_at=datetime.now(UTC).isoformat(timespec="seconds"),
            classifier_version=summary.classifier_version,
            settings=self._settings,
            inputs=sorted(self._all_entries(read, incomplete), key=lambda entry: entry.path),
            parts=whole_parts + self._writer.parts,
            rows_by_classifier=dict(revision.counts_by_classifier() + new_rows),
            lost_parts=lost_parts,
            unreadable=summary.unreadable,
        )
        self._folder.quarantine(changes.state.damaged)
        self._folder.commit(manifest, self._writer.parts)
        summary.describe_folder(manifest, changes)

    def _entries_of_this_run(self) -> dict[str, InputEntry]:
        summary, changes = self._summary, self._changes
        known = {changes.entries[path].content for path in changes.originals}
        entries = {}
        for path, file in changes.todo.items():
            if path in summary.unreadable:
                continue
            read, rejected = summary.read_by_file[path], summary.rejected_by_file[path]
            content = self._ledgers[0].content(path, summary.run)
            # A single record with no id is no copy: two people may send the same few words.
            is_copy = content in known and (read > 1 or path in self._ledgers[0].files_with_ids)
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
        self, read: dict[str, InputEntry], incomplete: set[str]
    ) -> Iterator[InputEntry]:
        changes = self._changes
        current, gone = self._revision.counts_by_file()
        yield from (replace(entry, gone=gone[path]) for path, entry in read.items())
        settings_differ = changes.difference(self._summary.classifier_version, self._settings)
        for path, entry in changes.entries.items():
            matters = current[path] or gone[path] or path in changes.files or path in incomplete
            if path not in read and matters:
                outdated = bool(entry.outdated or settings_differ or current[path] < entry.current)
                yield replace(entry, current=current[path], gone=gone[path], outdated=outdated)
