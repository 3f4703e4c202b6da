"""A text file's bytes, unpacked if it is compressed."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import BinaryIO, NamedTuple

import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.records import limits
from masm_ray.records.source import Source


def _blocks(stream: BinaryIO | gzip.GzipFile) -> Iterator[bytes]:
    return iter(partial(stream.read, limits.BLOCK_BYTES), b"")


def _every_stream(
    start: Callable[[], bz2.BZ2Decompressor | lzma.LZMADecompressor], stored: BinaryIO
) -> Iterator[bytes]:
    """`bz2.open` and `lzma.open` end without an error where a later stream is damaged."""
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


class _Packing(NamedTuple):
    name: str
    opening: bytes
    unpack: Callable[[BinaryIO], Iterator[bytes]]


_PACKINGS = {
    ".gz": _Packing("gzip", rb"\x1f\x8b", lambda file: _blocks(gzip.GzipFile(fileobj=file))),
    ".bz2": _Packing("bzip2", rb"BZh[1-9][1\x17]", partial(_every_stream, bz2.BZ2Decompressor)),
    ".xz": _Packing("xz", rb"\xfd7zXZ", partial(_every_stream, lzma.LZMADecompressor)),
    ".zst": _Packing(
        "Zstandard",
        rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
        lambda file: _blocks(pa.CompressedInputStream(file, "zstd")),
    ),
}
_OPENING_BYTES = 5
SUFFIXES = tuple(_PACKINGS)


def unpacked_name(name: str) -> str:
    """`march.csv` for `march.csv.gz`, and for `march.csv`."""
    return name.rpartition(".")[0] if name.lower().endswith(SUFFIXES) else name


def unpacked_chunks(source: Source) -> Iterator[bytes]:
    """Pieces of one block. The content decides, as browsers unpack a file and keep its name."""
    allowance = max(limits.GZIP_ALLOWANCE_BYTES, limits.GZIP_MAX_RATIO * source.file.size)
    with source.file.location.open_input() as stored:
        packing = _packing_of(stored.read(_OPENING_BYTES), source.name)
        stored.seek(0)
        if packing is None:
            yield from _blocks(stored)
            return
        try:
            for chunk in packing.unpack(stored):
                if (allowance := allowance - len(chunk)) < 0:
                    raise MasmError(
                        f"{source} unpacks to over {limits.GZIP_MAX_RATIO} times its size, which "
                        "is the limit."
                    )
                yield chunk
        except (EOFError, OSError, lzma.LZMAError, zlib.error):
            raise MasmError(f"{source} is a damaged or incomplete {packing.name} file.") from None


def _packing_of(opening: bytes, name: str) -> _Packing | None:
    for suffix, packing in _PACKINGS.items():
        is_cut = len(opening) < _OPENING_BYTES and name.lower().endswith(suffix)
        if is_cut or re.match(packing.opening, opening):
            return packing
    return None
