"""The read and classify steps, which are the same with Ray and without it."""

import heapq
import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.classifier import Classifier
from masm_ray.classifier.answers import Detail
from masm_ray.effort import Effort
from masm_ray.records import Columns, read_records
from masm_ray.records.reader import RECORD_SCHEMA, ReadAttempt
from masm_ray.results.hashing import parent_hashes, text_hashes
from masm_ray.results.schema import UNKNOWN_PARENT
from masm_ray.storage import StoredFile
from masm_ray.text.terms import Array

NO_WORDS = "the text has no words"

# At most a few seconds of work, so that workers finish together and progress shows.
BATCH_BYTES = {Effort.FAST: 8 * 2**20, Effort.BALANCED: 8 * 2**20, Effort.THOROUGH: 2**18}


class EndOfFile(NamedTuple):
    """Sent once a file has been read. `fault` is the error that cut it short, if there was one."""

    source: int
    records: int
    notices: list[str]
    fault: str | None


def ends_of_files(batch: pa.Table) -> list[EndOfFile]:
    return [EndOfFile(*fields) for fields in json.loads(batch.schema.metadata[b"endings"])]


@dataclass(frozen=True)
class Reader:
    """Reads files in turn, as batches. Each row's `source` is its file's key in `files`.

    A file's `EndOfFile` is in the metadata of the batch with its last rows, or of a later one.
    `done` has, for each source, a mask by row number of the records to skip.
    """

    files: dict[int, StoredFile]
    columns: Columns
    keep_columns: bool
    batch_bytes: int
    done: dict[int, Array] = field(default_factory=dict)
    typed_cells: bool = False
    with_parents: bool = False

    @property
    def is_local(self) -> bool:
        return any(file.location.is_local for file in self.files.values())

    def batches(self) -> Iterator[pa.Table]:
        """Records in input order, with roughly `batch_bytes` of text a batch, across files."""
        waiting: list[pa.Table] = []
        endings: list[EndOfFile] = []
        waiting_bytes = 0
        for piece in self._pieces():
            if isinstance(piece, EndOfFile):
                endings.append(piece)
                continue
            if waiting and piece.schema != waiting[0].schema:
                yield self._batch(waiting, endings)
                waiting, endings, waiting_bytes = [], [], 0
            waiting.append(piece)
            waiting_bytes += piece.nbytes
            if waiting_bytes >= self.batch_bytes // 2:
                yield self._batch(waiting, endings)
                waiting, endings, waiting_bytes = [], [], 0
        if waiting or endings:
            yield self._batch(waiting, endings)

    def split(self, count: int) -> list[Reader]:
        """At most `count` readers with about the same number of bytes each."""
        shares: list[dict[int, StoredFile]] = [{} for _ in range(count)]
        loads = [(0, share) for share in range(count)]
        for source, file in sorted(self.files.items(), key=lambda item: -item[1].size):
            load, share = loads[0]
            shares[share][source] = file
            heapq.heapreplace(loads, (load + file.size, share))
        return [replace(self, files=share) for share in shares if share]

    def _pieces(self) -> Iterator[pa.Table | EndOfFile]:
        for source, file in self.files.items():
            blocks = read_records(
                file, self.columns, self.keep_columns, self.typed_cells, self.with_parents
            )
            records, read = 0, ReadAttempt(blocks)
            for block in read:
                records += len(block)
                yield from self._pieces_to_do(block, source)
            yield EndOfFile(source, records, read.notices, str(read.error) if read.error else None)

    def _pieces_to_do(self, block: pa.Table, source: int) -> Iterator[pa.Table]:
        block = block.append_column("source", pa.repeat(pa.scalar(source, pa.int64()), len(block)))
        if source in self.done:
            numbers, done = block["row"].to_numpy(), self.done[source]
            block = block.filter((numbers >= len(done)) | ~done.take(numbers, mode="clip"))
        pieces = max(1, round(block["text"].nbytes / self.batch_bytes))
        rows = max(1, -(-len(block) // pieces))
        return (block.slice(start, rows) for start in range(0, len(block), rows))

    def _batch(self, pieces: list[pa.Table], endings: list[EndOfFile]) -> pa.Table:
        pieces = pieces or [RECORD_SCHEMA.append(pa.field("source", pa.int64())).empty_table()]
        batch = pieces[0] if len(pieces) == 1 else pa.concat_tables(pieces).combine_chunks()
        return batch.replace_schema_metadata({"endings": json.dumps(endings)})


def classify_batch(
    batch: pa.Table, classifier: Classifier, effort: Effort, detail: Detail
) -> pa.Table:
    """Swap the batch's `text` and `problem` for the answers, a `reason` and a `text_hash`.

    If it has a `parent`, that restricts the answers, and is swapped for a `parent_hash`.
    """
    parents = batch["parent"].combine_chunks() if "parent" in batch.column_names else None
    answers = classifier.answer(batch["text"], effort, detail, parents)
    rejected = pc.equal(answers["status"], "rejected")
    reason = pc.coalesce(batch["problem"], pc.if_else(rejected, NO_WORDS, None))
    results = batch.drop_columns(["text", "problem"])
    if parents is not None:
        unknown = pa.array(classifier.unknown_parents(parents))
        reason = pc.coalesce(reason, pc.if_else(unknown, UNKNOWN_PARENT, None))
        results = results.drop_columns("parent")
        results = results.append_column("parent_hash", parent_hashes(batch["parent"]))
    results = results.append_column("reason", reason)
    for name in answers.column_names:
        results = results.append_column(name, answers[name])
    return results.append_column("text_hash", text_hashes(batch["text"]))
