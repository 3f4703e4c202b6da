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

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]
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
    encoding = source.encoding
    if encoding is None:
        for chunk in chunks:  # Plain ASCII says nothing about the encoding.
            if not chunk.isascii() or b"\0" in chunk[:64]:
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
    if chunk.startswith(codecs.BOM_UTF8):
        return "utf_8"
    if b"\0" in chunk[:64] or chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        sample = chunk[: 1 << 16]
    else:
        words = itertools.islice(re.finditer(rb"[\x80-\xff][^\s,;\"]{0,200}", chunk), 500)
        spans = [word.span() for word in words]
        # One damaged record must not turn the rest of a UTF-8 file into nonsense.
        if 2 * sum(_is_utf8(chunk[start:end]) for start, end in spans) > len(spans):
            return "utf_8"
        lines = [line for line in chunk.splitlines()[:-1] if not line.isascii()]
        sample = b"\n".join(lines[:500]) if len(chunk) == limits.BLOCK_BYTES and lines else chunk
    from charset_normalizer import from_bytes

    match = from_bytes(sample, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    return match.encoding if match else "utf_8"


def _is_utf8(word: bytes) -> bool:
    return "\ufffd" not in codecs.utf_8_decode(word, "replace", len(word) <= 200)[0]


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
