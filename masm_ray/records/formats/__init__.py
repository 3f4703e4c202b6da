"""The formats that records can be read from.

To add one, write a module with `read(source: Source) -> Iterator[Block]` and list it here. The
reader calls `source.check_columns` with the file's column names before its first block.
"""

from collections.abc import Callable, Iterator

from masm_ray.errors import MasmError
from masm_ray.records import compression
from masm_ray.records.formats import (
    delimited,
    documents,
    json_records,
    parquet,
    table_or_text,
    workbook,
)
from masm_ray.records.source import Block, Source
from masm_ray.storage import Location

Reader = Callable[[Source], Iterator[Block]]

_TEXT_FORMATS: dict[str, Reader] = {
    ".csv": delimited.read,
    ".tsv": delimited.read,
    ".jsonl": json_records.read,
    ".ndjson": json_records.read,
    ".json": json_records.read,
    **documents.TEXT_READERS,
    ".txt": table_or_text.read,
}
_UNPACKED_FORMATS: dict[str, Reader] = {
    **_TEXT_FORMATS,
    ".parquet": parquet.read,
    **dict.fromkeys(workbook.SUFFIXES, workbook.read),
    **documents.BINARY_READERS,
}
FORMATS: dict[str, Reader] = _UNPACKED_FORMATS | {
    suffix + packing: reader
    for suffix, reader in _TEXT_FORMATS.items()
    for packing in compression.SUFFIXES
}
FORMAT_NAMES = ", ".join(_UNPACKED_FORMATS)
_SUFFIXES = tuple(FORMATS)
_DOCUMENT_SUFFIXES = (*documents.TEXT_READERS, *documents.BINARY_READERS)


def is_readable(location: Location) -> bool:
    return location.name.lower().endswith(_SUFFIXES)


def is_document(location: Location) -> bool:
    return compression.unpacked_name(location.name).lower().endswith(_DOCUMENT_SUFFIXES)


def reader_for(location: Location) -> Reader:
    for suffix, reader in FORMATS.items():
        if location.name.lower().endswith(suffix):
            return reader
    raise MasmError(f"{location} is not of a type that can be read ({FORMAT_NAMES}).")
