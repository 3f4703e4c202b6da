"""Checking, before any work is done, that a run can and may write to its destination."""

import re
from collections.abc import Iterable

from masm_ray.bulk.file_output import companion
from masm_ray.errors import MasmError
from masm_ray.records import is_result_file
from masm_ray.results.folder import ResultFolder
from masm_ray.results.repair import FolderState
from masm_ray.storage import Location, Pattern, StoredFile
from masm_ray.storage.drafts import remove_abandoned_scratch

# A user who writes `cases.db` expects a single file, not a folder. `results.v2` may be a folder.
_EXTENSION = re.compile(r"[^.]\.(7z|[a-z]{2}[a-z0-9]{0,6})$", re.IGNORECASE)


def check_destination(
    given: Pattern, records: Location, inputs: Iterable[StoredFile], state: FolderState
) -> None:
    """It also removes the temporary files of killed runs, which may hold the text of records."""
    out = Location.of(given)
    real_out, real_records = out.resolved(), records.resolved()
    written = (real_out, *(companion(real_out, end) for end in ("rejects.csv", "report.html")))
    for file in inputs:
        real = file.location.resolved()
        if real in written or real.is_inside(real_out):
            raise MasmError(f"Writing to {out} would overwrite the input {file.location}.")
    # Readers of a folder pass over names that start with "_".
    if real_out.is_inside(real_records) and "/_" not in f"/{real_out.relative_to(real_records)}":
        raise MasmError(
            f"{out} is inside the folder of records, where the next run would read it as input: "
            "write it elsewhere."
        )
    if is_result_file(out):
        if out.exists() and out.as_file() is None:
            raise MasmError(f"Cannot write {out}: it is a folder.")
        out.parent.check_can_write()
        out.parent.remove_abandoned_drafts()
    elif out.as_file() or (_EXTENSION.search(str(given)) and not out.exists()):
        raise MasmError(
            f"Cannot write {out}: results go to a .csv, .jsonl, .parquet or .xlsx file, "
            "or to a folder. If you mean a new folder, end its name with a slash."
        )
    else:
        if not state.manifest.generation:
            ResultFolder(out).check_has_no_other_files(state.listing)
        out.check_can_commit()
        out.remove_abandoned_drafts(recursive=True)
    remove_abandoned_scratch()
