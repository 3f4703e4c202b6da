"""Reading the results in a results folder or in the endpoint's journal."""

import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.results.folder import ResultFolder
from masm_ray.results.journal import Journal
from masm_ray.results.manifest import LostManifestError
from masm_ray.results.parquet import read_part
from masm_ray.results.schema import with_stored_columns
from masm_ray.storage import Location, MissingFileError, Pattern


def read_results(where: Pattern) -> pa.Table:
    """The results in a folder, local or on S3, as of the last complete run, in input order.

    It is safe to call while another run writes there: it never returns half a run. For the
    endpoint's folder it gives every answer once, in order of time.
    """
    if (journal := Journal(Location.of(where))).exists():
        return journal.read()
    folder = ResultFolder(Location.of(where))
    while manifest := folder.latest_manifest():
        try:
            parts = [read_part(folder.location / part.name) for part in manifest.parts]
        except (MasmError, OSError) as error:
            if folder.generation() != manifest.generation:
                continue  # a newer run replaced the parts while we read them
            if isinstance(error, MissingFileError):
                raise MasmError(
                    f"{error} Restore it, or run masm classify to make it again from the inputs."
                ) from None
            raise
        order = [(name, "ascending") for name in ("source_file", "run", "source_row")]
        return with_stored_columns(*parts).sort_by(order)
    if folder.listing().finished_parts:
        raise LostManifestError(
            f"{folder.location} has lost its index, _manifests/: run masm classify to rebuild it."
        )
    raise MasmError(f"{folder.location} is not a folder of results from a finished run.")
