"""The places that a run can write to. Each changes in one step, or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.bulk.rejects import check_rejects
from masm_ray.bulk.summary import Summary
from masm_ray.errors import MasmError
from masm_ray.records import open_result_file
from masm_ray.results.schema import rejects_of
from masm_ray.storage import Location
from masm_ray.text.terms import Array


class Output(Protocol):
    """`done` masks rows that need no work. `totals` counts the records of inputs read whole."""

    done: dict[str, Array]
    totals: dict[str, int]

    def write(self, results: pa.Table, /) -> None: ...

    def give_up_on(self, path: str, reason: str, /) -> None:
        """Leave out this input, with any rows of it that came before its fault."""


def companion(out: Location, ending: str) -> Location:
    """`results.csv` has `results.csv.rejects.csv` beside it."""
    return out.parent / f"{out.name}.{ending}"


class FileOutput:
    def __init__(self, out: Location, summary: Summary, most_rejected: float | None) -> None:
        self._out, self._summary, self._most_rejected = out, summary, most_rejected
        self.done: dict[str, Array] = {}
        self.totals: dict[str, int] = {}

    @contextmanager
    def open(self) -> Iterator[Output]:
        summary = self._summary
        rejects = summary.rejects = companion(self._out, "rejects.csv")
        with open_result_file(self._out) as self._results:
            with open_result_file(rejects, even_if_empty=rejects.exists()) as self._rejects:
                yield self
                if any(summary.read_by_file[path] for path in summary.unreadable):
                    for file in (self._results, self._rejects):
                        file.leave_out(pc.field("source_file").isin(list(summary.unreadable)))
                    summary.recount(self._results.tables())
                summary.check_some_were_read()
            check_rejects(summary, self._most_rejected)

    def write(self, results: pa.Table) -> None:
        self._results.write(results)
        self._rejects.write(rejects_of(results))
        self._summary.count(results)

    def give_up_on(self, path: str, reason: str) -> None:
        if self._out.exists():
            raise MasmError(
                f"{reason} {self._out} may hold that file's results, so it was not replaced: "
                "mend the file, or choose a new --out to classify the rest."
            )
        self._summary.unreadable[path] = reason
