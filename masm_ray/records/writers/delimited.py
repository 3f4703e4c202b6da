"""CSV that a spreadsheet opens safely."""

import codecs
from collections.abc import Iterable
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from masm_ray.records.cells import column_as_text

_FORMULA_START = r"^\s*[=+\-@]"
_NUMBER = r"^\s*[+-]?[\d.,]*\s*$"


def write(stream: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    stream.write(codecs.BOM_UTF8)  # Without it, Excel assumes the system's old code page.
    names = _escape_formulas(pa.chunked_array([schema.names], pa.string())).to_pylist()
    header = pa.schema([(name, pa.string()) for name in names])
    pyarrow.csv.write_csv(header.empty_table(), stream)
    options = pyarrow.csv.WriteOptions(include_header=False)
    for table in tables:
        columns = [
            column if _is_number(column.type) else _escape_formulas(column_as_text(column))
            for column in table.columns
        ]
        # For an empty batch, Arrow writes whatever happens to be in its buffer.
        for batch in filter(len, pa.table(columns, names=names).to_batches()):
            pyarrow.csv.write_csv(batch, stream, options)


def _is_number(dtype: pa.DataType) -> bool:
    return bool(pa.types.is_integer(dtype) or pa.types.is_floating(dtype))


def _escape_formulas(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Put an apostrophe before whatever a spreadsheet would run as a formula."""
    suspect = pc.match_substring_regex(text, _FORMULA_START)
    if not pc.any(suspect).as_py():
        return text
    formula = pc.and_not(suspect, pc.match_substring_regex(text, _NUMBER))
    return pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)
