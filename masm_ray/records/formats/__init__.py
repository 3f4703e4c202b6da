"""The formats that records can be read from.

To add one, write a module with `read(source: Source) -> Iterator[Block]` and list it here. The
reader calls `source.check_columns` with the file's column names before its first block.
"""

from collections.abc import Callable, Iterator

from masm_ray.errors import MasmError
from masm_ray.records.formats import delimited, documents, json_records, parquet, workbook
from masm_ray.records.source import Block, Source
from masm_ray.storage import Location

Reader = Callable[[Source], Iterator[Block]]

_TEXT_FORMATS: dict[str, Reader] = {
    ".csv": delimited.read,
    ".tsv": delimited.read,
    ".jsonl": json_records.read,
    ".ndjson": json_records.read,
    ".json": json_records.read,
}
_DOCUMENTS: dict[str, Reader] = {
    ".txt": documents.read_text,
    ".docx": documents.read_word,
    ".pdf": documents.read_pdf,
}
FORMATS: dict[str, Reader] = {
    **_TEXT_FORMATS,
    **{f"{suffix}.gz": reader for suffix, reader in _TEXT_FORMATS.items()},
    ".parquet": parquet.read,
    ".xlsx": workbook.read,
    **_DOCUMENTS,
}
FORMAT_NAMES = ", ".join(suffix for suffix in FORMATS if not suffix.endswith(".gz"))


def is_readable(location: Location) -> bool:
    return location.name.lower().endswith(tuple(FORMATS))


def is_document(location: Location) -> bool:
    return location.name.lower().endswith(tuple(_DOCUMENTS))


def reader_for(location: Location) -> Reader:
    for suffix, reader in FORMATS.items():
        if location.name.lower().endswith(suffix):
            return reader
    raise MasmError(f"{location} is not of a type that can be read ({FORMAT_NAMES}).")
