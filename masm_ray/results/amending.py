"""A commit that classifies nothing: it rewrites parts row for row."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.results.folder import ResultFolder, new_run
from masm_ray.results.manifest import Manifest, PartEntry
from masm_ray.results.parquet import read_part
from masm_ray.results.parts import PartWriter, work_of
from masm_ray.results.repair import inspect_folder
from masm_ray.results.schema import with_decision_columns, with_stored_columns
from masm_ray.storage.backend import StoreUnreachableError


class Amendment:
    def __init__(self, folder: ResultFolder, manifest: Manifest) -> None:
        self.folder, self.manifest, self.run = folder, manifest, new_run(manifest.generation + 1)
        work = work_of(manifest.classifier_version, manifest.settings)
        self._writer = PartWriter(folder, self.run, work, inputs={})

    def rows_of(self, part: PartEntry) -> pa.Table:
        rows = read_part(self.folder.location / part.name)
        return with_decision_columns(with_stored_columns(rows))

    def stage(self, rows: pa.Table) -> PartEntry:
        return self._writer.stage(rows).entry


def amend(folder: ResultFolder, new_parts: Callable[[Amendment], list[PartEntry]]) -> None:
    """Commit the parts that `new_parts` gives. It is called again if a run commits first."""
    while True:
        state = inspect_folder(folder)
        if state.rebuilt or state.lost or state.restored:
            raise MasmError(
                f"Some files in {folder.location} are missing or damaged: run masm classify to "
                "repair the results."
            )
        # The last commit's process may have died before it could clean up.
        folder.delete_obsolete(state.manifest, state.listing)
        amendment = Amendment(folder, state.manifest)
        try:
            if (parts := new_parts(amendment)) != state.manifest.parts:
                folder.commit(_manifest_with(parts, amendment))
            return
        except StoreUnreachableError:
            raise
        except MasmError, FileExistsError:
            if not folder.discard_if_overtaken(amendment.run):
                raise


def _manifest_with(parts: list[PartEntry], amendment: Amendment) -> Manifest:
    return replace(
        amendment.manifest,
        generation=amendment.manifest.generation + 1,
        run=amendment.run,
        finished_at=datetime.now(UTC).isoformat(timespec="seconds"),
        parts=parts,
        is_amendment=True,
    )
