"""JSON Lines, a JSON array or objects one after another, whichever the content turns out to be."""

import codecs
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from masm_ray.notices import divert_notices
from masm_ray.records import limits
from masm_ray.records.byte_ranges import chunks_in
from masm_ray.records.cells import column_as_text, flatten_structs, is_list
from masm_ray.records.decoding import UNDECODABLE, utf8_chunks
from masm_ray.records.formats.json_fields import Fields, block_of_fields, fields_of, safe_names
from masm_ray.records.formats.json_stream import JsonStream
from masm_ray.records.formats.json_wrappers import Layout, find_layout, records
from masm_ray.records.lines import OVERSIZED_LINE, whole_lines
from masm_ray.records.source import Block, MissingColumnError, Source

Rows = list[tuple[int, Fields | str]]

# An array, or an object laid out over several lines.
_NOT_LINES = re.compile(rb"\s*(\[|\{[ \t]*\r?\n\s*\")")
_TWO_OBJECTS = re.compile(rb"[ \t\r\n]*+(\{[^\r\n]*+)[^{]*+\{")
_SAMPLED_LINES = 16
_LOOK_BYTES = 1 << 14
_SCALARS = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


def read(source: Source) -> Iterator[Block]:
    if source.span is not None:  # Its layout, encoding and columns were checked at the split.
        with source.file.location.open_input() as stream:
            yield from read_lines(chunks_in(stream, source.span), source)
        return
    chunks = utf8_chunks(source)
    first = next(chunks)
    chunks = itertools.chain([first], chunks)
    layout = find_layout(JsonStream(_look_ahead(first, source), source), source)
    is_stream = layout != Layout() or _NOT_LINES.match(first)
    names: dict[str, None] = {}
    is_checked = False
    cause = ""
    for block, rows in (
        _read_stream(chunks, layout, source) if is_stream else _read_lines(chunks, source)
    ):
        if not is_checked and block.table.num_columns:
            for name in source.required:
                if source.find(name, block.table.column_names) is None:
                    raise _missing(name, rows, source)
            is_checked = True
        if source.all_columns:  # Otherwise only one block's fields are ever held together.
            names |= dict.fromkeys(block.table.column_names)
            source.check_width(len(names))
        if len(block) and not is_checked:
            cause = cause or block.problems[0].as_py() or "its objects are empty"
        yield block
    if cause and not is_checked:
        name = source.required[0]
        raise MissingColumnError(
            f"{source} holds no JSON object with a field '{name}': {cause}.", name
        )


def starts_as_lines(head: bytes, source: Source) -> bool:
    """Whether a file that starts with these bytes surely has one record on each line."""
    head = head.removeprefix(codecs.BOM_UTF8)
    start = _TWO_OBJECTS.match(head)
    if not start or isinstance(
        _parse_line(start[1].decode(errors="replace").encode(), source), str
    ):
        return False
    return find_layout(JsonStream(iter([start[0]]), source), source) == Layout()


def read_lines(chunks: Iterator[bytes], source: Source) -> Iterator[Block]:
    """Lines from anywhere in a file. A field may be absent from all of them."""
    return (block for block, _ in _read_lines(chunks, source))


def _missing(name: str, rows: Rows, source: Source) -> MissingColumnError:
    if names := safe_names([fields for _, fields in rows]):
        return source.missing(name, names)
    return MissingColumnError(
        f"{source} has no column '{name}'; name a field of its records, or save them as a list "
        "of objects (its keys are not shown, as they may be ids).",
        name,
    )


def _look_ahead(first: bytes, source: Source) -> Iterator[bytes]:
    """The file in small pieces. It is opened again only if its first object is very long."""
    for start in range(0, len(first), _LOOK_BYTES):
        yield first[start : start + _LOOK_BYTES]
    yield from itertools.islice(divert_notices(utf8_chunks(source)), 1, None)


