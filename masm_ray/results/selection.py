"""The columns and rows of the results that a reader asks for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.results.parquet import open_part, open_part_in_place
from masm_ray.storage import Location

_UNMATCHED_FIELD = re.compile(r"No match for FieldRef\.\w+\((.*?)\) in ")


class UnknownColumnError(MasmError):
    @classmethod
    def among(cls, available: pa.Schema, name: str) -> UnknownColumnError:
        return cls(f"The results have no column {name!r}. They have: {', '.join(available.names)}.")


@dataclass(frozen=True)
class Selection:
    """`needed` is what must be read: the columns, those that the filter tests, and the keys."""

    columns: list[str]
    filter: pc.Expression | None
    needed: pa.Schema

    @classmethod
    def of(
        cls,
        available: pa.Schema,
        columns: Sequence[str],
        filter: pc.Expression | None,
        keys: Sequence[str] = (),
    ) -> Selection:
        if isinstance(columns, str) or not len(columns):
            raise MasmError("columns must be a list of one or more names, or None for all.")
        for name in columns:
            if name not in available.names:
                raise UnknownColumnError.among(available, name)
        needed = {*columns, *keys, *(() if filter is None else _tested_by(filter, available))}
        schema = pa.schema(field for field in available if field.name in needed)
        return cls(list(dict.fromkeys(columns)), filter, schema)

    def widened(self, fields: Sequence[pa.Field]) -> Selection:
        more = {field.name: field for field in fields if field.name not in self.needed.names}
        return replace(self, needed=pa.schema([*self.needed, *more.values()]))

    def read(self, part: Location, is_small: bool) -> pa.Table:
        """The needed columns of every row, with nulls for those that the part lacks.

        One request fetches a small part sooner than several would fetch pieces of it.
        """
        with (open_part if is_small else open_part_in_place)(part) as file:
            stored = set(file.schema_arrow.names)
            rows = file.read([n for n in self.needed.names if n in stored], use_threads=False)
            count = file.metadata.num_rows
        columns = [
            rows[f.name] if f.name in stored else pa.nulls(count, f.type) for f in self.needed
        ]
        return pa.table(columns, schema=self.needed)

    def matching(self, rows: pa.Table) -> pa.Table:
        return rows if self.filter is None else rows.filter(self.filter)


def _tested_by(filter: pc.Expression, available: pa.Schema) -> list[str]:
    """pyarrow does not list an expression's fields, so find the columns that it fails without."""
    if not isinstance(filter, pc.Expression):
        raise MasmError(
            "filter must be a pyarrow expression, such as pyarrow.compute.field('status') == 'ok'."
        )
    empty = available.empty_table()
    if fault := _fault(filter, empty):
        if unmatched := _UNMATCHED_FIELD.search(fault):
            raise UnknownColumnError.among(available, unmatched[1])
        raise MasmError(f"The filter does not fit the results: {fault.splitlines()[0]}")
    return [name for name in available.names if _fault(filter, empty.drop_columns(name))]


def _fault(filter: pc.Expression, empty: pa.Table) -> str | None:
    try:
        empty.filter(filter)
    except pa.ArrowException as error:
        return str(error)
    return None
