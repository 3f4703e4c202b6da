"""Large Parquet and JSON Lines files, as splits that separate readers can take.

Joined, the splits give the records of the whole file, with the same ids and numbers. Every byte
is read in a task, so that the caller can be a cluster's driver.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from masm_ray.errors import MasmError
from masm_ray.notices import notices_sent_to
from masm_ray.records import limits
from masm_ray.records.byte_ranges import chunks_in, last_line_start, read_range
from masm_ray.records.columns import Columns
from masm_ray.records.decoding import encoding_of
from masm_ray.records.formats import JSON_SUFFIXES, PARQUET_SUFFIX, json_records, parquet
from masm_ray.records.lines import whole_lines
from masm_ray.records.reader import read_blocks, source_of, with_default_fallback
from masm_ray.records.source import Source
from masm_ray.storage import StoredFile
from masm_ray.storage.backend import StoreUnreachableError
from masm_ray.tasks import MapTasks, in_threads

_HEAD_BYTES = 1 << 20


@dataclass(frozen=True)
class Split:
    """Consecutive records of one file, for `read_records` with the columns that it was made for."""

    span: range  # bytes of JSON Lines, or row groups of Parquet
    size: int  # about how many of the file's bytes it takes
    rows: int
    first_row: int = 1
    first_line: int = 1
    absent: tuple[str, ...] = ()  # optional column names that give way to the defaults
    notices: tuple[str, ...] = ()  # about the whole file, so only its first split has any


class _Head(NamedTuple):
    absent: tuple[str, ...]
    notices: tuple[str, ...]


class _Part(NamedTuple):
    span: range
    size: int
    rows: int
    lines: int
    first_not_ascii: int | None = None  # the number of a block of the file


class _DoubtfulError(MasmError):
    """The splits might not give the records of the whole file."""


def split_file(
    file: StoredFile, columns: Columns, split_bytes: int, map_tasks: MapTasks = in_threads
) -> list[Split]:
    """Two or more splits of about `split_bytes`, in order; or none, if the file is read whole.

    `map_tasks` is like `map`, and may run the calls in other processes. A file that cannot be read
    has no splits, so that reading it whole reports the cause.
    """
    name = file.location.name.lower()
    if file.size <= split_bytes or not name.endswith((*JSON_SUFFIXES, PARQUET_SUFFIX)):
        return []

    def run[Result](task: Callable[[Any], Result], items: list[Any]) -> list[Result]:
        attempts = map_tasks(partial(_unless_unreadable, task), items)
        results = [result for result in attempts if result is not None]
        if len(results) < len(items):
            raise _DoubtfulError
        return results

    try:
        [head] = run(partial(_head, file), [columns])
        if name.endswith(PARQUET_SUFFIX):
            [parts] = run(partial(_row_groups, file), [split_bytes])
        else:
            parts = run(partial(_counted, file), _byte_spans(file.size, split_bytes))
            # The first bytes that are not ASCII decide the encoding, wherever they are.
            found = [part.first_not_ascii for part in parts if part.first_not_ascii is not None]
            if found and not columns.encoding:
                run(partial(_check_encoding, source_of(file, columns)), found[:1])
    except _DoubtfulError:
        return []
    splits = list(_numbered(parts, head))
    return splits if len(splits) > 1 else []


def _numbered(parts: list[_Part], head: _Head) -> Iterator[Split]:
    row = line = 1
    for span, size, rows, lines, _ in parts:
        if rows:
            yield Split(span, size, rows, row, line, head.absent, head.notices if row == 1 else ())
        row, line = row + rows, line + lines


def _unless_unreadable[Result](task: Callable[[Any], Result], item: Any) -> Result | None:
    try:
        with notices_sent_to(lambda _: None):
            return task(item)
    except StoreUnreachableError:
        raise
    except MasmError:
        return None


def _head(file: StoredFile, columns: Columns) -> _Head:
    """Check the columns against the file's first block, as a reader of the whole file would."""

    def checked(own: Columns) -> Iterator[Columns]:
        source = source_of(file, own, with_parents=True)
        if not file.location.name.lower().endswith(PARQUET_SUFFIX):
            with file.location.open_input() as stream:
                if not json_records.starts_as_lines(read_range(stream, 0, _HEAD_BYTES), source):
                    raise _DoubtfulError
            _check_encoding(source, 0)
        block = next(read_blocks(source), None)
        if block is None or not block.table.num_columns:
            raise _DoubtfulError
        yield own

    notices: list[str] = []
    with notices_sent_to(notices.append):
        [own] = with_default_fallback(file, columns, checked)
    return _Head(tuple(name for name in columns.names if name not in own.names), tuple(notices))


def _check_encoding(source: Source, block: int) -> bool:
    start = block * limits.BLOCK_BYTES
    with source.file.location.open_input() as stream:
        chunk = read_range(stream, start, start + limits.BLOCK_BYTES)
    if encoding_of(chunk, source) not in (None, "utf-8"):
        raise _DoubtfulError
    return True


def _row_groups(file: StoredFile, split_bytes: int) -> list[_Part]:
    parts: list[_Part] = []
    for index, (rows, size) in enumerate(parquet.row_groups(file)):
        if parts and parts[-1].size + size // 2 <= split_bytes:
            last = parts.pop()
            start, size, rows = last.span.start, last.size + size, last.rows + rows
        else:
            start = index
        parts.append(_Part(range(start, index + 1), size, rows, rows))
    return parts


def _byte_spans(size: int, split_bytes: int) -> list[range]:
    """Whole blocks where possible: then a split's blocks are the very ones of the whole file."""
    step = split_bytes // limits.BLOCK_BYTES * limits.BLOCK_BYTES or split_bytes
    return [range(*ends) for ends in pairwise([*range(0, size, step), size])]


def _counted(file: StoredFile, near: range) -> _Part:
    """The lines that end in these bytes."""
    with file.location.open_input() as stream:
        end = near.stop if near.stop == file.size else last_line_start(stream, near)
        if end is None:
            return _Part(range(0), 0, 0, 0)
        span = range(last_line_start(stream, range(near.start)) or 0, end)
        first_block, not_ascii = span.start // limits.BLOCK_BYTES, list[int]()

        def chunks() -> Iterator[bytes]:
            for block, chunk in enumerate(chunks_in(stream, span), first_block):
                if b"\0" in chunk:  # It may be taken for UTF-16.
                    raise _DoubtfulError
                if not not_ascii and not chunk.isascii():
                    not_ascii.append(block)
                yield chunk

        rows = lines = 0
        for piece in whole_lines(chunks()):
            texts = piece.splitlines(keepends=True)
            if len(texts) != piece.count(b"\n"):  # A lone CR ends a line only in a messy block.
                raise _DoubtfulError
            lines += len(texts)
            rows += len(texts) - sum(map(bytes.isspace, texts))
    return _Part(span, len(span), rows, lines, min(not_ascii, default=None))
