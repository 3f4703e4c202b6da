"""Cells that should be text, but whose bytes are not UTF-8."""

from typing import Any

import pyarrow as pa

from masm_ray.records.formats.parquet.nested import decoded_type, with_leaves
from masm_ray.records.source import Source, name_key

_STRINGS = (pa.string(), pa.large_string(), pa.string_view())
_BINARIES = (pa.binary(), pa.large_binary(), pa.binary_view())


def without_bad_bytes(table: pa.Table, source: Source) -> tuple[pa.Table, set[int]]:
    """The table with every string valid, and which rows had bad bytes in a column that is used.

    Older programs write text as binary, so a wanted binary column other than the id must be UTF-8.
    """
    used, id = set(map(name_key, source.wanted)), name_key(source.columns.id_name)
    bad_rows: set[int] = set()
    for index, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        is_used = name_key(name) in used
        bytes_are_text = is_used and name_key(name) != id
        as_text = with_leaves(column.type, _as_string) if bytes_are_text else column.type
        try:
            column.validate(full=True)
            if as_text != column.type:
                column.cast(as_text)
        except pa.ArrowInvalid:
            raw = column.cast(with_leaves(column.type, _as_binary))
            raw.validate(full=True)
            cells = raw.to_pylist()
            repaired = list(map(_repaired, cells))
            if is_used:
                bad_rows |= {row for row, cell in enumerate(cells) if cell != repaired[row]}
            valid = pa.array(repaired, raw.type).cast(decoded_type(column.type))
            table = table.set_column(index, table.field(index), valid.cast(column.type))
    return table, bad_rows


def _as_string(dtype: pa.DataType) -> pa.DataType:
    return pa.string() if dtype in _BINARIES else dtype


def _as_binary(dtype: pa.DataType) -> pa.DataType:
    return pa.binary() if dtype in _STRINGS or dtype == pa.json_() else dtype


def _repaired(cell: Any) -> Any:
    if isinstance(cell, bytes):
        return cell.decode(errors="replace").encode()
    if isinstance(cell, dict):
        return {key: _repaired(value) for key, value in cell.items()}
    return type(cell)(map(_repaired, cell)) if isinstance(cell, list | tuple) else cell
