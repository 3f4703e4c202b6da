import csv
import datetime
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

from masm_ray.errors import MasmError
from masm_ray.records import open_result_file
from masm_ray.storage import Location

SUFFIXES = ["csv", "jsonl", "parquet", "xlsx"]


def written(path, *tables):
    """Write the tables, and read the rows back with another library."""
    with open_result_file(path) as results:
        for table in tables:
            results.write(pa.table(table))
    content = Location.of(path).read_bytes()
    if str(path).endswith("csv"):
        assert content.startswith(b"\xef\xbb\xbf")
        return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    if str(path).endswith("jsonl"):
        return [json.loads(line) for line in content.splitlines()]
    if str(path).endswith("parquet"):
        return pq.read_table(pa.BufferReader(content)).to_pylist()
    sheet = CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_index(
        0, load_merged_cells=False
    )
    header, *rows = sheet.to_python()
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_text_comes_back_unchanged_from_disk_and_s3(tmp_path, s3_bucket, suffix):
    table = pa.table(
        {"id": ["007", "1234567890123456789"], "案情": ['押金, "a"\n\\n\t😀', "<r>a & b</r>"]}
    )
    for folder in (tmp_path, s3_bucket):
        assert written(f"{folder}/r.{suffix}", table[:1], table[:0], table[1:]) == table.to_pylist()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_columns_that_differ_between_tables_are_all_kept(tmp_path, suffix):
    rows = written(
        tmp_path / f"r.{suffix}",
        {"no": [1], "label": ["a"]},
        {"no": ["x"], "court": ["north"], "label": [None]},
    )
    assert list(rows[0]) == ["no", "court", "label"]
    assert [[cell or None for cell in row.values()] for row in rows] == [
        ["1", None, "a"],
        ["x", "north", None],
    ]


def test_each_format_gives_values_their_natural_type(tmp_path):
    table = {
        "confidence": pa.array([0.9], pa.float32()),
        "no": [2**62],
        "day": [datetime.date(2024, 1, 2)],
        "tags": [["甲"]],
    }
    expected = {
        "csv": ["0.9", str(2**62), "2024-01-02", '["甲"]'],
        "jsonl": [0.9, 2**62, "2024-01-02", ["甲"]],
        "xlsx": [0.9, str(2**62), datetime.date(2024, 1, 2), '["甲"]'],
    }
    for suffix, values in expected.items():
        assert list(written(tmp_path / f"r.{suffix}", table)[0].values()) == values


def test_a_formula_stays_text_in_a_spreadsheet(tmp_path):
    texts = ["=1+1", " @SUM(A1)", "-A1", "+cmd", "-12.5", "a=b"]
    assert written(tmp_path / "r.xlsx", {"=h": texts}) == [{"=h": text} for text in texts]
    assert written(tmp_path / "r.csv", {"=h": texts}) == [
        {"'=h": text} for text in ("'=1+1", "' @SUM(A1)", "'-A1", "'+cmd", "-12.5", "a=b")
    ]


def test_a_text_too_long_for_excel_says_that_it_was_cut(tmp_path):
    (row,) = written(tmp_path / "r.xlsx", {"text": ["案" * 40_000]})
    assert len(row["text"]) == 32_767 and row["text"].endswith("too long for an Excel cell]")


def test_too_many_rows_for_excel_are_refused_and_the_old_file_stays(save, tmp_path):
    path = save("r.xlsx", "old")
    with pytest.raises(MasmError, match="cannot hold more than 1,048,575 records"):
        written(path, {"id": pa.nulls(1_048_575)}, {"id": ["one more"]})
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_results_make_a_valid_file(tmp_path, suffix):
    assert written(tmp_path / f"r.{suffix}", {"id": pa.array([], pa.string())}) == []


def test_an_empty_chunk_adds_nothing_to_a_csv_file(tmp_path):
    rows = pa.table({"number": [1, 2]})
    with open_result_file(tmp_path / "out.csv") as file:
        file.write(pa.concat_tables([rows[:0], rows, rows[:0], rows]))
    assert (tmp_path / "out.csv").read_text("utf-8-sig") == '"number"\n1\n2\n1\n2\n'
