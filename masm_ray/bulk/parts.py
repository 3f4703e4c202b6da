"""Writing one run into a folder of results."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import pyarrow as pa

from masm_ray.bulk.dataset import ResultFolder, generation_of
from masm_ray.bulk.manifest import InputEntry, Manifest, PartEntry, source_path
from masm_ray.bulk.summary import Summary
from masm_ray.storage import StoredFile

ROWS_PER_PART = 100_000


class PartWriter:
    def __init__(self, folder: ResultFolder, run: str) -> None:
        self._folder = folder
        self._run = run
        self._waiting: list[pa.Table] = []
        self.parts: list[PartEntry] = []

    def write(self, results: pa.Table) -> None:
        self._waiting.append(results)
        if sum(map(len, self._waiting)) >= ROWS_PER_PART:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            results = pa.concat_tables(self._waiting)
            name = f"part-{self._run}-{len(self.parts):05d}.parquet"
            self._folder.stage(name, results)
            sources = sorted(results["source_file"].unique().to_pylist())
            self.parts.append(PartEntry(name, len(results), sources))
            self._waiting = []


@contextmanager
def open_run(
    folder: ResultFolder, inputs: list[StoredFile], settings: dict[str, object], summary: Summary
) -> Iterator[PartWriter]:
    """Stage what is written; when the block succeeds, commit it with the counts in `summary`."""
    writer = PartWriter(folder, summary.run)
    try:
        yield writer
        writer.flush()
        manifest = Manifest(
            generation=generation_of(summary.run),
            run=summary.run,
            finished_at=datetime.now(UTC).isoformat(timespec="seconds"),
            classifier_version=summary.classifier_version,
            settings=settings,
            inputs=[_entry(file, summary) for file in inputs],
            parts=writer.parts,
        )
        folder.commit(manifest, writer.parts)
    except BaseException:
        folder.abandon(summary.run)
        raise


def _entry(file: StoredFile, summary: Summary) -> InputEntry:
    path = source_path(file)
    read, rejected = summary.read_by_file[path], summary.rejected_by_file[path]
    return InputEntry(
        path=path,
        size=file.size,
        stamp=file.stamp,
        run=summary.run,
        classifier_version=summary.classifier_version,
        read=read,
        classified=read - rejected,
        rejected=rejected,
    )
