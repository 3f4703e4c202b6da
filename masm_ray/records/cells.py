"""Values of any type as text, without changing how an id is spelled."""

import json
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# A spreadsheet's cell, so that one column can mix types. Every cell has its `text`. As in Excel,
# a date or a time is a `number` of days with a `format`. A `constant` is TRUE, FALSE or an error.
CELL = pa.struct(
    {"text": pa.string(), "number": pa.float64(), "format": pa.string(), "constant": pa.string()}
)
# Results have such lists in every row, so Python is too slow to spell them.
_RESULT_LISTS = (pa.list_(pa.string()), pa.list_(pa.float32()))


@cache
def constant(value: str | bool | None) -> pa.Scalar:
    """A cached Arrow scalar: making one takes longer than an operation on a small column."""
    return pa.scalar(value, pa.bool_() if isinstance(value, bool) else pa.string())


def value_as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        if value != value:
            return None
        return str(int(value) if value.is_integer() else value)
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=value_as_text)
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return value.hex()
    return str(value)


def column_as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Lists and structs become JSON. Bytes that are not UTF-8 become hexadecimal."""
    if column.type == CELL:
        return pc.struct_field(column, "text")
    if column.type in _RESULT_LISTS:
        return pa.chunked_array(list(map(_json_lists, column.chunks)), pa.string())
    if pa.types.is_floating(column.type):
        exact = column.cast(pa.float64())
        is_whole = pc.and_(pc.equal(pc.floor(exact), exact), pc.less(pc.abs(exact), 2.0**63))
        whole = pc.if_else(is_whole, exact, None).cast(pa.int64()).cast(pa.string())
        return pc.coalesce(whole, pc.if_else(pc.is_nan(exact), None, column.cast(pa.string())))
    if not isinstance(column.type, pa.BaseExtensionType):
        try:
            return column.cast(pa.string())
        except pa.ArrowInvalid, pa.ArrowNotImplementedError:
            pass
    return pa.chunked_array([list(map(value_as_text, column.to_pylist()))], pa.string())


def column_as_json(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Each value as JSON text. A null, a NaN and an infinity are `null`."""
    dtype = column.type
    if pa.types.is_floating(dtype):
        return pc.if_else(pc.is_finite(column), column.cast(pa.string()), None).fill_null("null")
    text = column_as_text(column)
    if pa.types.is_integer(dtype) or pa.types.is_boolean(dtype) or pa.types.is_nested(dtype):
        return text.fill_null("null")
    codes = joined_bytes(text.combine_chunks())
    special = np.unique(codes[(codes < ord(" ")) | (codes == ord('"')) | (codes == ord("\\"))])
    for character in map(chr, special[::-1]):  # The backslash must come first.
        text = pc.replace_substring(text, character, json.dumps(character)[1:-1])
    return pc.binary_join_element_wise('"', text, '"', "").fill_null("null")


def _json_lists(lists: pa.ListArray) -> pa.StringArray:
    items = column_as_json(pa.chunked_array([lists.flatten()])).combine_chunks()
    # The array's own offsets count items that `flatten` leaves out, such as those before a slice.
    offsets = np.append(0, lists.value_lengths().fill_null(0).to_numpy().cumsum())
    spelled = pa.ListArray.from_arrays(offsets.astype(np.int32), items, mask=lists.is_null())
    return pc.binary_join_element_wise("[", pc.binary_join(spelled, ", "), "]", "")


def joined_bytes(text: pa.StringArray) -> np.ndarray:
    """The bytes of all the strings, end to end."""
    _, offsets, data = text.buffers()
    if not len(text) or data is None:
        return np.empty(0, np.uint8)
    bounds = np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset)
    return np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]]


def column_as_lines(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Like `column_as_text`, but a list, such as of paragraphs, gives one line for each item."""
    if not is_list(column):
        return column_as_text(column)
    chunks = []
    for chunk in column.chunks:
        items = column_as_text(pa.chunked_array([chunk.values])).fill_null("").combine_chunks()
        chunks.append(pc.binary_join(type(chunk).from_arrays(chunk.offsets, items), "\n"))
    return pa.chunked_array(chunks, pa.string())


def is_list(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_list(column.type) or pa.types.is_large_list(column.type))


def is_blank(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.or_(pc.utf8_is_space(text), pc.equal(text, constant(""))).fill_null(constant(True))


def flatten_structs(table: pa.Table) -> pa.Table:
    """A nested field becomes a column named like `meta.accusation`."""
    while any(pa.types.is_struct(dtype) for dtype in table.schema.types):
        table = table.flatten()
    return table