def _read_stream(
    chunks: Iterator[bytes], layout: Layout, source: Source
) -> Iterator[tuple[Block, Rows]]:
    stream = JsonStream(chunks, source)
    for _, group in itertools.groupby(records(stream, layout, source), lambda _: stream.bytes_read):
        rows = list(group)
        yield block_of_fields(rows, source), rows[:_SAMPLED_LINES]
        del rows


def _read_lines(chunks: Iterator[bytes], source: Source) -> Iterator[tuple[Block, Rows]]:
    line = 1
    for piece in whole_lines(chunks):
        ends = np.flatnonzero(np.frombuffer(piece, np.uint8) == ord("\n"))
        table = _parse_regular(piece, ends, source)
        if table is not None:
            yield Block.of(table, np.arange(line, line + len(ends))), []
            line += len(ends)
        else:
            texts = piece.splitlines()
            rows = [(n, _parse_line(x, source)) for n, x in enumerate(texts, line) if x.strip()]
            yield block_of_fields(rows, source), rows[:_SAMPLED_LINES]
            line += len(texts)


def _parse_line(text: bytes, source: Source) -> Fields | str:
    if text.startswith(OVERSIZED_LINE):
        return limits.OVERSIZED
    try:
        return fields_of(json.loads(text.decode("utf-8-sig").rstrip(", \t"), strict=False), source)
    except UnicodeDecodeError:
        return UNDECODABLE
    except ValueError, RecursionError:
        return "the line is not valid JSON"


def _parse_regular(piece: bytes, ends: np.ndarray, source: Source) -> pa.Table | None:
    """The fast path: parse with Arrow if each line is one object with the types of a sample.

    Types are never left to Arrow, which would turn dates into timestamps and round long ids.
    """
    if not len(ends):
        return None
    starts = np.concatenate([[0], ends[:-1] + 1])
    if not (np.frombuffer(piece, np.uint8)[starts] == ord("{")).all():
        return None
    picks = np.unique(np.linspace(0, len(ends) - 1, _SAMPLED_LINES).astype(int))
    try:
        sample = [json.loads(piece[starts[i] : ends[i]]) for i in picks]
        if any(isinstance(fields_of(record, source), str) for record in sample):
            return None
        fields = _needed_fields(sample, source)
        # A wanted field that the sample lacks may be on other lines.
        names = flatten_structs(pa.schema(fields).empty_table()).column_names
        absent = [name for name in source.wanted if source.find(name, names) is None]
        if set(absent) & set(source.required) or any("." in name for name in absent):
            return None
        schema = pa.schema([*fields, *(pa.field(name, pa.string()) for name in absent)])
        table = pyarrow.json.read_json(
            pa.BufferReader(piece),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(piece) + 1),
            pyarrow.json.ParseOptions(
                explicit_schema=schema,
                unexpected_field_behavior="error" if source.all_columns else "ignore",
            ),
        )
        table.validate(full=True)
    except ValueError, RecursionError, pa.ArrowException:
        return None
    if len(table) != len(ends):
        return None
    table = table.drop_columns([name for name in absent if table[name].null_count == len(table)])
    table = flatten_structs(table)
    if any(map(_may_be_rounded, table.columns)):
        return None
    columns = [column if is_list(column) else column_as_text(column) for column in table.columns]
    return pa.table(columns, names=table.column_names)


def _may_be_rounded(column: pa.ChunkedArray) -> bool:
    return pa.types.is_floating(column.type) and (pc.max(pc.abs(column)).as_py() or 0) >= 2**53


def _needed_fields(sample: Iterable[Any], source: Source, prefix: str = "") -> list[pa.Field]:
    examples: dict[str, list[Any]] = {}
    for record in sample:
        for key, value in record.items():
            examples.setdefault(key, []).extend([] if value is None else [value])
    fields = []
    for key, values in examples.items():
        if values and all(isinstance(value, dict) for value in values):
            if children := _needed_fields(values, source, f"{prefix}{key}."):
                fields.append(pa.field(key, pa.struct(children)))
        elif source.needs(prefix + key):
            kind = type(values[0]) if values else str
            fields.append(pa.field(key, _SCALARS.get(kind, pa.list_(pa.string()))))
    return fields
