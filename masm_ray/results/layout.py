"""The columns of a result file: the id, the input's own columns, and then ours."""

import pyarrow as pa

from masm_ray.records import kept_columns
from masm_ray.records.cells import CELL
from masm_ray.records.typed_cells import ID_CELLS

type _Columns = dict[str, pa.Array | pa.ChunkedArray]


def beside_input(records: pa.Table, ours: _Columns, id_column: str) -> pa.Table:
    """`records` has `id` and the columns that `read_records` kept."""
    own = kept_columns(records)
    if id_column.strip().casefold() == "id":
        own_id = own.pop(next((name for name in own if name.casefold() == "id"), ""), None)
        if own_id is not None and own_id.type == CELL:
            ours = ours | {ID_CELLS: own_id}
    return pa.table({"id": records["id"]} | _prefixed({"id", "source_sheet", *ours}, own) | ours)


def _prefixed(reserved: set[str], own: _Columns) -> _Columns:
    """Rename the input's `label` to `input_label`, and so on, ignoring case as spreadsheets do."""
    taken = reserved | {name.casefold() for name in own}
    renamed = {}
    for name, column in own.items():
        if name.casefold() in reserved:
            while name.casefold() in taken:
                name = f"input_{name}"
            taken.add(name.casefold())
        renamed[name] = column
    return renamed
