"""A file's columns and first rows, for a person to choose the columns from."""

from collections import Counter
from dataclasses import dataclass

import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.notices import give_notice
from masm_ray.records.cells import column_as_text
from masm_ray.records.columns import Columns
from masm_ray.records.reader import read_blocks
from masm_ray.records.source import MissingColumnError, Source
from masm_ray.storage import StoredFile


@dataclass(frozen=True)
class Preview:
    """`columns` are those that `Columns` can name. The last three are the likeliest choices."""

    columns: list[str]
    rows: list[list[str]]
    text_columns: list[str]
    id_column: str | None
    label_column: str | None


def preview(file: StoredFile, usual: Columns, rows: int = 5) -> Preview:
    """The `usual` columns are suggested if the file has them, or else the one of longest texts."""
    try:
        table = _first_block(file, usual.text_names)
    except MissingColumnError as error:
        # Readers find the header by a name that is in it.
        if not (found := _nameable(list(error.found))):
            raise
        table = _first_block(file, (found[0],))
    names = _nameable(table.column_names)
    if len(names) < table.num_columns:
        give_notice(
            f"Some columns of {file.location} cannot be chosen, since their headings are blank or "
            "repeated."
        )
    cells = {
        name: [cell or "" for cell in column_as_text(table[name][:rows]).to_pylist()]
        for name in names
    }

    def present(name: str) -> str | None:
        return None if (at := Source(file, ()).find(name, names)) is None else names[at]

    texts = list(filter(None, map(present, usual.text_names)))
    return Preview(
        names,
        [list(row) for row in zip(*cells.values(), strict=True)],
        texts or [max(names, key=lambda name: len("".join(cells[name]).encode()))],
        present(usual.id_name),
        present(usual.label_name),
    )


def _first_block(file: StoredFile, texts: tuple[str, ...]) -> pa.Table:
    source = Source(file, texts, all_columns=True, columns=Columns(text=texts), typed_cells=False)
    for block in read_blocks(source):
        if _nameable(block.table.column_names):
            return block.table
    raise MasmError(f"{file.location} has no records.")


def _nameable(names: list[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count == 1 and name.strip()]
