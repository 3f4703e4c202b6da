"""Reading the input files of a folder of results again, as its runs read them."""

from typing import Any

from masm_ray.records import Columns, read_records
from masm_ray.records.reader import ReadAttempt
from masm_ray.results.manifest import Manifest
from masm_ray.storage import StoredFile


def columns_of(manifest: Manifest) -> Columns:
    settings: dict[str, Any] = manifest.settings
    id, text, encoding = map(settings.get, ("id_column", "text_column", "encoding"))
    return Columns(id=id, text=text or (), encoding=encoding).where_present()


def read_again(
    file: StoredFile, manifest: Manifest, own_columns: bool = False, typed_cells: bool = False
) -> ReadAttempt:
    return ReadAttempt(read_records(file, columns_of(manifest), own_columns, typed_cells))
