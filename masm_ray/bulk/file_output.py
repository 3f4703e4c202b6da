"""A run into a single file, which is replaced whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.bulk.summary import Summary
from masm_ray.errors import MasmError
from masm_ray.records import open_result_file
from masm_ray.results.schema import rejects_of
from masm_ray.storage import Location
from masm_ray.text.terms import Array


def companion(out: Location, ending: str) -> Location:
    """`results.csv` has `results.csv.rejects.csv` beside it."""
    return out.parent / f"{out.name}.{ending}"


class FileOutput:
    """It is used as a `FolderOutput` is, but resumes nothing, so `done` stays empty."""

    def __init__(self, out: Location, summary: Summary) -> None:
        self._out, self._summary = out, summary
        self.done: dict[str, Array] = {}
        self.totals: dict[str, int] = {}

    @contextmanager
    def open(self) -> Iterator[None]:
        summary = self._summary
        rejects = summary.rejects = companion(self._out, "rejects.csv")
        with open_result_file(self._out) as self._results:
            with open_result_file(rejects, even_if_empty=rejects.exists()) as self._rejects:
                yield
                if any(summary.read_by_file[path] for path in summary.unreadable):
                    for file in (self._results, self._rejects):
                        file.leave_out(pc.field("source_file").isin(list(summary.unreadable)))
                    summary.recount(self._results.tables())
                summary.check_some_were_read()
            summary.check_rejects()

    def write(self, results: pa.Table) -> None:
        self._results.write(results)
        self._rejects.write(rejects_of(results))
        self._summary.count(results)

    def mark_unreadable(self, path: str, reason: str) -> None:
        if self._out.exists():
            raise MasmError(
                f"{reason} {self._out} may hold that file's results, so it was not replaced: "
                "fix the file, or choose a new --out to classify the rest."
            )
        self._summary.unreadable[path] = reason
