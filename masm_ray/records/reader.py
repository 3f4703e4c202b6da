"""Records from a file of any format, in blocks of one shape."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.notices import divert_notices, give_notice
from masm_ray.records.cells import column_as_lines, column_as_text, constant, is_blank
from masm_ray.records.columns import Columns
from masm_ray.records.formats import is_document, reader_for
from masm_ray.records.limits import MAX_TEXT_CHARACTERS, TOO_LONG
from masm_ray.records.source import Block, MissingColumnError, Source
from masm_ray.storage import StoredFile
from masm_ray.storage.backend import StoreUnreachableError

if TYPE_CHECKING:
    from masm_ray.records.splits import Split

KEPT_PREFIX = "input:"
EMPTY_TEXT = "the text is empty"
RECORD_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "text": pa.string(),
        "row": pa.int64(),
        "line": pa.int64(),
        "sheet": pa.string(),
        "problem": pa.string(),
    }
)


def read_records(
    file: StoredFile,
    columns: Columns,
    keep_columns: bool = False,
    typed_cells: bool = True,
    with_parents: bool = False,
    split: Split | None = None,
) -> Iterator[pa.Table]:
    """Stream the file in non-empty blocks of about 8 MB, the same each time, with the columns

    - `id`: as in the file, or `<file name>:<row>` where there is none;
    - `text`: null exactly when there is a `problem`;
    - `row`: 1 for the file's first record, and so on;
    - `line`: where a person finds the record (its first line, or its row in a sheet);
    - `sheet`: the worksheet's name, or null;
    - `problem`: why the record cannot be classified, or null. It never quotes the record.

    `with_parents` adds `parent`, which is null where the cell is blank. A table may lack that
    column unless `columns` names it.

    With `keep_columns`, the file's own columns follow, each named `input:<name>`, and
    `kept_columns` gives them back. They may differ between blocks, as JSON's fields do.
    A workbook's columns have the type `CELL`, or are text (twice as fast) without `typed_cells`.
    A file with no records gives no blocks.

    With a `split` from `split_file`, only its records are read, numbered as in the whole file.
    """

    def source(own: Columns) -> Source:
        plain = source_of(file, own, with_parents)
        return replace(plain, all_columns=keep_columns, typed_cells=typed_cells)

    def whole(own: Columns) -> Iterator[pa.Table]:
        return _records(source(own), with_parents)

    if split is None:
        return with_default_fallback(file, columns, whole)
    own = reduce(Columns.without, split.absent, columns)
    return _records_of_split(replace(source(own), span=split.span), with_parents, split)


def source_of(file: StoredFile, columns: Columns, with_parents: bool = False) -> Source:
    """The file as a source of ids and texts. A column that the user named is required."""
    named = {"id": columns.id} | ({"parent": columns.parent} if with_parents else {})
    return Source(
        file,
        required=(*columns.text_names, *filter(None, named.values())),
        optional=tuple(default for default, name in named.items() if not name),
        columns=columns,
    )


class ReadAttempt:
    """One file's blocks, for a caller that goes on to other files if this one cannot be read.

    Iterating it collects the file's `notices`, and keeps an `error` instead of raising it. An
    unreachable store is still raised, because the file is not to blame.
    """

    def __init__(self, blocks: Iterator[pa.Table]) -> None:
        self.notices: list[str] = []
        self.error: MasmError | None = None
        self._blocks = divert_notices(blocks, self.notices.append)

    def __iter__(self) -> Iterator[pa.Table]:
        try:
            yield from self._blocks
        except StoreUnreachableError:
            raise
        except MasmError as error:
            self.error = error


def with_default_fallback[Item](
    file: StoredFile, columns: Columns, read: Callable[[Columns], Iterator[Item]]
) -> Iterator[Item]:
    """Yield from `read(columns)`, retrying with the default for each optional name not found."""
    errors: list[MissingColumnError] = []
    while True:
        try:
            first = list(islice(items := read(columns), 1))
            break
        except MissingColumnError as error:
            if error.column not in columns.optional or error.column not in columns.names:
                # If the default is missing too, report the name that the user asked for.
                is_fallback = errors and error.column == "text"
                raise (errors[0] if is_fallback else error) from None
            errors.append(error)
            columns = columns.without(error.column)
    for name in (each.column for each in errors):
        give_notice(f"{file.location} has no column '{name}', so the default name is used.")
    yield from first
    yield from items


def _records_of_split(source: Source, with_parents: bool, split: Split) -> Iterator[pa.Table]:
    """A split's numbers hold only for the file as it was listed, so each block checks that."""

    def check_unchanged() -> None:
        now = source.file.location.as_file()
        if now is None or (now.size, now.stamp) != (source.file.size, source.file.stamp):
            raise MasmError(f"{source} changed while it was being read.")

    check_unchanged()
    for notice in split.notices:
        give_notice(notice)
    rows = 0
    for records in _records(source, with_parents, split.first_row, split.first_line):
        check_unchanged()
        if (rows := rows + len(records)) > split.rows:  # These would take another split's numbers.
            break
        yield records
    if rows != split.rows:
        raise MasmError(f"{source} is damaged, or changed while it was being read.")


