"""The rows of a Parquet file in tables of about one block, in linear time and bounded memory.

A row group's dictionary holds each text once, so the sizes in the metadata do not say how much its
rows take. Arrow also copies the whole dictionary into each batch that it leaves dictionary-encoded
("coded" below). So a column is either read decoded, in batches that fit even if every row has its
longest text, or read coded, in very long batches that are then decoded a block at a time.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from masm_ray.records import limits
from masm_ray.records.formats.parquet.nested import decoded_sizes, decoded_type, leaf_types

_BATCH_BYTES = 32 << 20
_BATCH_ROWS = 1024
_CODED_BYTES = 64 << 20  # A row group's column is held whole when it is read coded.
_CODED_BATCH_ROWS = 1 << 20
_SMALL_COLUMN_BYTES = 2 << 20
_SMALL_DICTIONARY_BYTES = 1 << 16
_PROSE_COMPRESSION = 20  # Text that compresses more than this is mostly repeats.
_DICTIONARY = {"PLAIN_DICTIONARY", "RLE_DICTIONARY"}


class _Plan(NamedTuple):
    batch_rows: int
    coded_leaves: frozenset[int]
    coded_batch_rows: int


class _Rows(NamedTuple):
    batch: pa.RecordBatch
    size: int
    oversized: Sequence[int] = ()

    def cut(self, start: int, end: int) -> _Rows:
        oversized = [row - start for row in self.oversized if start <= row < end]
        return _Rows(self.batch[start:end], self.size * (end - start) // len(self.batch), oversized)


class Batches:
    def __init__(self, stream: IO[bytes], groups: range | None = None) -> None:
        self._stream = stream
        self._file = self._open()
        self._groups = range(self._file.num_row_groups) if groups is None else groups
        self._probe = self._open(metadata=self._file.metadata)  # A reader has one batch size.
        self.schema: pa.Schema = self._file.schema_arrow
        self._field_of = [path[0] for path in self._file.reader.column_paths]
        # Arrow gives these as dictionaries whatever it is asked, since they were written so.
        dtypes = (dtype for field in self.schema for dtype in leaf_types(field.type))
        self._always_coded = {i for i, dtype in enumerate(dtypes) if pa.types.is_dictionary(dtype)}

    def tables(self, names: set[str]) -> Iterator[tuple[pa.Table, list[int]]]:
        """Tables of these fields, each with its oversized rows, whose large values are null."""
        schema = pa.schema([field for field in self.schema if field.name in names])
        pending, size = [], 0
        for rows in self._rows(schema):
            pending.append(rows)
            size += rows.size
            if size >= limits.BLOCK_BYTES:
                yield _joined(pending)
                pending, size = [], 0
        if pending:
            yield _joined(pending)

    def _rows(self, schema: pa.Schema) -> Iterator[_Rows]:
        names = set(schema.names)
        leaves = [leaf for leaf, name in enumerate(self._field_of) if name in names]
        for plan, alike in itertools.groupby(self._groups, lambda each: self._plan(each, leaves)):
            fields = {self._field_of[leaf] for leaf in plan.coded_leaves}
            coded = [leaf for leaf in leaves if self._field_of[leaf] in fields]
            plain = [leaf for leaf in leaves if self._field_of[leaf] not in fields]
            if not coded:
                yield from _plain_rows(_batches(self._file, list(alike), plain, plan.batch_rows))
                continue
            file = self._open(metadata=self._file.metadata, read_dictionary=plan.coded_leaves)
            dtypes = [field.type for field in schema if field.name in fields]
            for group in alike:  # Each has a dictionary of its own.
                parts = [_coded_rows(_batches(file, [group], coded, plan.coded_batch_rows), dtypes)]
                if plain:
                    parts.append(_plain_rows(_batches(self._file, [group], plain, plan.batch_rows)))
                yield from _side_by_side(parts, schema)

    def _plan(self, group: int, leaves: list[int]) -> _Plan:
        # Damaged column metadata aborts the process when Python asks for it. Reading no rows
        # meets the same damage first, and raises an error.
        next(_batches(self._probe, [group], leaves, 0), None)
        row_bytes = {leaf: self._row_bytes(group, leaf) for leaf in leaves}
        coded = frozenset(leaf for leaf, size in row_bytes.items() if size is None)
        fields = {self._field_of[leaf] for leaf in coded}
        beside = sum(row_bytes[leaf] or 0 for leaf in leaves if self._field_of[leaf] in fields)
        apart = sum(filter(None, row_bytes.values())) - beside
        return _Plan(_batch_rows(apart, _BATCH_ROWS), coded, _batch_rows(beside, _CODED_BATCH_ROWS))

    def _row_bytes(self, group: int, leaf: int) -> int | None:
        """The memory to allow for each row of this column, or None to read it coded."""
        if leaf in self._always_coded:
            return None
        metadata = self._file.metadata.row_group(group)
        chunk, rows = metadata.column(leaf), max(metadata.num_rows, 1)
        size, values = chunk.total_uncompressed_size, chunk.num_values
        # The most values that one batch can hold: a list may be of any length.
        at_once = min(values, _BATCH_ROWS) if values == rows else values
        if chunk.physical_type != "BYTE_ARRAY" or size * at_once <= _BATCH_BYTES:
            return int(size // rows)
        encodings, longest = set(chunk.encodings), 0
        is_repetitive = size > max(_BATCH_BYTES, _PROSE_COMPRESSION * chunk.total_compressed_size)
        if is_repetitive or "DELTA_BYTE_ARRAY" in encodings:
            longest = min(size, limits.MAX_TEXT_CHARACTERS)
        if encodings & _DICTIONARY:
            if values == rows and _is_small_and_varied(chunk):
                return int(size // 8)  # At worst, a batch is eight times too large.
            longest = max(longest, self._longest_in_dictionary(group, leaf) or size)
            is_codable = not any(encoding.startswith("DELTA") for encoding in encodings)
            if is_codable and size <= _CODED_BYTES < longest * at_once:
                return None
        return int(max(size, longest * values) // rows)

    def _longest_in_dictionary(self, group: int, leaf: int) -> int:
        """The longest value in bytes, or 0 if that is not known."""
        for batch in _batches(self._all_coded, [group], [leaf], 1):
            array = batch.column(0)
            while pa.types.is_nested(array.type):
                array = array.field(0) if pa.types.is_struct(array.type) else array.values
            if pa.types.is_dictionary(array.type):
                return pc.max(pc.binary_length(array.dictionary)).as_py() or 0
            break
        return 0

    @cached_property
    def _all_coded(self) -> pq.ParquetFile:
        return self._open(metadata=self._file.metadata, read_dictionary=range(len(self._field_of)))

    def _open(self, **options: Any) -> pq.ParquetFile:
        # By default Arrow would fetch whole row groups ahead of the reader.
        return pq.ParquetFile(self._stream, pre_buffer=False, buffer_size=1 << 20, **options)


def _batches(
    file: pq.ParquetFile, groups: list[int], leaves: list[int], rows: int
) -> Iterator[pa.RecordBatch]:
    yield from file.reader.iter_batches(rows, groups, column_indices=leaves, use_threads=False)


def _is_small_and_varied(chunk: pq.ColumnChunkMetaData) -> bool:
    """Inspecting such a column's dictionary would take as long as reading its rows."""
    if not chunk.has_dictionary_page or chunk.total_uncompressed_size > _SMALL_COLUMN_BYTES:
        return False
    dictionary_bytes = chunk.data_page_offset - chunk.dictionary_page_offset
    return bool(
        chunk.total_compressed_size - dictionary_bytes > chunk.num_values
        and chunk.total_uncompressed_size < 5 * chunk.total_compressed_size
    )


