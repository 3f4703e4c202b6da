"""Texts and tables in the forms that Python programs hold them in."""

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
    if is_table(given):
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
    except pa.ArrowException, TypeError, ValueError:  # Arrow's own message quotes the value.
        return as_arrow([_text_of(value, place) for place, value in enumerate(values, 1)])


def is_table(given: Any) -> bool:
    """An Arrow table, or a DataFrame of pandas or Polars."""
    return hasattr(given, "columns")


def is_missing(value: Any) -> bool:
    is_nan = isinstance(value, Number) and value != value
    return is_nan or value is None or type(value).__name__ in ("NAType", "NaTType")


def column_of(table: Any, *names: str, required: bool = True) -> list[Any]:
    """The cells of the first of these columns that the table has."""
    for name in names:
        if (column := _column(table, name)) is not None:
            return column.to_pylist() if hasattr(column, "to_pylist") else list(column)
    if required:
        raise MasmError(f"The table has no column '{names[0]}'.")
    return [None] * len(table)


def _column(table: Any, name: str) -> Any:
    names = getattr(table, "column_names", None) or list(table.columns)
    found = [own for own in names if name_key(str(own)) == name_key(name)]
    if len(found) > 1:
        raise MasmError(f"The table has {len(found)} columns named '{name}': keep one.")
    return table[found[0]] if found else None


def _text_of_table(table: Any, columns: Columns) -> pa.LargeStringArray:
    for names in (columns.text_names, ("text",)):
        parts = [_column(table, name) for name in names]
        if all(part is not None for part in parts):
            texts = [pa.chunked_array([texts_in(part, Columns())]) for part in parts]
            return as_arrow(joined_text(texts))
    missing = columns.text_names[0]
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
    if is_missing(value):
        return None
    if isinstance(value, Number) or hasattr(value, "isoformat"):
        return value_as_text(value)
    raise MasmError(f"Text {place:,} is a {type(value).__name__}, where a string is expected.")


def _not_texts(what: str, remedy: str) -> MasmError:
    return MasmError(f"The texts cannot be {what}: {remedy}.")
