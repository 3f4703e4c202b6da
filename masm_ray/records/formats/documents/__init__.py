"""Judgments, one a file: plain text, HTML, RTF, Word, and PDF with a text layer.

A document's id is its path below the folder given. As an example, its label is its subfolder.
"""

from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

import pyarrow as pa

from masm_ray.records import limits
from masm_ray.records.compression import unpacked_name
from masm_ray.records.decoding import UNDECODABLE, utf8_chunks
from masm_ray.records.formats.documents import html, pdf, rtf, word
from masm_ray.records.formats.documents.content import Unreadable, read_all
from masm_ray.records.source import Block, Source


def read(source: Source) -> Iterator[Block]:
    text_of = TEXT_OF["." + unpacked_name(source.file.location.name).lower().rpartition(".")[2]]
    text, problem = None, None
    try:
        if source.file.size > limits.MAX_DOCUMENT_BYTES:
            raise Unreadable(limits.OVERSIZED_DOCUMENT)
        found = text_of(source) if source.file.size else ""
        if len(found) > limits.MAX_TEXT_CHARACTERS:
            raise Unreadable(limits.TOO_LONG)
        text = found.replace("\r\n", "\n").replace("\r", "\n").strip()
    except Unreadable as error:
        problem = str(error)
    columns, path = source.columns, PurePosixPath(source.name)
    cells = {columns.id_name: source.name, columns.text_names[0]: text}
    if (label := columns.label_name) in source.required:
        cells[label] = path.parts[0] if len(path.parts) > 1 else None
    table = pa.table({name: pa.array([cell], pa.string()) for name, cell in cells.items()})
    yield Block.of(table, [1], [problem])


def _plain_text(source: Source) -> str:
    try:
        return read_all(utf8_chunks(source), limits.MAX_RECORD_BYTES, limits.OVERSIZED).decode()
    except UnicodeDecodeError:
        raise Unreadable(UNDECODABLE) from None


TEXT_OF: dict[str, Callable[[Source], str]] = {
    ".txt": _plain_text,
    **dict.fromkeys((".html", ".htm", ".xhtml"), html.text_of),
    ".rtf": rtf.text_of,
    ".docx": word.text_of,
    ".pdf": pdf.text_of,
}
