"""One worksheet's cells. Rows and columns count from 0 at cell A1, as calamine's do."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from masm_ray.records.typed_cells import is_error

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

# A callback that takes a cell's row, column and number format.
SetFormat = Callable[[int, int, str], None]
IsWanted = Callable[[str], object]  # of a number format


class Merge(NamedTuple):
    """Cells merged down. Of a range that is also merged across, this is the first column."""

    first_row: int
    last_row: int
    column: int


@dataclass(frozen=True)
class Sheet:
    name: str
    cells: CalamineSheet
    merges: list[Merge]

    @property
    def left(self) -> int:
        """The column that each row starts at."""
        return self.cells.start[1] if self.cells.start else 0

    def rows(self) -> Iterator[tuple[int, list[Any]]]:
        if self.cells.height:
            yield from enumerate(self.cells.iter_rows(preserve_errors=True))


def is_empty(cells: list[Any]) -> bool:
    """An error such as #N/A counts as empty: formulas are often filled down past the records."""
    for cell in cells:
        if cell.strip() if isinstance(cell, str) else not is_error(cell):
            return False
    return True
