"""Results as one file for people: beside the input's own columns, with a column for decisions."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.notices import notices_sent_to
from masm_ray.records import Columns, is_result_file, kept_columns, open_result_file
from masm_ray.records.column_names import listed
from masm_ray.records.dates import DateColumn
from masm_ray.records.reader import KEPT_PREFIX
from masm_ray.records.results import keeps_cells
from masm_ray.records.source import name_key
from masm_ray.results.audits import draw_sample
from masm_ray.results.format_1 import add_text_hashes
from masm_ray.results.history import History
from masm_ray.results.inputs import columns_of
from masm_ray.results.layout import beside_input
from masm_ray.results.lookup import among
from masm_ray.results.schema import DECISION_SCHEMA, ORIGINAL_SCHEMA
from masm_ray.results.sheets.rows import decided_rows
from masm_ray.results.snapshot import ResultsSnapshot
from masm_ray.results.sources import with_inputs
from masm_ray.storage import Location, Pattern
from masm_ray.translation import translated_table

_LEFT_OUT = {"id", "text", "text_hash", "parent_hash", *ORIGINAL_SCHEMA.names}


class Exported(NamedTuple):
    """`without_text` counts the rows whose record the input no longer has."""

    rows: int
    without_text: int


class Period(NamedTuple):
    """The records whose date in this column of the input is from `first` to `last`."""

    column: str
    first: date
    last: date


def export(
    results: Location,
    out: Pattern,
    filter: pc.Expression | None = None,
    *,
    records: Sequence[str] | None = None,
    period: Period | None = None,
    extra: Mapping[str, str] | None = None,
    language: str = "en",
    full_paths: bool = True,
) -> Exported:
    """Write the rows that match to a .csv, .jsonl, .parquet or .xlsx file, whole or not at all.

    With `records` there is one row for each of those, in that order. `extra` adds columns of one
    value each. Without `full_paths`, `source_file` has only the file's name.
    """
    add_text_hashes(results)
    snapshot, out = ResultsSnapshot(results), Location.of(out)
    _check_destination(out, snapshot)
    if records is not None:
        filter = among(records) if filter is None else among(records) & filter
    read = partial(with_inputs, results, own_columns=True, typed_cells=keeps_cells(out))
    tables = _in_period(read(filter), period, read) if period else read(filter)
    tables = tables if records is None else _in_order(tables, records)
    id_column, without_text = columns_of(snapshot.manifest).id_name, 0
    with open_result_file(out) as file:
        for rows in _or_empty(tables, snapshot):
            without_text += rows["text"].filter(pc.not_equal(rows["status"], "rejected")).null_count
            ours = _our_columns(rows, extra or {}, full_paths)
            table = beside_input(rows, ours, id_column)
            inputs = set(table.column_names[1:]) - ours.keys()
            file.write(translated_table(table, language, inputs=inputs))
    return Exported(file.rows, without_text)


def export_sample(results: Location, out: Pattern, size: int, seed: int = 0) -> Exported:
    """Draw an audit. Its column `audit` keeps `masm fit` from learning the sheet."""
    add_text_hashes(results)
    _check_destination(Location.of(out), ResultsSnapshot(results))
    audit = draw_sample(results, size, seed)
    return export(results, out, records=audit.records, extra={"audit": audit.drawn_at})


def export_history(results: Location, out: Pattern) -> int:
    """Write every decision and withdrawal, oldest first and without text. Returns how many."""
    _check_destination(Location.of(out), snapshot := ResultsSnapshot(results))
    with open_result_file(out) as file:
        file.write(snapshot.history.events.drop_columns("entry"))
    return file.rows


def _check_destination(out: Location, snapshot: ResultsSnapshot) -> None:
    real = out.resolved()
    if not is_result_file(out):
        raise MasmError(f"Cannot write {out}: an export is a .csv, .jsonl, .parquet or .xlsx file.")
    if real.is_inside(snapshot.folder.location.resolved()):
        raise MasmError(f"{out} is inside the results, where it would be taken for a part of them.")
    if any(Location(entry.path).resolved() == real for entry in snapshot.manifest.inputs):
        raise MasmError(f"Writing to {out} would overwrite an input of the results.")
    out.parent.check_can_write()
    if count := _unrecorded_decisions(out, snapshot.history):
        raise MasmError(
            f"{out} has {count:,} decisions that are not recorded yet, so it was not replaced: "
            "give it to masm decide first, or choose another --out."
        )


def _unrecorded_decisions(sheet: Location, history: History) -> int:
    rows, file = [], sheet.as_file()
    with suppress(MasmError), notices_sent_to(lambda _: None):  # It need not be a sheet at all.
        rows = decided_rows(file, Columns()) if file else []
    known = (
        {*history.events["record"].to_pylist(), *history.events["id"].to_pylist()} if rows else ()
    )
    return sum((row.record or row.id) not in known for row in rows)


def _our_columns(
    rows: pa.Table, extra: Mapping[str, str], full_paths: bool
) -> dict[str, pa.ChunkedArray]:
    """The decision is next to the text and the label, for whoever fills it in."""
    names = dict.fromkeys(("label", "confidence", "status", *DECISION_SCHEMA.names))
    names |= dict.fromkeys(name for name in rows.column_names if not name.startswith(KEPT_PREFIX))
    ours = {"decision": pa.nulls(len(rows), pa.string())}
    ours |= {name: rows[name] for name in names if name not in _LEFT_OUT}
    if not full_paths:
        ours["source_file"] = pc.replace_substring_regex(ours["source_file"], "^.*/", "")
    return ours | {name: pa.repeat(value, len(rows)) for name, value in extra.items()}


def _or_empty(tables: Iterable[pa.Table], snapshot: ResultsSnapshot) -> Iterator[pa.Table]:
    """A file with no rows still has its header."""
    tables = filter(len, tables)
    if (first := next(tables, None)) is None:
        first = snapshot.select(None, None, ["record"]).needed.empty_table()
        for name in "text", *(KEPT_PREFIX + n for n in columns_of(snapshot.manifest).text_names):
            first = first.append_column(name, pa.nulls(0, pa.string()))
    yield first
    yield from tables


def _in_order(tables: Iterable[pa.Table], records: Sequence[str]) -> Iterator[pa.Table]:
    """Row by row, since the inputs may differ in their columns."""
    rows: dict[str, pa.Table] = {}
    for table in tables:
        for place, record in enumerate(table["record"].to_pylist()):
            if record not in rows or not rows[record]["text"][0].is_valid:
                rows[record] = table[place : place + 1]
    return (rows[record] for record in dict.fromkeys(records) if record in rows)


def _in_period(
    tables: Iterable[pa.Table], period: Period, read_all: Callable[[], Iterable[pa.Table]]
) -> Iterator[pa.Table]:
    def column_in(rows: pa.Table) -> pa.ChunkedArray | None:
        own = {name_key(name): column for name, column in kept_columns(rows).items()}
        if own and name_key(period.column) not in own:
            raise MasmError(
                f"{rows['source_file'][0]} has no column '{period.column}'; name one of its "
                f"columns instead: {listed(list(kept_columns(rows)))}."
            )
        return own.get(name_key(period.column))

    dates = DateColumn(period.column, lambda: filter(None, map(column_in, read_all())))
    for rows in tables:
        if column := column_in(rows):
            days = dates.dates(column)
            is_late, is_early = pc.greater(days, period.last), pc.less(days, period.first)
            yield rows.filter(pc.invert(pc.or_(is_late, is_early)))
