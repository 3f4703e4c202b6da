"""Values as the cells of a spreadsheet, in columns of type `CELL`."""

import datetime as dt
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.records.cells import CELL, column_as_text

# Prefixes the number of one of Excel's built-in formats, whose look depends on the locale.
BUILT_IN = "built-in "
# A column of results that holds the input's own id cells. No input column's name has outer spaces.
ID_CELLS = " id cells"

_MAX_EXACT_NUMBER = 1e15  # Excel keeps 15 digits.
_DAY = dt.timedelta(days=1)
_DAY_ZERO = dt.datetime(1899, 12, 30)
_UNIX_DAY_ZERO = 25_569
_MARCH_1900, _LAST_DAY = 61, 2_958_465  # Excel has a 29 February 1900, and ends with 9999.
_UNITS_A_DAY = {"s": 86_400, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}
_DEFAULT_FORMATS: dict[type, str] = {
    dt.date: "yyyy-mm-dd",
    dt.datetime: "yyyy-mm-dd hh:mm:ss",
    dt.time: "hh:mm:ss",
    dt.timedelta: "[h]:mm:ss",
}


def is_error(value: Any) -> bool:
    """Whether calamine read an error such as #N/A."""
    return type(value).__name__ == "CellError"


def cells_of_values(
    values: Sequence[Any], texts: Sequence[str], formats: Sequence[str | None] | None
) -> pa.Array:
    """Cells from calamine's values. Dates count from 1900, whatever the workbook's date system."""
    types = set(map(type, values))
    numbers = [value if type(value) is float else _number(value) for value in values]
    if types & _DEFAULT_FORMATS.keys():
        pairs = zip(formats or [None] * len(values), values, strict=True)
        formats = [code or _DEFAULT_FORMATS.get(type(value)) for code, value in pairs]
    is_plain = types <= {str, float, int, *_DEFAULT_FORMATS}
    return _cells(texts, numbers, formats, None if is_plain else list(map(_constant, values)))


def column_as_cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A value that Excel cannot hold, such as a date in 1850 or a number of 19 digits, is text."""
    if column.type == CELL:
        return column
    if pa.types.is_dictionary(column.type) and not pa.types.is_string(column.type.value_type):
        column = column.cast(column.type.value_type)
    text = column_as_text(column)
    numbers, code = _numbers_and_format(column, text)
    formats = pc.if_else(numbers.is_valid(), code, None) if numbers is not None and code else None
    constants = pc.utf8_upper(text) if pa.types.is_boolean(column.type) else None
    return pa.chunked_array([_cells(text, numbers, formats, constants)])


def _cells(*fields: Any) -> pa.Array:
    def array(values: Any, dtype: pa.DataType) -> pa.Array:
        if isinstance(values, pa.ChunkedArray):
            return values.combine_chunks()
        return pa.nulls(len(fields[0]), dtype) if values is None else pa.array(values, dtype)

    arrays = [array(values, field.type) for values, field in zip(fields, CELL, strict=True)]
    return pa.StructArray.from_arrays(arrays, fields=list(CELL))


def _number(value: Any) -> float | None:
    if isinstance(value, dt.date):
        is_moment = isinstance(value, dt.datetime)
        moment = value if is_moment else dt.datetime(value.year, value.month, value.day)
        days: float = (moment - _DAY_ZERO) / _DAY
        return days if days >= _MARCH_1900 else days - 1 if days >= 2 else None
    if isinstance(value, dt.time):
        return (dt.datetime.combine(_DAY_ZERO, value) - _DAY_ZERO) / _DAY
    if isinstance(value, dt.timedelta):
        return value / _DAY
    return float(value) if type(value) is int else None


def _constant(value: Any) -> str | None:
    if isinstance(value, bool):
        return str(value).upper()
    return value.value if is_error(value) else None


def _numbers_and_format(
    column: pa.ChunkedArray, text: pa.ChunkedArray
) -> tuple[pa.ChunkedArray | None, str | None]:
    dtype = column.type
    if pa.types.is_integer(dtype) or pa.types.is_floating(dtype):
        numbers = text.cast(pa.float64())  # By way of text, float32 0.9 stays 0.9.
        fits = (pc.max(pc.abs(numbers)).as_py() or 0) < _MAX_EXACT_NUMBER
        return numbers if fits else None, None
    if pa.types.is_decimal(dtype):
        exact = [
            float(x) if x is not None and Decimal(f"{float(x):.15g}") == x else None
            for x in column.to_pylist()
        ]
        code = f"0.{'0' * dtype.scale}" if 0 < dtype.scale <= 6 else None
        return pa.chunked_array([exact], pa.float64()), code
    if pa.types.is_date(dtype):
        days = _days(column.cast(pa.timestamp("s"), safe=False))
        return _in_range(pc.add(days, _UNIX_DAY_ZERO), _MARCH_1900), _DEFAULT_FORMATS[dt.date]
    if pa.types.is_timestamp(dtype):
        # A cell has no time zone, so it holds the time in the column's zone and shows the name.
        days = _days(pc.local_timestamp(column) if dtype.tz else column)
        code = _DEFAULT_FORMATS[dt.datetime] + (f' "{dtype.tz}"' if dtype.tz else "")
        return _in_range(pc.add(days, _UNIX_DAY_ZERO), _MARCH_1900), code
    if pa.types.is_time(dtype):
        return _days(column.cast(pa.time64("ns"))), _DEFAULT_FORMATS[dt.time]
    if pa.types.is_duration(dtype):
        return _in_range(_days(column), 0), _DEFAULT_FORMATS[dt.timedelta]
    return None, None


def _days(column: pa.ChunkedArray) -> pa.ChunkedArray:
    units = column.cast(pa.int64()).cast(pa.float64(), safe=False)
    return pc.divide(units, float(_UNITS_A_DAY[column.type.unit]))


def _in_range(days: pa.ChunkedArray, first: int) -> pa.ChunkedArray:
    return pc.if_else(
        pc.and_(pc.greater_equal(days, first), pc.less(days, _LAST_DAY + 1)), days, None
    )
