import gzip
import json
import pickle
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from masm_ray.errors import MasmError
from masm_ray.records import Columns, find_record_files, limits, read_records
from masm_ray.records.reader import ReadAttempt
from masm_ray.records.splits import split_file
from masm_ray.storage import Location

COLUMNS = [
    Columns(),
    Columns(id="meta.key", parent="parent"),
    Columns(id="docket", text=("body",)).where_present(),
    Columns(text=("text", "title"), encoding="utf-8"),
    Columns(parent="area"),
]
ODD_LINES = [b"", b"  \t", b"{broken", b"[1]", b"{}", b'{"text": "bad \xff"}', b" " * 3000]


def outcome(file, columns, splits):
    """The records, notices and error from reading these splits in turn."""
    records, notices = [], []
    for split in splits:
        attempt = ReadAttempt(read_records(file, columns, with_parents=True, split=split))
        records += [record for block in attempt for record in block.to_pylist()]
        notices += attempt.notices
        if attempt.error:
            return "unreadable"
    return records, notices


def pickling_map(function, items):
    return [pickle.loads(pickle.dumps(function))(item) for item in items]


def messy_lines(rng):
    gap = rng.randrange(60)
    for number in range(60):
        record = {"id": number, "text": f"café 案件 {number}", "title": "t", "parent": "rent"}
        record["meta"] = {"key": f"k{number}"}
        if gap <= number < gap + 15:
            del record["text"]
        if number and rng.random() < 0.1:
            del record[rng.choice(list(record))]
        if number and rng.random() < 0.04:
            record["text"] = "long " * rng.randrange(100, 500)
        yield json.dumps(record, ensure_ascii=number < gap).encode()
        if rng.random() < 0.1:
            yield rng.choice(ODD_LINES)


def numbered(count):
    return "".join(json.dumps({"text": f"record {number}"}) + "\n" for number in range(count))


def test_splits_of_messy_json_lines_join_into_the_whole_file(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 1024)
    were_split = 0
    for seed in range(50):
        rng = random.Random(seed)
        monkeypatch.setattr(limits, "BLOCK_BYTES", rng.choice([512, 1000]))
        ending = rng.choice([b"\n", b"\r\n"])
        start = rng.choice([b"", b"\xef\xbb\xbf"]) + rng.choice([b"", ending])
        content = start + ending.join(messy_lines(rng)) + rng.choice([b"", ending])
        [file] = find_record_files(save("a.jsonl", content))
        columns = COLUMNS[seed % len(COLUMNS)]
        splits = split_file(file, columns, rng.randrange(200, 3000), pickling_map)
        if splits:
            were_split += 1
            assert outcome(file, columns, splits) == outcome(file, columns, [None]), seed
    assert were_split > 25


@pytest.mark.parametrize("columns", COLUMNS[:4])
def test_splits_of_parquet_join_into_the_whole_file(tmp_path, columns):
    folder = tmp_path / "parent=rent"
    folder.mkdir()
    rows = [
        {"id": None if n % 7 else str(n), "text": f"text {n}" * (n % 5), "title": None}
        | {"meta": {"key": n}}
        for n in range(300)
    ]
    pq.write_table(pa.Table.from_pylist(rows), folder / "a.parquet", row_group_size=23)
    [file] = find_record_files(tmp_path)
    splits = split_file(file, columns, file.size // 4, pickling_map)
    assert 3 <= len(splits) <= 5
    assert outcome(file, columns, splits) == outcome(file, columns, [None]) != "unreadable"


def test_a_damaged_row_group_fails_its_own_split_only(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 1)
    path = tmp_path / "a.parquet"
    pq.write_table(
        pa.table({"text": [f"text {n}" for n in range(6000)]}), path, row_group_size=2000
    )
    start = pq.read_metadata(path).row_group(2).column(0).dictionary_page_offset
    content = bytearray(path.read_bytes())
    content[start : start + 40] = b"\xff" * 40
    path.write_bytes(content)
    [file] = find_record_files(path)
    assert outcome(file, Columns(), [None]) == "unreadable"
    splits = split_file(file, Columns(), 1)
    failed = [outcome(file, Columns(), [split]) == "unreadable" for split in splits]
    assert failed == [False, False, True]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("small.jsonl", numbered(3)),
        ("a.csv", "text\n" + "record\n" * 99),
        ("packed.jsonl", gzip.compress(numbered(999).encode())),
        ("wide.jsonl", numbered(99).encode("utf-16-le")),
        (
            "late.jsonl",
            (numbered(99) + '{"text": "原告要求被告支付拖欠的工资"}\n' * 9).encode("gbk"),
        ),
        ("pretty.json", json.dumps({"text": "a", "meta": {}}, indent=1) * 99),
        ("array.json", "[\n" + numbered(99).replace("}", "},") + "]"),
        ("pages.jsonl", '{"data": [{"id": 1, "text": "a"}, {"id": 2, "text": "b"}]}\n' * 99),
        ("fenced.jsonl", f"```json\n{numbered(99)}```"),
        ("mixed.jsonl", numbered(50) + numbered(50).replace("\n", "\r")),
        ("other.jsonl", numbered(99).replace("text", "body") + numbered(1)),
        ("a.parquet", "not Parquet" * 99),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_file_that_must_be_read_whole_has_no_splits(save, monkeypatch, name, content):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 1024)
    [file] = find_record_files(save(name, content))
    assert split_file(file, Columns(), 200) == []


def test_blocks_are_cut_as_in_the_whole_file_so_keys_in_mixed_case_agree(save, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 256)
    content = numbered(40) + numbered(40).replace("text", "Text") + numbered(40)
    [file] = find_record_files(save("a.jsonl", content))
    splits = split_file(file, Columns(), 300)
    assert splits and outcome(file, Columns(), splits) == outcome(file, Columns(), [None])


def test_a_file_that_changed_after_it_was_listed_is_an_error(save, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 256)
    [file] = find_record_files(save("a.jsonl", numbered(99)))
    first, second, *_ = split_file(file, Columns(), 1000)
    begun = read_records(file, Columns(), split=first)
    next(begun)
    save("a.jsonl", numbered(100))
    for blocks in (begun, read_records(file, Columns(), split=second)):
        with pytest.raises(MasmError, match="changed while"):
            next(blocks)


def test_only_tasks_read_and_a_split_reads_only_its_bytes(save, bytes_read):
    [file] = find_record_files(save("a.jsonl", numbered(9999)))

    def elsewhere(function, items):
        assert not bytes_read
        results = list(map(function, items))
        bytes_read.clear()
        return results

    split = split_file(file, Columns(), 20_000, elsewhere)[3]
    assert not bytes_read
    assert sum(map(len, read_records(file, Columns(), split=split))) == split.rows
    assert sum(bytes_read) == split.size <= 20_100


def test_splits_are_read_from_s3_until_the_object_is_replaced(s3_bucket):
    location = Location.of(s3_bucket) / "a.jsonl"
    location.write_bytes(numbered(99).encode())
    [file] = find_record_files(location)
    splits = split_file(file, Columns(), 1000)
    assert splits and outcome(file, Columns(), splits) == outcome(file, Columns(), [None])
    location.write_bytes(numbered(99).upper().encode())
    assert outcome(file, Columns(), splits[1:]) == "unreadable"
