"""A text file, compressed or not and in any encoding, as UTF-8."""

import codecs
import io
import itertools
import re
from collections.abc import Iterator

from masm_ray.errors import MasmError
from masm_ray.notices import give_notice
from masm_ray.records.compression import unpacked_chunks
from masm_ray.records.lines import without_code_fence
from masm_ray.records.source import Source

UNDECODABLE = "the record has bytes that are not valid in the file's encoding"
# The name of an error handler for `bytes.decode`, which leaves a lone surrogate for a bad byte.
KEEP_BAD_BYTES = "masm_keep_bad"
UTF16_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

_SAMPLE_BYTES = 1 << 16
# chardet scores a wrong reading about 0.01, when a damaged character has ruled the right one out.
_MIN_SCORE, _SURE_SCORE = 0.05, 0.2
# chardet wrongly picks these for short English files with curly quotes or no-break spaces.
_RARE_ENCODINGS = ("mac-latin2", "cp852")
# Windows writes the euro sign as these bytes, which Python's codecs do not know.
_WINDOWS_EUROS = {"gb18030": b"\x80", "gbk": b"\x80", "big5": b"\xa3\xe1", "big5hkscs": b"\xa3\xe1"}


def _keep_bad_bytes(error: UnicodeError) -> tuple[str, int]:
    """Bad bytes stay bad in UTF-8, so that the record which holds them is rejected and no other."""
    assert isinstance(error, UnicodeDecodeError)
    euro, bad = _WINDOWS_EUROS.get(error.encoding), error.object[error.start : error.end]
    if euro and error.object.startswith(euro, error.start):
        rest = bad[len(euro) :].decode(errors="surrogateescape")
        return "€" + rest, max(error.end, error.start + len(euro))
    return "\udcff", error.end


codecs.register_error(KEEP_BAD_BYTES, _keep_bad_bytes)


def utf8_chunks(source: Source) -> Iterator[bytes]:
    """Chunks with no byte order mark or code fence. One may end in the middle of a character."""
    chunks = transcoded(unpacked_chunks(source), source)
    first = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
    yield from without_code_fence(first, chunks)


def transcoded(chunks: Iterator[bytes], source: Source) -> Iterator[bytes]:
    """The chunks as UTF-8. The first that shows an encoding decides it for the rest."""
    for chunk in chunks:
        if name := encoding_of(chunk, source):
            break
        yield chunk
    else:
        return
    chunks = itertools.chain([chunk], chunks)
    if name == "utf-8":
        yield from chunks
        return
    try:
        for text in codecs.iterdecode(chunks, name, KEEP_BAD_BYTES):
            yield text.encode(errors="surrogateescape")
    except UnicodeError:
        raise MasmError(f"{source} is not in {name}; give another --encoding.") from None


def encoding_of(chunk: bytes, source: Source) -> str | None:
    """None if no encoding is named and the chunk is plain ASCII, which fits most of them."""
    is_wide = _may_be_utf16_or_32(chunk)
    if not (source.columns.encoding or is_wide) and chunk.isascii():
        return None
    sample = chunk[:_SAMPLE_BYTES] if is_wide else _non_ascii_lines(chunk)
    text, _ = codecs.utf_8_decode(sample, "replace", False)
    bad, not_ascii = text.count("\ufffd"), len(text) - len(text.encode("ascii", "ignore"))
    if (named := source.columns.encoding) and not chunk.startswith(UTF16_BOMS):
        # One option serves a whole folder, so it must not spoil the files that are clearly UTF-8.
        is_clear = chunk.startswith(codecs.BOM_UTF8) or (not_ascii >= 8 and not bad)
        return "utf-8" if is_clear else _codec_name(named)
    # One damaged record must not turn the rest of a UTF-8 file into nonsense.
    if not is_wide and (3 * bad <= not_ascii or bad == 1 < not_ascii):
        return "utf-8"
    if not (name := _detected(sample)):
        if bad == 1:
            return "utf-8"
        raise MasmError(
            f"{source} is not UTF-8, and its encoding is unclear: name it with --encoding, such "
            "as gbk, big5 or cp1251."
        )
    if not named:
        give_notice(f"{source} is read as {name}; if that is wrong, give --encoding.")
    return name


def _detected(sample: bytes) -> str | None:
    """chardet's answer, unless it is weak or another reading of the bytes scores as well."""
    import chardet

    found = chardet.detect_all(
        sample, ignore_threshold=True, compat_names=False, exclude_encodings=_RARE_ENCODINGS
    )
    scores = {each["encoding"]: each["confidence"] for each in found if each["encoding"]}
    best = max(scores.values(), default=0)
    close = [name for name, score in scores.items() if score >= 0.97 * best]
    # A few accents fit many encodings about as well, and Windows-1252 is by far the commonest.
    has_only_accents = best < _SURE_SCORE and not re.search(rb"[\x80-\xff]{3}", sample)
    if has_only_accents and "cp1252" in scores and scores["cp1252"] >= 0.8 * best - 0.01:
        return "cp1252"
    if best < _MIN_SCORE:
        return None
    if "cp1252" in close:
        return "cp1252"
    return close[0] if len({sample.decode(name, "replace") for name in close}) == 1 else None


def _may_be_utf16_or_32(chunk: bytes) -> bool:
    """Zero bytes that follow a start in plain ASCII are only padding."""
    has_zeros = b"\0" in chunk[:64] and not re.match(rb"[\t\r\n -~]{8}", chunk)
    return has_zeros or chunk.startswith(UTF16_BOMS)


def _non_ascii_lines(chunk: bytes) -> bytes:
    sample = bytearray()
    for line in itertools.filterfalse(bytes.isascii, io.BytesIO(chunk)):
        # Of a very long line, the start may be all ASCII.
        first = len(line) - len(line.lstrip(bytes(range(128))))
        sample += line[max(first - 1000, 0) :].replace(b"\0", b"")
        if len(sample) >= _SAMPLE_BYTES:
            break
    return bytes(sample[:_SAMPLE_BYTES])


def _codec_name(name: str) -> str:
    try:
        "".encode(name)  # Refuses codecs such as base64.
        return codecs.lookup(name).name
    except LookupError, UnicodeError:
        raise MasmError(f"'{name}' is not an encoding; try utf-8, gbk or cp1252.") from None
