"""The write step of a run into a folder. It runs wherever the results are, and returns receipts."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from masm_ray.bulk.batches import Batch
from masm_ray.bulk.receipts import Receipt
from masm_ray.bulk.rows import ResultRows
from masm_ray.bulk.summary import Counts
from masm_ray.results.parts import Excerpt, PartWriter
from masm_ray.results.schema import with_column, with_stored_columns


@dataclass(frozen=True)
class Stager:
    rows: ResultRows
    writer: PartWriter
    multi_label: bool

    def __call__(self, batch: Batch) -> Receipt:
        """Stage a batch of answers as one part."""
        if not len(batch.rows):
            return Receipt(Counts(), batch.endings)
        results, path = self.rows.of(batch.rows), self.rows.path
        totals = {path(each.source): each.records for each in batch.endings if each.records}
        counts = Counts.of(results, self.multi_label)
        return Receipt(counts, batch.endings, self.writer.stage(results, totals))

    def take_over(self, excerpts: Sequence[Excerpt]) -> Receipt:
        """Stage rows of unfinished runs as this run's."""
        results = with_stored_columns(*(excerpt.read() for excerpt in excerpts))
        results = with_column(results, "run", pa.repeat(self.writer.run, len(results)))
        return Receipt(Counts.of(results, self.multi_label), [], self.writer.stage(results))

    def count(self, excerpt: Excerpt) -> Counts:
        return Counts.of(excerpt.read(), self.multi_label)
