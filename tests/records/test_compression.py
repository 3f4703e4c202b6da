import bz2
import gzip
import lzma

import pyarrow as pa
import pytest

from masm_ray.errors import MasmError
from masm_ray.records import limits
from masm_ray.storage import Location

PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
FIRST, SECOND = b"id,text\n" + b"1,rent\n" * 30, b"2,wages\n" * 30
RECORDS = [("1", "rent")] * 30 + [("2", "wages")] * 30

pytestmark = pytest.mark.parametrize("suffix", PACKERS)


def test_every_stream_of_a_file_is_read(save, read, any_block_size, suffix):
    pack = PACKERS[suffix]
    padding = b"\0" * 4 * (suffix == "xz")
    content = pack(FIRST) + padding + pack(b"") + pack(SECOND)
    assert read(save(f"a.csv.{suffix}", content)) == RECORDS


def test_a_file_is_unpacked_from_s3(read, s3_bucket, suffix):
    (Location.of(s3_bucket) / f"a.csv.{suffix}").write_bytes(PACKERS[suffix](FIRST + SECOND))
    assert read(s3_bucket) == RECORDS


def test_a_file_cut_anywhere_is_refused(save, read, suffix):
    first, second = map(PACKERS[suffix], (FIRST, SECOND))
    for length in set(range(1, len(first + second))) - {len(first)}:
        with pytest.raises(MasmError, match="damaged or incomplete"):
            read(save(f"a.csv.{suffix}", (first + second)[:length]))


def test_a_damaged_later_stream_is_not_passed_over(save, read, suffix):
    first, second = map(PACKERS[suffix], (FIRST, SECOND))
    with pytest.raises(MasmError, match="damaged or incomplete"):
        read(save(f"a.csv.{suffix}", first + b"?" + second[1:]))


def test_an_explosive_file_is_refused(save, read, monkeypatch, suffix):
    monkeypatch.setattr(limits, "UNPACKED_ALLOWANCE_BYTES", 1000)
    with pytest.raises(MasmError, match="over 200 times"):
        read(save(f"a.csv.{suffix}", PACKERS[suffix](b"text\n" + b"a\n" * 100_000)))