def _records(
    source: Source, with_parents: bool, next_row: int = 1, first_line: int = 1
) -> Iterator[pa.Table]:
    columns = source.columns
    for block in read_blocks(source):
        rows = pa.array(np.arange(next_row, next_row + len(block)))
        next_row += len(block)
        text, problems = texts_and_problems(block, source)
        records = {
            "id": _ids(column_of(block, source, columns.id_name), source.name, rows),
            "text": text,
            "row": rows,
            "line": pc.add(block.lines, first_line - 1) if first_line > 1 else block.lines,
            "sheet": pa.repeat(pa.scalar(block.sheet, pa.string()), len(block)),
            "problem": problems,
        }
        if with_parents:
            records["parent"] = _parents(column_of(block, source, columns.parent_name))
        yield pa.table(records | (_kept(block.table) if source.all_columns else {}))


def kept_columns(records: pa.Table) -> dict[str, pa.ChunkedArray]:
    """The input's own columns in a block from `read_records`, in order and by their own names."""
    return {
        name.removeprefix(KEPT_PREFIX): records[name]
        for name in records.column_names
        if name.startswith(KEPT_PREFIX)
    }


def read_blocks(source: Source) -> Iterator[Block]:
    with errors_without_records(source):
        if source.file.size or is_document(source.file.location):
            yield from filter(len, reader_for(source.file.location)(source))


def header_of(source: Source) -> list[str]:
    """The names in the file's first block; none if it lacks a required one."""
    if is_document(source.file.location):
        return []
    try:
        block = next(divert_notices(read_blocks(source)), None)
    except MasmError:
        return []
    return [] if block is None else list(block.table.column_names)


@contextmanager
def errors_without_records(source: Source) -> Iterator[None]:
    try:
        yield
    except MasmError:
        raise
    except Exception as error:  # A library's own message may quote the file.
        raise MasmError(f"{source} could not be read ({type(error).__name__}).") from None


def column_of(block: Block, source: Source, name: str) -> pa.ChunkedArray:
    """The column with this name in any case, or a column of nulls if this block has none."""
    index = source.find(name, block.table.column_names)
    if index is None:
        return pa.chunked_array([pa.nulls(len(block), pa.string())])
    return block.table.column(index)


def texts_and_problems(block: Block, source: Source) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """For each row, either its text or the reason that it cannot be classified."""
    names = source.columns.text_names
    text = joined_text([column_as_lines(column_of(block, source, name)) for name in names])
    problems = pc.coalesce(
        block.problems, pc.if_else(is_blank(text), constant(EMPTY_TEXT), constant(None))
    )
    if (pc.max(pc.binary_length(text)).as_py() or 0) > MAX_TEXT_CHARACTERS:
        too_long = pc.greater(pc.utf8_length(text), MAX_TEXT_CHARACTERS)
        problems = pc.coalesce(problems, pc.if_else(too_long, TOO_LONG, constant(None)))
    if problems.null_count < len(problems):
        text = pc.if_else(problems.is_null(), text, None)
    return text, problems


def joined_text(columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    text, *others = columns
    for other in others:
        joined = pc.binary_join_element_wise(text, other, pa.scalar("\n", text.type))
        text = pc.if_else(is_blank(text), other, pc.if_else(is_blank(other), text, joined))
    return text


def _ids(column: pa.ChunkedArray, prefix: str, rows: pa.Array) -> pa.ChunkedArray:
    ids = pc.utf8_trim_whitespace(column_as_text(column))
    missing = is_blank(ids)
    if not pc.any(missing).as_py():
        return ids
    return pc.if_else(
        missing, pc.binary_join_element_wise(prefix, rows.cast(pa.string()), ":"), ids
    )


def _parents(column: pa.ChunkedArray) -> pa.ChunkedArray:
    names = pc.utf8_trim_whitespace(column_as_text(column))
    return pc.if_else(is_blank(names), constant(None), names)


def _kept(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    kept = {}
    for number, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True), 1):
        if not name.strip() and pc.all(is_blank(column_as_text(column))).as_py():
            continue
        name = KEPT_PREFIX + (name.strip() or f"column {number}")
        while name in kept:
            name += f" ({number})"
        kept[name] = column
    return kept
