"""The records that are next in line for a person, in order."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.results.history import History, is_by_model
from masm_ray.results.lookup import among, find_records
from masm_ray.results.reading import stream_results
from masm_ray.results.schema import original
from masm_ray.results.snapshot import ResultsSnapshot
from masm_ray.storage import Location
from masm_ray.tasks import REQUESTS_AT_ONCE, in_threads

type Row = dict[str, Any]

_ANSWER = ("label", "labels", "label_confidences", "status")
ROW_COLUMNS = [
    *("record", "id", "confidence", "answered_by", "classifier_version", "decided_by"),
    *(*_ANSWER, *map(original, _ANSWER)),
]
_DECIDER = pc.field("decided_by")
_NEEDS_A_PERSON = pc.field("status").isin(["review", "unknown"]) & (
    _DECIDER.is_null() | is_by_model(_DECIDER)
)
# The name settles ties, so that every process has the same order.
_MOST_DOUBTFUL_FIRST = [("confidence", "ascending"), ("record", "ascending")]


@dataclass(frozen=True)
class Lineup:
    """Rows of results by record. `beyond` counts the rows that wait behind them.

    A lineup that `is_fixed` has the same records whatever is decided.
    """

    rows: dict[str, Row]
    beyond: int = 0
    is_fixed: bool = False

    @classmethod
    def of_doubtful(
        cls, results: Location, history: History, size: int, without_text: Collection[str]
    ) -> Self:
        """A record of an audit is left to it, to be decided blind."""
        wanted = _NEEDS_A_PERSON & ~among([*audited(history), *without_text])
        if without_text:  # An inbox that was emptied would otherwise fill every lineup.
            wanted &= ~pc.field("source_file").isin(_gone_inputs(results))
        rows, total = most_doubtful(results, size, ROW_COLUMNS, wanted)
        return cls({row["record"]: row for row in rows.to_pylist()}, total - len(rows))

    @classmethod
    def of_records(cls, results: Location, records: list[str]) -> Self:
        """Those of the records that the results still have, in the same order."""
        found = find_records(results, records, ROW_COLUMNS).to_pylist()
        rows = {row["record"]: row for row in found}
        return cls({record: rows[record] for record in records if record in rows}, is_fixed=True)


def most_doubtful(
    results: Location, count: int, columns: Sequence[str], filter: pc.Expression
) -> tuple[pa.Table, int]:
    """The rows of least confidence among those that match, in order, and how many match.

    It takes one scan and little memory. The table also has `record` and `confidence`.
    """
    best, total = list[pa.Table](), 0
    columns = list(dict.fromkeys(["record", "confidence", *columns]))
    for rows in stream_results(results, columns, filter):
        total += len(rows)
        both = pa.concat_tables([*best, rows])
        best = [both.take(pc.sort_indices(both, _MOST_DOUBTFUL_FIRST)[:count])]
    return best[0], total


def audited(history: History) -> list[str]:
    """The records of the latest audit, in the order drawn."""
    return history.rules.audits[-1].records if history.rules.audits else []


def decided_by_people(history: History, records: list[str]) -> set[str]:
    decided = history.of(records)
    return set(decided["record"].filter(pc.invert(is_by_model(decided["decided_by"]))).to_pylist())


def _gone_inputs(results: Location) -> pa.Array:
    paths = [Location(entry.path) for entry in ResultsSnapshot(results).manifest.inputs]
    files = zip(paths, in_threads(Location.as_file, paths, REQUESTS_AT_ONCE), strict=True)
    return pa.array([str(path) for path, file in files if file is None], pa.string())
