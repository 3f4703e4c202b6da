"""A text file's bytes, decompressed if necessary."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import BinaryIO, NamedTuple

import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.records import limits
from masm_ray.records.source import Source


def _chunks(stream: BinaryIO | gzip.GzipFile) -> Iterator[bytes]:
    return iter(partial(stream.read, limits.BLOCK_BYTES), b"")


def _all_streams(
    start: Callable[[], bz2.BZ2Decompressor | lzma.LZMADecompressor], stored: BinaryIO
) -> Iterator[bytes]:
    """Decompress concatenated streams. `bz2.open` and `lzma.open` hide damage in a later one."""
    stream, block = start(), bytearray()
    for data in iter(partial(stored.read, 1 << 16), b""):
        while data or not (stream.eof or stream.needs_input):
            if stream.eof:
                if not (data := data.lstrip(b"\0")):  # Padding may follow a stream.
                    break
                stream = start()
            block += stream.decompress(data, limits.BLOCK_BYTES - len(block))
            data = stream.unused_data
            if len(block) == limits.BLOCK_BYTES:
                yield bytes(block)
                block.clear()
    if not stream.eof:
        raise EOFError
    if block:
        yield bytes(block)


class _Codec(NamedTuple):
    name: str
    magic: bytes
    unpack: Callable[[BinaryIO], Iterator[bytes]]


_CODECS = {
    ".gz": _Codec("gzip", rb"\x1f\x8b", lambda file: _chunks(gzip.GzipFile(fileobj=file))),
    ".bz2": _Codec("bzip2", rb"BZh[1-9][1\x17]", partial(_all_streams, bz2.BZ2Decompressor)),
    ".xz": _Codec("xz", rb"\xfd7zXZ", partial(_all_streams, lzma.LZMADecompressor)),
    ".zst": _Codec(
        "Zstandard",
        rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
        lambda file: _chunks(pa.CompressedInputStream(file, "zstd")),
    ),
}
_MAGIC_BYTES = 5
SUFFIXES = tuple(_CODECS)


def unpacked_name(name: str) -> str:
    """`march.csv` for `march.csv.gz`, and for `march.csv`."""
    return name.rpartition(".")[0] if name.lower().endswith(SUFFIXES) else name


def unpacked_chunks(source: Source) -> Iterator[bytes]:
    """The magic bytes decide the format, since a browser may unpack a file and keep its name."""
    ratio = limits.MAX_COMPRESSION_RATIO
    allowance = max(limits.UNPACKED_ALLOWANCE_BYTES, ratio * source.file.size)
    _keep_freed_blocks()
    with source.file.location.open_input() as stored:
        codec = _codec_of(stored.read(_MAGIC_BYTES), source.name)
        stored.seek(0)
        if codec is None:
            yield from _chunks(stored)
            return
        try:
            for chunk in codec.unpack(stored):
                if (allowance := allowance - len(chunk)) < 0:
                    raise MasmError(
                        f"{source} unpacks to over {ratio} times its size, which is the limit."
                    )
                yield chunk
        except EOFError, OSError, lzma.LZMAError, zlib.error:
            raise MasmError(f"{source} is a damaged or incomplete {codec.name} file.") from None


def stored_bytes_per_chunk(source: Source) -> int:
    """About how many of the file's bytes unpack to one chunk, going by the first."""
    with source.file.location.open_input() as stored:
        codec = _codec_of(stored.read(_MAGIC_BYTES), source.name)
        if codec is None:
            return limits.BLOCK_BYTES
        stored.seek(0)
        return next(stored.tell() for _ in codec.unpack(stored))


@cache
def _keep_freed_blocks() -> None:
    """Save the page faults, a sixth of the time to read CSV, of getting each block's memory anew.

    glibc keeps free memory up to twice the size of the largest freed block that is under 32 MB.
    """
    bytes(31 << 20)


def _codec_of(magic: bytes, name: str) -> _Codec | None:
    for suffix, codec in _CODECS.items():
        is_truncated = len(magic) < _MAGIC_BYTES and name.lower().endswith(suffix)
        if is_truncated or re.match(codec.magic, magic):
            return codec
    return None
