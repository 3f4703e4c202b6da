"""Judgments, one a file: plain text, Word, and PDF with a text layer.

A document's id is its path below the folder given. As an example, its label is its subfolder.
"""

import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath

import pyarrow as pa

from masm_ray.records import limits
from masm_ray.records.decoding import UNDECODABLE, utf8_chunks
from masm_ray.records.source import Block, Source

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_BREAKS = {f"{_WORD}p": "\n", f"{_WORD}br": "\n", f"{_WORD}cr": "\n", f"{_WORD}tab": " "}


class _Unreadable(Exception):
    """It costs one record, so it is a reason to reject and not an error."""


def read_text(source: Source) -> Iterator[Block]:
    return _as_record(source, _plain_text)


def read_word(source: Source) -> Iterator[Block]:
    return _as_record(source, _word_text)


def read_pdf(source: Source) -> Iterator[Block]:
    return _as_record(source, _pdf_text)


def _as_record(source: Source, pieces: Callable[[Source], Iterable[str]]) -> Iterator[Block]:
    text, problem = None, None
    try:
        if source.file.size > limits.MAX_DOCUMENT_BYTES:
            raise _Unreadable(limits.OVERSIZED_DOCUMENT)
        text = _joined(pieces(source) if source.file.size else [])
    except _Unreadable as error:
        problem = str(error)
    columns, path = source.columns, PurePosixPath(source.name)
    cells = {columns.id or "id": source.name, (columns.text or ("text",))[0]: text}
    if (label := columns.label or "label") in source.required:
        cells[label] = path.parts[0] if len(path.parts) > 1 else None
    table = pa.table({name: pa.array([cell], pa.string()) for name, cell in cells.items()})
    yield Block.of(table, [1], [problem])


def _joined(pieces: Iterable[str]) -> str:
    kept, length = [], 0
    for piece in pieces:
        kept.append(piece)
        if (length := length + len(piece)) > limits.MAX_TEXT_CHARACTERS:
            raise _Unreadable(limits.TOO_LONG)
    return "".join(kept).replace("\r\n", "\n").strip()


def _plain_text(source: Source) -> Iterator[str]:
    if source.file.size > limits.MAX_RECORD_BYTES:
        raise _Unreadable(limits.OVERSIZED)
    try:
        yield b"".join(utf8_chunks(source)).decode()
    except UnicodeDecodeError:
        raise _Unreadable(UNDECODABLE) from None


def _word_text(source: Source) -> Iterator[str]:
    """Paragraphs, tables and tracked insertions, in order."""
    import docx

    with source.file.location.open_input() as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                sizes = {member.filename: member.file_size for member in archive.infolist()}
            markup = sum(size for name, size in sizes.items() if name.endswith((".xml", ".rels")))
            if sum(sizes.values()) > limits.MAX_DOCUMENT_BYTES or markup > limits.MAX_MARKUP_BYTES:
                raise _Unreadable(limits.OVERSIZED_DOCUMENT)
            body = docx.Document(stream).element.body
        # lxml's errors are SyntaxErrors.
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            LookupError,
            RuntimeError,
            SyntaxError,
            ValueError,
        ):
            raise _Unreadable("the Word file is damaged or has a password") from None
    for element in body.iter(f"{_WORD}t", *_WORD_BREAKS):
        yield _WORD_BREAKS.get(element.tag) or element.text or ""


def _pdf_text(source: Source) -> Iterator[str]:
    import pypdfium2

    has_text = False
    try:
        with pypdfium2.PdfDocument(source.file.location.read_bytes()) as document:
            for page in document:
                text = page.get_textpage().get_text_bounded()
                page.close()
                has_text |= bool(text.strip())
                yield text + "\n"
    except pypdfium2.PdfiumError:
        raise _Unreadable("the PDF is damaged or has a password") from None
    if not has_text:
        raise _Unreadable("the PDF has no text layer, so it needs OCR")


# Those that are text may be compressed.
TEXT_READERS = {".txt": read_text}
BINARY_READERS = {".docx": read_word, ".pdf": read_pdf}
