"""Refusing a destination before any work is done."""

import os
from collections.abc import Iterable
from contextlib import suppress

from masm_ray.bulk.dataset import ResultFolder
from masm_ray.bulk.outputs import companion
from masm_ray.errors import MasmError
from masm_ray.records import is_result_file
from masm_ray.storage import Location, StoredFile

# Names that promise a single file, which a folder of Parquet files would betray.
UNWRITTEN_FORMATS = (".gz", ".json", ".ndjson", ".tsv", ".txt", ".xls", ".zip")


class _OnlyTrying(Exception):
    pass


def check_destination(out: Location, records: Location, inputs: Iterable[StoredFile]) -> None:
    real_out, real_records = _resolved(out), _resolved(records)
    written = (real_out, *(companion(real_out, end) for end in ("rejects.csv", "report.html")))
    for file in inputs:
        real = _resolved(file.location)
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
        _try_writing(out)
    elif out.as_file() or out.name.lower().endswith(UNWRITTEN_FORMATS):
        raise MasmError(
            f"Cannot write {out}: results go to a .csv, .jsonl, .parquet or .xlsx file, "
            "or to a folder."
        )
    else:
        ResultFolder(out).check_writable()
        _try_writing(out / "_trial")


def _resolved(location: Location) -> Location:
    if not location.is_local:
        return location
    return Location(os.path.realpath(location.path))


def _try_writing(location: Location) -> None:
    """An output that fails never appears, so this leaves no file."""
    with suppress(_OnlyTrying), location.open_output():
        raise _OnlyTrying
