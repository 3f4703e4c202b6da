import csv
import gzip
import io
import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from masm_ray.errors import MasmError
from masm_ray.records import (
    Columns,
    find_record_files,
    kept_columns,
    limits,
    read_records,
    scan_record_files,
)
from masm_ray.storage import Location


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([("id", "text"), *rows])
    return text.getvalue()


def as_objects(rows):
    return [{"id": id, "text": text} for id, text in rows]


def as_json_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in as_objects(rows))


def as_parquet(table):
    stream = io.BytesIO()
    pq.write_table(table, stream)
    return stream.getvalue()


def as_workbook(*sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"strings_to_formulas": False}) as workbook:
        for rows in sheets:
            sheet = workbook.add_worksheet()
            for place, row in rows.items():
                sheet.write_row(place, row)
    return stream.getvalue()


FORMS = {
    "plain.csv": lambda rows: as_csv(rows).encode(),
    "quoted.csv": lambda rows: as_csv(rows, delimiter=";", quoting=csv.QUOTE_ALL).encode(),
    "unicode.tsv": lambda rows: as_csv(rows, delimiter="\t").encode("utf-16"),
    "packed.csv.gz": lambda rows: gzip.compress(as_csv(rows).encode("utf-8-sig")),
    "lines.jsonl": lambda rows: as_json_lines(rows).encode(),
    "packed.jsonl.gz": lambda rows: gzip.compress(as_json_lines(rows).encode()),
    "array.json": lambda rows: json.dumps(as_objects(rows), indent=1).encode(),
    "table.parquet": lambda rows: as_parquet(pa.Table.from_pylist(as_objects(rows))),
    "BOOK.XLSX": lambda rows: as_workbook(
        {f"A{line}": row for line, row in enumerate([("id", "text"), *rows], 1)}
    ),
}
TABLES = st.lists(
    st.tuples(
        st.text("0123456789", min_size=1, max_size=22),
        st.text(" \n\t,;|\"'\\=[{aN案é😀", min_size=1, max_size=40).filter(str.strip),
    ),
    min_size=1,
    max_size=12,
)


@pytest.mark.parametrize("name", FORMS)
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(rows=TABLES, block_bytes=st.integers(32, 600))
def test_any_table_in_any_form_reads_back_the_same(tmp_path_factory, read, name, rows, block_bytes):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(FORMS[name](rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "BLOCK_BYTES", block_bytes)
        assert read(path, "id text row") == [(*row, n) for n, row in enumerate(rows, 1)]


@pytest.mark.parametrize("name", FORMS)
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(place=st.floats(0, 1), noise=st.binary(max_size=4), lost=st.integers(0, 9))
def test_a_damaged_file_gives_sound_records_or_a_plain_error(
    tmp_path_factory, read, name, place, noise, lost
):
    content = FORMS[name]([("1", 'a "b"\nc'), ("2", "押金, 房东")] * 3)
    start = int(place * len(content))
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(content[:start] + noise + content[start + lost :])
    try:
        records = read(path, "id text problem", keep=True)
    except MasmError as error:
        assert name in str(error)
    else:
        assert all(id and bool(text) != bool(problem) for id, text, problem in records)


def test_every_form_is_read_from_s3(read, s3_bucket):
    for name, form in FORMS.items():
        (Location.of(s3_bucket) / name).write_bytes(form([("007", "押金")]))
    assert read(s3_bucket) == [("007", "押金")] * len(FORMS)


def test_text_columns_are_joined_and_a_missing_id_comes_from_file_and_row(save, read, tmp_path):
    save("2024/a.csv", "id,title,body\nA,t,b\n\n,,b\nC,t,\n")
    save("2025/a.csv", "body,title\nb,t\n")
    assert read(tmp_path, text=("title", "body")) == [
        ("A", "t\nb"),
        ("2024/a.csv:2", "b"),
        ("C", "t"),
        ("2025/a.csv:1", "t\nb"),
    ]
    with pytest.raises(MasmError, match=r"2025/a\.csv has no column 'id'"):
        read(tmp_path, text="body", id="id")


def test_every_input_column_is_kept_whatever_its_name(save):
    (file,) = find_record_files(save("a.csv", "row,text,n,n,,\n9,t,1,2,3,\n"))
    (block,) = read_records(file, Columns(), keep_columns=True)
    assert block["row"].to_pylist() == [1]
    assert pa.table(kept_columns(block)).to_pylist() == [
        {"row": "9", "text": "t", "n": "1", "n (4)": "2", "column 5": "3"}
    ]


def test_parquet_ids_and_texts_of_any_type_are_read(save, read):
    columns = {
        "id": [1234567890123.0, None],
        "meta": [{"no": 2**63 - 1}, {"no": 7}],
        "text": pa.array(["a", "b"], pa.large_string()).dictionary_encode(),
        "parts": [["a", None, "b"], None],
    }
    path = save("a.parquet", as_parquet(pa.table(columns)))
    assert read(path) == [("1234567890123", "a"), ("a.parquet:2", "b")]
    assert read(path, id="meta.no", text="parts") == [(str(2**63 - 1), "a\n\nb"), ("7", None)]


def test_every_sheet_with_the_text_column_is_read(save, read):
    first = {"B2": ["Title"], "B4": ["ID", "Text"], "B5": [360114, "a"], "B7": ["007", "b"]}
    workbook = as_workbook({"A1": ["Notes"]}, first, {}, {"A1": ["text", "id"], "A2": ["c", 3]})
    path = save("a.xlsx", workbook)
    assert read(path, "id text line") == [("360114", "a", 5), ("007", "b", 7), ("3", "c", 2)]
    with pytest.raises(MasmError, match=r"no column 'body'.*'ID', 'Text'"):
        read(path, text="body")


def test_a_sheet_too_large_to_hold_is_refused(save, read):
    with pytest.raises(MasmError, match="reaches cell XFD1048576"):
        read(save("a.xlsx", as_workbook({"A1": ["text"], "XFD1048576": ["stray"]})))


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", ""), ("a.csv", "\n\n"), ("a.csv", "id,text"), ("a.json", "[]"), ("a.xlsx", "")],
)
def test_an_empty_file_has_no_records(save, read, name, content):
    assert read(save(name, content)) == []


def test_files_that_are_not_read_are_reported(save, tmp_path):
    for name in ("a.csv", "b.png", "_old/c.csv", ".DS_Store", "~$a.xlsx"):
        save(name, "text\n")
    files, unread = scan_record_files(tmp_path)
    assert [file.name for file in files] == ["a.csv"]
    assert [location.name for location in unread] == ["c.csv", "b.png"]
    assert len(find_record_files(tmp_path / "_old")) == 1
    with pytest.raises(MasmError, match="not of a type that can be read"):
        find_record_files(tmp_path / "b.png")
    with pytest.raises(MasmError, match="no file that can be read"):
        find_record_files(tmp_path / "*.png")


def test_naming_columns_does_not_load_arrow():
    code = "import sys, masm_ray.records.columns; assert 'pyarrow' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_parquet_with_a_name_that_is_not_utf8_is_called_damaged(save, read):
    content = as_parquet(pa.table({"text": ["rent"], "note": ["a"]}))
    with pytest.raises(MasmError, match="is damaged"):
        read(save("a.parquet", content.replace(b"note", b"\xff" * 4)))
