import pytest

from masm_ray.records import Columns, find_record_files, limits, read_records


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
