"""Texts in the forms that Python programs hold them in."""

import os
from collections.abc import Mapping, Set
from numbers import Number
from typing import Any

import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.records import Columns
from masm_ray.records.cells import column_as_lines, value_as_text
from masm_ray.records.reader import joined_text
from masm_ray.records.source import name_key
from masm_ray.text.terms import as_arrow


def texts_in(given: Any, columns: Columns) -> pa.LargeStringArray:
    """One text, a sequence of them, or a table's text column. A number is read as it is written.

    What has no one meaning as texts in order, such as a dict, is an error.
    """
    if isinstance(given, str):
        return as_arrow([given])
    if isinstance(given, pa.Table | pa.RecordBatch) or hasattr(given, "columns"):
        return _text_of_table(given, columns)
    if isinstance(given, Mapping):
        raise _not_texts("a dict", "give its values, or its column of texts")
    if isinstance(given, Set | bytes | os.PathLike) or not hasattr(given, "__iter__"):
        raise _not_texts(f"a {type(given).__name__}", "give a list, a series or a table")
    if isinstance(given, pa.Array | pa.ChunkedArray):
        return _text_of_column(given)
    values = given if hasattr(given, "__len__") else list(given)
    try:
        return as_arrow(values)
    except (pa.ArrowException, TypeError, ValueError):  # Arrow's own message quotes the value.
        return as_arrow([_text_of(value, place) for place, value in enumerate(values, 1)])


def _text_of_table(table: Any, columns: Columns) -> pa.LargeStringArray:
    names = getattr(table, "column_names", None) or list(table.columns)
    by_key = {name_key(str(name)): name for name in names}
    for wanted in filter(None, (columns.text, ("text",))):
        if all(name_key(name) in by_key for name in wanted):
            parts = (texts_in(table[by_key[name_key(name)]], Columns()) for name in wanted)
            return as_arrow(joined_text([pa.chunked_array([part]) for part in parts]))
    missing = (columns.text or ("text",))[0]
    raise MasmError(f"The table has no column '{missing}': give its column of texts instead.")


def _text_of_column(column: pa.Array | pa.ChunkedArray) -> pa.LargeStringArray:
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return as_arrow(column)
    if pa.types.is_struct(column.type):
        raise _not_texts("a column of structures", "give the field that holds the text")
    return as_arrow(column_as_lines(pa.chunked_array(column)))


def _text_of(value: Any, place: int) -> str | None:
    if isinstance(value, str):  # Half of an emoji that was cut in two is not valid UTF-8.
        return value.encode(errors="replace").decode()
    if isinstance(value, Number) or hasattr(value, "isoformat"):
        return value_as_text(value) if value == value else None
    if value is None or type(value).__name__ == "NAType":
        return None
    raise MasmError(f"Text {place:,} is a {type(value).__name__}, where a string is expected.")


def _not_texts(what: str, remedy: str) -> MasmError:
    return MasmError(f"The texts cannot be {what}: {remedy}.")
