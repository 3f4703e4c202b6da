import io
from contextlib import contextmanager

import pytest

from masm_ray.records import Columns, find_record_files, limits, read_records
from masm_ray.storage import Location


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def read():
    """All records as tuples of `fields`."""

    def read(path, fields="id text", keep=False, **columns):
        return [
            tuple(row.get(field) for field in fields.split())
            for file in find_record_files(path)
            for block in read_records(file, Columns(**columns), keep)
            for row in block.to_pylist()
        ]

    return read


@pytest.fixture(params=[64, limits.BLOCK_BYTES], ids=["many blocks", "one block"])
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", request.param)


@pytest.fixture
def bytes_read(monkeypatch):
    """The size of each read that reaches a file, through a buffer as large as that for S3."""
    sizes = []

    class Counted(io.FileIO):
        def readinto(self, buffer):
            sizes.append(size := super().readinto(buffer))
            return size

    @contextmanager
    def open_input(location):
        with io.BufferedReader(Counted(location.address), 1 << 20) as stream:
            yield stream

    monkeypatch.setattr(Location, "open_input", open_input)
    return sizes
