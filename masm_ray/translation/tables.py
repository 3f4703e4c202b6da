"""Translating a download's own headings and words, and recognising them when it comes back."""

import re
from collections.abc import Callable, Collection, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.translation.catalogue import CATALOGUE, CHINESE
from masm_ray.translation.messages import translated

HEADINGS = CATALOGUE["headings"]
_ENGLISH_HEADINGS = {chinese: english for english, chinese in HEADINGS.items()}
_RANKED = re.compile(r"(.+?)(_\d+)?", re.DOTALL)  # such as label_2


def _word(english: str) -> str:
    return CATALOGUE["words"].get(english, english)


_CELLS: dict[str, Callable[[str], str]] = {
    "status": _word,
    "answered_by": _word,
    "reason": lambda english: translated(english, CHINESE),
}


def translated_table(table: pa.Table, language: str, inputs: Collection[str] = ()) -> pa.Table:
    """The table with our headings, statuses and reasons in `language`.

    `inputs` names the columns that came from the input, which stay as they are even if one has a
    name like ours. A heading stays in English if another column has its translation already.
    """
    if language != CHINESE:
        return table
    columns = [
        _with_cells(column, _CELLS[name]) if name in _CELLS and name not in inputs else column
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]
    return pa.table(columns, names=_renamed(table.column_names, HEADINGS, inputs))


def english_headings(names: Sequence[str]) -> list[str]:
    """The headings of a table from `translated_table`, as they were before."""
    return _renamed(names, _ENGLISH_HEADINGS, ())


def _renamed(names: Sequence[str], headings: dict[str, str], kept: Collection[str]) -> list[str]:
    taken = set(names)

    def renamed(name: str) -> str:
        parts = _RANKED.fullmatch(name)
        if name in kept or not parts or parts[1] not in headings:
            return name
        heading = headings[parts[1]] + (parts[2] or "")
        return name if heading in taken else heading

    return list(map(renamed, names))


def _with_cells(column: pa.ChunkedArray, translate: Callable[[str], str]) -> pa.Array:
    cells = pc.dictionary_encode(column.cast(pa.string()).combine_chunks())
    return pa.array(map(translate, cells.dictionary.to_pylist()), pa.string()).take(cells.indices)
