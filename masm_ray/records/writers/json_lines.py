"""JSON Lines, built a column at a time."""

import json
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.records.cells import column_as_text


def write(stream: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    for table in tables:
        parts: list[str | pa.ChunkedArray] = []
        for name, column in zip(schema.names, table.columns, strict=True):
            key = json.dumps(name, ensure_ascii=False)
            parts += [f", {key}: " if parts else f"{{{key}: ", _as_json(column).fill_null("null")]
        for lines in pc.binary_join_element_wise(*parts, "}\n", "").chunks:
            stream.write(_content(lines).data)


def _as_json(column: pa.ChunkedArray) -> pa.ChunkedArray:
    dtype = column.type
    if pa.types.is_floating(dtype):
        return pc.if_else(pc.is_finite(column), column.cast(pa.string()), None)
    text = column_as_text(column)
    if pa.types.is_integer(dtype) or pa.types.is_boolean(dtype) or pa.types.is_nested(dtype):
        return text
    codes = _content(text.combine_chunks())
    special = np.unique(codes[(codes < ord(" ")) | (codes == ord('"')) | (codes == ord("\\"))])
    for character in map(chr, special[::-1]):  # The backslash must come first.
        text = pc.replace_substring(text, character, json.dumps(character)[1:-1])
    return pc.binary_join_element_wise('"', text, '"', "")


def _content(text: pa.StringArray) -> np.ndarray:
    """The bytes of all the strings, end to end."""
    _, offsets, data = text.buffers()
    if not len(text) or data is None:
        return np.empty(0, np.uint8)
    bounds = np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset)
    return np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]]
