"""One row of a labelled file."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from masm_ray.records.cells import column_as_text
from masm_ray.records.origin import ORIGIN_COLUMNS, Origin
from masm_ray.records.reader import column_of
from masm_ray.records.source import Block, Source


class LabelledRow(NamedTuple):
    source: Source
    line: int
    text: str | None
    problem: str | None
    labels: list[str]
    sheet: str | None = None
    id: str | None = None
    origin: Origin = Origin.PERSON
    description: str | None = None
    # The `labels` that were cells of text, as typed. Unlike a list's item, one may hold several.
    cells: tuple[str, ...] = ()
    parent: str | None = None
    is_filled_in: bool = False  # It is from a sheet that `masm` wrote.
    by_group: bool = False  # It is from a sheet of groups.
    is_decision: bool = False  # It is a decided row of a sheet of results.

    @property
    def place(self) -> str:
        if self.sheet:
            return f"Row {self.line} of sheet '{self.sheet}' in {self.source}"
        return f"Line {self.line} of {self.source}"


def zip_columns(*columns: Any) -> Iterator[tuple[Any, ...]]:
    return zip(*(c if isinstance(c, list) else c.to_pylist() for c in columns), strict=True)


def origins_of(block: Block, source: Source) -> list[Origin]:
    for name in ORIGIN_COLUMNS:
        if (column := column_of(block, source, name)).null_count < len(block):
            return list(map(Origin.of, column_as_text(column).to_pylist()))
    return [Origin.PERSON] * len(block)
