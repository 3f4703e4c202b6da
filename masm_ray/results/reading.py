"""Reading the results in a results folder or in the endpoint's journal."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.results.journal import Journal
from masm_ray.results.selection import Selection
from masm_ray.results.snapshot import PARTS_AT_ONCE, ResultsSnapshot, from_latest
from masm_ray.storage import Location, Pattern

_INPUT_ORDER = ("source_file", "run", "source_row")


def read_results(
    where: Pattern, columns: Sequence[str] | None = None, filter: pc.Expression | None = None
) -> pa.Table:
    """The results in a folder, local or on S3, as of the last complete run, in input order.

    A record that has been decided has the decision as its `label`. It is safe to call while another
    run writes there: it never returns half a run. For the endpoint's folder it gives every answer
    once, in order of time. `filter` may test columns that are not among `columns`.
    """
    if (journal := Journal(Location.of(where))).exists():
        return journal.read(columns, filter)

    def read(snapshot: ResultsSnapshot) -> pa.Table:
        selection = snapshot.select(columns, filter, _INPUT_ORDER)
        parts = snapshot.read(selection, PARTS_AT_ONCE)
        rows = pa.concat_tables([selection.needed.empty_table(), *parts])
        order = pc.sort_indices(rows, [(name, "ascending") for name in _INPUT_ORDER])
        return rows.select(selection.columns).take(order)

    return from_latest(Location.of(where), read)


def stream_results(
    where: Pattern, columns: Sequence[str] | None = None, filter: pc.Expression | None = None
) -> Iterator[pa.Table]:
    """The rows of `read_results` in no set order, as one or more tables with the same schema.

    Memory holds only a few parts. The rows are those of the time of this call. If a newer run or a
    compaction removes some before they are read, the iterator raises `MasmError`.
    """
    if (journal := Journal(Location.of(where))).exists():
        return _tidied(*journal.stream(columns, filter))
    return _stream(where, columns, filter, with_decisions=True)


def stream_answers(
    where: Pattern, columns: Sequence[str] | None = None, filter: pc.Expression | None = None
) -> Iterator[pa.Table]:
    """As `stream_results`, with the classifier's own answers under today's class names."""
    return _stream(where, columns, filter, with_decisions=False)


def _stream(
    where: Pattern,
    columns: Sequence[str] | None,
    filter: pc.Expression | None,
    with_decisions: bool,
) -> Iterator[pa.Table]:
    def start(snapshot: ResultsSnapshot) -> Iterator[pa.Table]:
        selection = snapshot.select(columns, filter)
        return _tidied(selection, snapshot.read(selection, with_decisions=with_decisions))

    return from_latest(Location.of(where), start)


def _tidied(selection: Selection, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Only the columns asked for, and an empty table only if there is no other."""
    is_empty = True
    for table in filter(len, tables):
        is_empty = False
        yield table.select(selection.columns)
    if is_empty:
        yield selection.needed.empty_table().select(selection.columns)
