import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from masm_ray.errors import MasmError
from masm_ray.storage import Location, MissingFileError, find_files


def names(files, folder):
    return [file.location.relative_to(folder) for file in files]


@pytest.mark.parametrize("content", [b"", b"some bytes"])
def test_a_file_reads_back_as_written(folder, content):
    file = folder / "案件 a+b%20#" / "one.bin"
    assert not file.exists()
    file.write_bytes(content)
    assert pickle.loads(pickle.dumps(file)).read_bytes() == content
    assert folder.exists() and folder.as_file() is None
    assert folder.list_files() == [file.as_file()]


def test_a_file_of_several_parts_reads_back_from_any_place(folder):
    content = random.Random(0).randbytes(17 << 20)
    (folder / "big").write_bytes(content)
    with (folder / "big").open_input() as stream:
        stream.seek(-5, 2)
        assert stream.read(9) == content[-5:]
        stream.seek(0)
        assert stream.read() == content


def test_ranges_read_like_slices(folder):
    generator = random.Random(0)
    content = generator.randbytes(size := 6 << 20)
    (folder / "file").write_bytes(content)
    dense = [(at, at + 3000) for at in generator.choices(range(5 << 20), k=20_000)]
    sparse = [(size - 5, size + 9), (7, 7), (1 << 20, 2 << 20), (0, 1), (2 * size, 3 * size)]
    for ranges in (dense, sparse, [(size, size + 1)], [(3, 1 << 50)], []):
        assert (folder / "file").read_ranges(ranges) == [content[a:b] for a, b in ranges]
    with pytest.raises(MissingFileError, match="gone does not exist"):
        (folder / "gone").read_ranges(sparse)


def test_parquet_passes_through_the_streams(folder):
    table = pa.table({"a": [1, 2]})
    with (folder / "t").open_output() as stream:
        pq.write_table(table, stream)
    with (folder / "t").open_input() as stream:
        assert pq.ParquetFile(stream).read() == table


@pytest.mark.parametrize("size", [3, 17 << 20])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(folder, size):
    file = folder / "file"
    file.write_bytes(b"old")
    with pytest.raises(FileNotFoundError), file.open_output() as stream:
        stream.write(bytes(size))
        assert file.read_bytes() == b"old"
        raise FileNotFoundError("the caller's own")
    assert file.read_bytes() == b"old"
    assert names(folder.list_files(), folder) == ["file"]


def test_one_of_several_conditional_writers_wins(folder):
    def claim(number):
        try:
            (folder / "lock").write_bytes(b"%d" % number, only_if_absent=True)
        except FileExistsError:
            return None
        return b"%d" % number

    with ThreadPoolExecutor(4) as pool:
        winners = [claimed for claimed in pool.map(claim, range(8)) if claimed]
    assert winners == [(folder / "lock").read_bytes()]


def test_moving_replaces_and_deleting_spares_neighbours(folder):
    for name in ("a/1", "a/2", "ab", "c"):
        (folder / name).write_bytes(name.encode())
    (folder / "a/1").move_to(folder / "c")
    assert (folder / "c").read_bytes() == b"a/1"
    (folder / "a").delete()
    (folder / "never there").delete()
    assert names(folder.list_files(), folder) == ["ab", "c"]


def test_a_missing_file_is_named(folder):
    with pytest.raises(MissingFileError, match=r"gone\.csv does not exist"):
        (folder / "gone.csv").read_bytes()
    with pytest.raises(MissingFileError, match=r"gone\.csv does not exist"):
        find_files(folder / "gone.csv")
    with pytest.raises(MasmError, match="No file matches"):
        find_files(folder / "*.csv")


def test_files_are_found_by_name_folder_or_glob(folder):
    everything = ["a.csv", "b [1].csv", "c.txt", "y/d.csv", "y/z/e.csv"]
    for name in everything:
        (folder / name).write_bytes(b"x")
    expected = {
        "": everything,
        "b [1].csv": ["b [1].csv"],
        "*.csv": ["a.csv", "b [1].csv"],
        "*/*.csv": ["y/d.csv"],
        "y*": ["y/d.csv", "y/z/e.csv"],
        "**/*.csv": ["a.csv", "b [1].csv", "y/d.csv", "y/z/e.csv"],
    }
    assert {glob: names(find_files(f"{folder}/{glob}"), folder) for glob in expected} == expected


def test_a_private_file_stays_private_when_replaced(tmp_path):
    (tmp_path / "file").touch(0o600)
    Location.of(tmp_path / "file").write_bytes(b"new")
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o600


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    root = Location.of(tmp_path)
    (root / "archive/a").write_bytes(b"")
    (tmp_path / "in").mkdir()
    (tmp_path / "in/link").symlink_to(tmp_path / "archive")
    (tmp_path / "in/loop").symlink_to(tmp_path / "in")
    assert names(find_files(root / "in"), root) == ["in/link/a"]


@pytest.mark.parametrize(
    ("where", "cause"), [("", "empty"), ("s3://", "no bucket"), ("gs://a/b", "not supported")]
)
def test_an_unusable_address_is_refused(where, cause):
    with pytest.raises(MasmError, match=cause):
        Location.of(where)
