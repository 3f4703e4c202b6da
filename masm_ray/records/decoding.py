"""A text file, gzipped or not and in any encoding, as UTF-8."""

import codecs
import gzip
import itertools
import re
import zlib
from collections.abc import Iterator

from masm_ray.errors import MasmError
from masm_ray.records import limits
from masm_ray.records.source import Source

UNDECODABLE = "the record has bytes that are not valid in the file's encoding"
# Stands in for a line that is too long to hold. Neither byte occurs in UTF-8.
OVERSIZED_LINE = b"\xfe\xfe"

_ENCODINGS = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5", "cp1252"]
_SAMPLE_BYTES = 1 << 18
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_ESCAPED_BYTE = re.compile("[\ud800-\udfff]")

# Bad bytes stay bad in UTF-8, so that the record which holds them is rejected and no other.
codecs.register_error("masm_keep_bad", lambda error: ("\udcff", error.end))  # type: ignore[attr-defined]


def utf8_chunks(source: Source) -> Iterator[bytes]:
    """Pieces of about one block, with no byte order mark, cut anywhere."""
    chunks = _transcoded(source)
    yield next(chunks, b"").removeprefix(codecs.BOM_UTF8)
    yield from chunks


def whole_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The same bytes, cut after a line's end. The last line is given an end if it has none."""
    unfinished = b""
    oversized = False
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        if not end:
            oversized |= len(unfinished) + len(chunk) > limits.MAX_RECORD_BYTES
            unfinished = OVERSIZED_LINE if oversized else unfinished + chunk
            continue
        start = chunk.find(chunk[end - 1]) if oversized else 0
        yield b"".join((unfinished, memoryview(chunk)[start:end]))
        unfinished, oversized = chunk[end:], False
    if unfinished:
        yield unfinished + b"\n"


def decode(data: bytes) -> str:
    """Keeps bad bytes, for `replace_bad_bytes` to find."""
    return data.decode(errors="surrogateescape")


def replace_bad_bytes(text: str) -> str:
    return text if text.isascii() else _ESCAPED_BYTE.sub("\ufffd", text)


def _transcoded(source: Source) -> Iterator[bytes]:
    chunks = _raw_chunks(source)
    encoding = source.columns.encoding
    if encoding is None:
        for chunk in chunks:  # Plain ASCII says nothing about the encoding.
            if not chunk.isascii() or _may_be_utf16(chunk):
                encoding = _detect(chunk)
                chunks = itertools.chain([chunk], chunks)
                break
            yield chunk
    try:
        codec = codecs.lookup(encoding or "utf-8")
        if codec.name == "utf-8":
            yield from chunks
            return
        "".encode(codec.name)  # Refuses codecs such as base64.
        for text in codecs.iterdecode(chunks, codec.name, "masm_keep_bad"):
            yield text.encode(errors="surrogateescape")
    except LookupError:
        raise MasmError(f"'{encoding}' is not an encoding; try utf-8, gbk or cp1252.") from None
    except UnicodeError:
        raise MasmError(f"{source} is not in the encoding {encoding}.") from None


def _detect(chunk: bytes) -> str:
    start = 0
    if not _may_be_utf16(chunk):
        first = _NOT_ASCII.search(chunk)
        start = max(first.start() - 1000, 0) if first else 0
        text, _ = codecs.utf_8_decode(chunk[start : start + _SAMPLE_BYTES], "replace", False)
        # One damaged record must not turn the rest of a UTF-8 file into nonsense.
        not_ascii = len(text) - len(text.encode("ascii", "ignore"))
        if 3 * text.count("\ufffd") <= not_ascii:
            return "utf-8"
    import chardet

    sample = chunk[start : start + _SAMPLE_BYTES]
    found = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding=None)
    return found["encoding"] or "utf-8"


def _may_be_utf16(chunk: bytes) -> bool:
    return b"\0" in chunk[:64] or chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _raw_chunks(source: Source) -> Iterator[bytes]:
    allowance = max(limits.GZIP_ALLOWANCE_BYTES, limits.GZIP_MAX_RATIO * source.file.size)
    with source.file.location.open_input() as stored:
        is_gzipped = stored.read(2) == b"\x1f\x8b"
        stored.seek(0)
        stream = gzip.GzipFile(fileobj=stored) if is_gzipped else stored
        try:
            while chunk := stream.read(limits.BLOCK_BYTES):
                if stream.tell() > allowance:
                    raise MasmError(
                        f"{source} unpacks to over {limits.GZIP_MAX_RATIO} times its size, which "
                        "is the limit."
                    )
                yield chunk
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise MasmError(f"{source} is a damaged or incomplete gzip file.") from None
