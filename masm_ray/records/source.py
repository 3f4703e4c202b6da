"""What a format's reader is given, and what it gives back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.records.column_names import listed, looks_like_header
from masm_ray.records.columns import Columns
from masm_ray.records.limits import MAX_COLUMNS
from masm_ray.storage import StoredFile


def name_key(name: str) -> str:
    return name.strip().casefold()


class MissingColumnError(MasmError):
    """`found` are the file's headings, which may be a record and so must not be logged."""

    def __init__(self, message: str, column: str = "", found: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.column, self.found = column, found


@dataclass(frozen=True)
class Source:
    """A file, and the columns to read from it: those that it must have, and those that it may."""

    file: StoredFile
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    all_columns: bool = False
    columns: Columns = field(default_factory=Columns)
    typed_cells: bool = True  # with `all_columns`: a workbook's types and formats, not just text
    span: range | None = None  # the only bytes of JSON Lines, or row groups of Parquet, to read

    @property
    def name(self) -> str:
        """The path below the folder searched, as valid text."""
        name: str = getattr(self.file, "name", self.file.location.name)
        return name.encode(errors="replace").decode()

    def __str__(self) -> str:
        return str(self.file.location)

    @property
    def wanted(self) -> tuple[str, ...]:
        return self.required + self.optional

    @cached_property
    def dotted(self) -> tuple[str, ...]:
        """The wanted names that may mean a nested field."""
        return tuple(name for name in self.wanted if "." in name)

    def needs(self, column: str) -> bool:
        """Whether a reader must return this column. It may return others too."""
        return self.all_columns or name_key(column) in map(name_key, self.wanted)

    def find(self, name: str, names: Sequence[str]) -> int | None:
        """The index of the column with this name. An exact match wins over one in another case."""
        indices = [i for i, other in enumerate(names) if other == name]
        indices = indices or [
            i for i, other in enumerate(names) if name_key(other) == name_key(name)
        ]
        if len(indices) > 1:
            raise MasmError(f"{self} has {len(indices)} columns named '{name}', so rename one.")
        return indices[0] if indices else None

    def check_columns(self, names: Sequence[str], are_names: bool = False) -> None:
        """Raise if a required column is missing. `names` are shown only if clearly a header."""
        self.check_width(len(names))
        for name in self.required:
            if self.find(name, names) is None:
                raise self.missing(name, names, are_names or looks_like_header(names))

    def missing(self, name: str, names: Sequence[str], show: bool = True) -> MissingColumnError:
        advice = (
            f"name one of its columns instead: {listed(names)}"
            if names and show
            else "name the right column, or give the file a header if it has none (its first row "
            "is not shown, as it may be a record)"
        )
        return MissingColumnError(f"{self} has no column '{name}'; {advice}.", name, names)

    def check_width(self, count: int) -> None:
        if count > MAX_COLUMNS:
            raise MasmError(f"{self} is over the limit of {MAX_COLUMNS:,} columns.")


@dataclass(frozen=True)
class Block:
    """Rows under the file's own column names, each with its first line and any problem in it."""

    table: pa.Table
    lines: pa.Array
    problems: pa.Array
    sheet: str | None = None

    @classmethod
    def of(
        cls, table: pa.Table, lines: Iterable[int], problems: Sequence[str | None] | None = None
    ) -> Block:
        numbers = pa.array(lines, pa.int64())
        if problems is None:
            return cls(table, numbers, pa.nulls(len(numbers), pa.string()))
        return cls(table, numbers, pa.array(problems, pa.string()))

    def __len__(self) -> int:
        return len(self.lines)