def _batch_rows(row_bytes: int, limit: int) -> int:
    """The rows in a batch, as a power of two so that similar row groups share a plan."""
    return 1 << (max(min(_BATCH_BYTES // max(row_bytes, 1), limit), 1).bit_length() - 1)


def _plain_rows(batches: Iterator[pa.RecordBatch]) -> Iterator[_Rows]:
    for batch in batches:
        yield _Rows(batch, batch.get_total_buffer_size())


def _coded_rows(batches: Iterator[pa.RecordBatch], dtypes: list[pa.DataType]) -> Iterator[_Rows]:
    for batch in batches:
        is_oversized = decoded_sizes(batch.to_struct_array(), _lengths) > limits.MAX_RECORD_BYTES
        sizes = decoded_sizes(batch.to_struct_array(), _room_to_decode)
        blocks = np.cumsum(sizes) // limits.BLOCK_BYTES
        for rows in np.split(np.arange(len(batch)), np.flatnonzero(np.diff(blocks)) + 1):
            taken = batch.take(pa.array(rows, mask=is_oversized[rows]))
            columns = list(map(_as_stored, taken.columns, dtypes, strict=True))
            oversized = np.flatnonzero(is_oversized[rows]).tolist()
            decoded = pa.record_batch(columns, batch.schema.names)
            yield _Rows(decoded, max(int(sizes[rows].sum()), decoded.nbytes), oversized)


def _lengths(coded: pa.DictionaryArray) -> pa.Array:
    return pc.binary_length(coded.dictionary).take(coded.indices)


def _room_to_decode(coded: pa.DictionaryArray) -> pa.Array:
    """Arrow sets aside the mean length for every row, which is far too much for short ones."""
    mean = coded.dictionary.nbytes // max(len(coded.dictionary), 1)
    return pc.max_element_wise(_lengths(coded), mean // 8)


def _as_stored(array: pa.Array, dtype: pa.DataType) -> pa.Array:
    """As the type that the file gives it, without the dictionary values of other rows."""
    if pa.types.is_dictionary(dtype) and array.dictionary.nbytes <= _SMALL_DICTIONARY_BYTES:
        return array.cast(dtype)
    return array.cast(decoded_type(dtype)).cast(dtype)


def _side_by_side(parts: list[Iterator[_Rows]], schema: pa.Schema) -> Iterator[_Rows]:
    """Join streams of different columns of the same rows, whose batch sizes differ."""
    heads = [next(part, None) for part in parts]
    while len(present := [head for head in heads if head is not None]) == len(parts):
        count = min(len(head.batch) for head in present)
        cuts = [head.cut(0, count) for head in present]
        columns = defaultdict(list)  # Two may have one name.
        for cut in cuts:
            for name, column in zip(cut.batch.schema.names, cut.batch.columns, strict=True):
                columns[name].append(column)
        arrays = [columns[name].pop(0) for name in schema.names]
        batch = pa.RecordBatch.from_arrays(arrays, schema=schema)
        yield _Rows(batch, sum(cut.size for cut in cuts), cuts[0].oversized)
        heads = [
            head.cut(count, len(head.batch)) if len(head.batch) > count else next(part, None)
            for head, part in zip(present, parts, strict=True)
        ]
    if present:
        raise pa.ArrowInvalid("The columns differ in length.")


def _joined(pending: list[_Rows]) -> tuple[pa.Table, list[int]]:
    oversized, start = [], 0
    for rows in pending:
        oversized += [start + row for row in rows.oversized]
        start += len(rows.batch)
    return pa.Table.from_batches([rows.batch for rows in pending]).combine_chunks(), oversized
