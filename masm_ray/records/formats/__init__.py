"""The formats that records can be read from.

To add one, write a module with `read(source: Source) -> Iterator[Block]` and list it here. The
reader calls `source.check_columns` with the file's column names before its first block.
"""

from collections.abc import Callable, Iterator
from importlib import import_module

from masm_ray.errors import MasmError
from masm_ray.records import compression
from masm_ray.records.source import Block, Source
from masm_ray.storage import Location

Reader = Callable[[Source], Iterator[Block]]

# Each suffix maps to its reader's module, which is imported on first use. Text may be compressed.
_TEXT_DOCUMENTS = {
    ".txt": "table_or_text",
    **dict.fromkeys((".html", ".htm", ".xhtml", ".rtf"), "documents"),
}
_BINARY_DOCUMENTS = dict.fromkeys((".docx", ".pdf"), "documents")
DELIMITED_SUFFIXES = (".csv", ".tsv")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
PARQUET_SUFFIX = ".parquet"
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_TEXT_FORMATS = {
    **dict.fromkeys(DELIMITED_SUFFIXES, "delimited"),
    **dict.fromkeys(JSON_SUFFIXES, "json_records"),
    **_TEXT_DOCUMENTS,
}
_UNPACKED_FORMATS = {
    **_TEXT_FORMATS,
    PARQUET_SUFFIX: "parquet",
    **dict.fromkeys(WORKBOOK_SUFFIXES, "workbook"),
    **_BINARY_DOCUMENTS,
}
FORMATS = _UNPACKED_FORMATS | {
    suffix + compressed: module
    for suffix, module in _TEXT_FORMATS.items()
    for compressed in compression.SUFFIXES
}
FORMAT_NAMES = ", ".join(_UNPACKED_FORMATS)
_SUFFIXES = tuple(FORMATS)
_DOCUMENT_SUFFIXES = (*_TEXT_DOCUMENTS, *_BINARY_DOCUMENTS)


def is_readable(location: Location) -> bool:
    return location.name.lower().endswith(_SUFFIXES)


def is_document(location: Location) -> bool:
    return compression.unpacked_name(location.name).lower().endswith(_DOCUMENT_SUFFIXES)


def reader_for(location: Location) -> Reader:
    name = location.name.lower()
    for suffix, module in FORMATS.items():
        if name.endswith(suffix):
            reader: Reader = import_module(f"{__name__}.{module}").read
            return reader
    raise MasmError(f"{location} is not of a type that can be read ({FORMAT_NAMES}).")
