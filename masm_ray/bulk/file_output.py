"""A run into a single file, which is replaced whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.bulk.batches import Batch
from masm_ray.bulk.receipts import Receipt
from masm_ray.bulk.repeats import SeenIds
from masm_ray.bulk.rows import ResultRows
from masm_ray.bulk.summary import Counts, Summary
from masm_ray.errors import MasmError
from masm_ray.records import open_result_file
from masm_ray.results.index import IDS_SHOWN
from masm_ray.results.recovery import RowRanges
from masm_ray.results.schema import rejects_of
from masm_ray.storage import Location


def companion(out: Location, ending: str) -> Location:
    """`results.csv` has `results.csv.rejects.csv` beside it."""
    return out.parent / f"{out.name}.{ending}"


class FileOutput:
    """It is used as a `FolderOutput` is, but only this process may `write`, and in input order.

    It resumes nothing, so `done` stays empty.
    """

    def __init__(self, out: Location, summary: Summary, rows: ResultRows) -> None:
        self._out, self._summary, self._rows = out, summary, rows
        self._ids = SeenIds()
        self.done: dict[str, RowRanges] = {}
        self.totals: dict[str, int] = {}

    @contextmanager
    def open(self) -> Iterator[None]:
        summary = self._summary
        rejects = summary.rejects = companion(self._out, "rejects.csv")
        with open_result_file(self._out) as self._results:
            with open_result_file(rejects, even_if_empty=rejects.exists()) as self._rejects:
                yield
                if any(summary.read_by_file[path] for path in summary.unreadable):
                    for file in (self._results, self._rejects):
                        file.leave_out(pc.field("source_file").isin(list(summary.unreadable)))
                    self._recount()
                summary.check_some_were_read()
            summary.check_rejects()

    def write(self, batch: Batch) -> Receipt:
        if not len(batch.rows):
            return Receipt(Counts(), batch.endings)
        results = self._rows.of(batch.rows)
        self._results.write(results)
        self._rejects.write(rejects_of(results))
        return Receipt(self._count(results), batch.endings)

    def accept(self, receipt: Receipt) -> None:
        self._summary.add(receipt.counts)

    def mark_unreadable(self, path: str, reason: str) -> None:
        if self._out.exists():
            raise MasmError(
                f"{reason} {self._out} may hold that file's results, so it was not replaced: "
                "fix the file, or choose a new --out to classify the rest."
            )
        self._summary.unreadable.setdefault(path, reason)

    def _count(self, results: pa.Table) -> Counts:
        summary, repeats = self._summary, self._ids.add(results["id"])
        summary.repeated_ids += len(repeats)
        summary.some_repeated_ids += repeats[
            : IDS_SHOWN - len(summary.some_repeated_ids)
        ].to_pylist()
        return Counts.of(results, summary.multi_label)

    def _recount(self) -> None:
        summary, self._ids = self._summary, SeenIds()
        vars(summary).update(vars(Counts()), repeated_ids=0, some_repeated_ids=[])
        for results in self._results.tables():
            summary.add(self._count(results))
