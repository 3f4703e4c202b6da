"""The classifier's answers in blocks, each row with the group that a report counts it in."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.notices import divert_notices, give_notice
from masm_ray.records.cells import column_as_text, is_blank
from masm_ray.records.column_names import listed
from masm_ray.records.dates import DateColumn, is_mostly_dates
from masm_ray.records.reader import kept_columns
from masm_ray.records.source import name_key
from masm_ray.results.audits.report import GroupKind
from masm_ray.results.dates import run_dates
from masm_ray.results.inputs import read_again
from masm_ray.results.snapshot import ResultsSnapshot
from masm_ray.results.sources import with_inputs
from masm_ray.storage import Location

MONTH = "month"


class Grouping:
    """By an input's column, or by month if it holds dates, or in one group if `by` is None.

    `month` stands for when the record was classified, unless the input has a column of that name.
    """

    def __init__(self, snapshot: ResultsSnapshot, by: str | None) -> None:
        self._snapshot, self._results, self._by = snapshot, snapshot.folder.location, by
        self._is_by_date: bool | None = None

    @property
    def kind(self) -> GroupKind | None:
        """It is known once the answers have been read."""
        if not self._by:
            return None
        return "month_classified" if self._is_by_run else "month" if self._is_by_date else "value"

    @cached_property
    def _is_by_run(self) -> bool:
        if name_key(self._by or "") != MONTH:
            return False
        manifest = self._snapshot.manifest
        files = filter(None, (Location(entry.path).as_file() for entry in manifest.inputs))
        blocks = (b for file in files for b in read_again(file, manifest, own_columns=True))
        return (first := next(blocks, None)) is None or self._column_in(first) is None

    def answers(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        """These columns and `group`, which is null where a row has no value."""
        if self._by and not self._is_by_run:
            return self._by_column(self._by, columns)
        return self._by_run(columns)

    def _by_run(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        dates = run_dates(self._results) if self._by else {}
        runs = pa.array(dates, pa.string())
        months = _months(pa.array(dates.values(), pa.date32()))
        selection = self._snapshot.select([*columns, "run"], None)
        for rows in self._snapshot.read(selection, with_decisions=False):
            yield rows.append_column("group", months.take(pc.index_in(rows["run"], runs)))

    def _by_column(self, name: str, columns: Sequence[str]) -> Iterator[pa.Table]:
        def blocks() -> Iterator[pa.Table]:
            return with_inputs(
                self._results, columns=columns, own_columns=True, with_decisions=False
            )

        dates = DateColumn(name, lambda: map(self._values, divert_notices(blocks())))
        names, gone = dict[str, None](), 0
        for rows in blocks():
            values, own = self._values(rows), kept_columns(rows)
            names, gone = names | dict.fromkeys(own), gone + len(rows) * (not own)
            if self._is_by_date is None:
                self._is_by_date = is_mostly_dates(values)
            groups = _months(dates.dates(values)) if self._is_by_date else values
            yield rows.select(columns).append_column("group", groups)
        if not names:
            raise MasmError(f"The input files are gone, so the column '{name}' cannot be read.")
        if name_key(name) not in map(name_key, names):
            raise MasmError(f"The inputs have no column '{name}'. They have {listed(list(names))}.")
        if gone:
            give_notice(f"Records that have left the input, and so have no '{name}': {gone:,}")

    def _values(self, rows: pa.Table) -> pa.ChunkedArray:
        if (column := self._column_in(rows)) is None:
            return pa.chunked_array([pa.nulls(len(rows), pa.string())])
        text = pc.utf8_trim_whitespace(column_as_text(column))
        return pc.if_else(is_blank(text), None, text)

    def _column_in(self, rows: pa.Table) -> pa.ChunkedArray | None:
        own, wanted = kept_columns(rows), self._by or ""
        alike = (column for name, column in own.items() if name_key(name) == name_key(wanted))
        return own.get(wanted, next(alike, None))


def _months(dates: pa.Array) -> pa.Array:
    return pc.utf8_slice_codeunits(dates.cast(pa.string()), 0, len("2024-03"))
