"""A workbook's cells keep their types and number formats on their way to the results."""

import datetime as dt
import io
import re
import tempfile
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from masm_ray.bulk import BulkJob
from masm_ray.effort import Effort
from masm_ray.records import Columns, kept_columns, open_result_file
from masm_ray.records.cells import column_as_text
from masm_ray.records.typed_cells import ID_CELLS
from masm_ray.records.writers import workbook
from serve_app.uploads import Upload, classify_upload
from tests.records.workbooks import blocks, with_part_changed, xlsx

SHEET = "xl/worksheets/sheet1.xml"
CELLS = [
    (1, "00000"),
    (1234.5, '"£"#,##0.00'),
    (-3, "#,##0.00;[Red]-#,##0.00"),
    (0.125, "0.0%"),
    (0.5, 9),
    (dt.datetime(2024, 1, 2), 14),
    (dt.datetime(2024, 1, 2), 'yyyy"年"m"月"d"日"'),
    (dt.datetime(2024, 1, 2, 9, 30, 15), "dd/mm/yyyy hh:mm"),
    (dt.time(9, 30), "h:mm"),
    (1.5, "[h]:mm"),
    (1.5e18, "0.00E+00"),
    ("007", "@"),
    "12",
    "=1+1",
    "TRUE",
    True,
    False,
    0,
    None,
]


def with_cells(cells, **options):
    rows = [[cell, "The landlord kept my deposit."] for cell in cells]
    return xlsx({"Jan": [["own", "text"], *rows]}, **options)


def column(content, name="own"):
    """As another library reads it."""
    columns = openpyxl.load_workbook(io.BytesIO(content)).active.columns
    cells = next(cells[1:] for cells in columns if cells[0].value == name)
    return [(cell.value, cell.data_type, cell.number_format) for cell in cells]


def written(path, *tables):
    with open_result_file(path) as results:
        for table in tables:
            results.write(pa.table(table))
    return path.read_bytes()


def copied(path, suffix=".xlsx"):
    tables = map(kept_columns, blocks(path, [], keep=True))
    return written(path.with_name("out" + suffix), *tables)


@pytest.mark.parametrize("date_1904", [False, True])
def test_each_cell_keeps_its_type_and_format(save, any_block_size, date_1904):
    content = with_cells(CELLS, date_1904=date_1904)
    assert column(copied(save("a.xlsx", content))) == column(content)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(cells=st.lists(st.sampled_from(CELLS), min_size=1, max_size=8))
def test_any_mixture_of_cells_is_kept(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "mixture.xlsx"
    path.write_bytes(content := with_cells(cells))
    assert column(copied(path)) == column(content)


def test_a_bulk_run_and_an_upload_keep_the_cells(save, tmp_path, classifier):
    content = with_cells(CELLS)
    job = BulkJob(save("a.xlsx", content), tmp_path / "r.xlsx", effort="fast", use_ray=False)
    job.run(classifier)
    assert column((tmp_path / "r.xlsx").read_bytes()) == column(content)
    upload = classify_upload(
        Upload("a.xlsx", content, Columns(), []), classifier, Effort.FAST, ".xlsx"
    )
    assert column(upload.file) == column(content)


def test_a_formula_becomes_its_value(save):
    content = with_part_changed(
        with_cells([(2, "0.00"), 3]),
        SHEET,
        lambda xml: xml.replace("<v>2</v>", "<f>1+1</f><v>2</v>", 1).replace(
            '"A3"><v>3</v>', '"A3" t="e"><f>NA()</f><v>#N/A</v>'
        ),
    )
    assert column(copied(save("a.xlsx", content))) == [(2, "n", "0.00"), ("#N/A", "s", "General")]


def test_other_formats_get_the_cells_as_text(save):
    path = save("a.xlsx", with_cells([CELLS[0], CELLS[1], CELLS[5], True, "x"]))
    table = pq.read_table(pa.BufferReader(copied(path, ".parquet")))
    assert table["own"].to_pylist() == ["00001", "1234.5", "2024-01-02", "true", "x"]
    assert copied(path, ".jsonl").startswith(b'{"own": "00001", ')
    assert copied(path, ".csv").splitlines()[2].startswith(b'"1234.5",')


def test_a_value_merged_down_keeps_its_format(save):
    content = xlsx({"Jan": [["own", "text"], [CELLS[0], "a"], ["", "b"]]}, merges=["A2:A3"])
    assert column(copied(save("a.xlsx", content))) == [(1, "n", "00000")] * 2


def test_cells_stay_typed_beside_the_text_of_another_file(save, tmp_path):
    (block,) = blocks(save("a.xlsx", with_cells([CELLS[0]])), [], keep=True)
    content = written(tmp_path / "r.xlsx", {"own": ["02"]}, kept_columns(block), {"text": ["a"]})
    assert column(content) == [("02", "s", "General"), (1, "n", "00000"), (None, "n", "General")]


@pytest.mark.parametrize(
    ("cell", "id"),
    [
        ((7, "00000"), "00007"),
        ((123456, "000"), "123456"),
        ((7, '"A-"000'), "A-007"),
        ((1234567, "000\\-00\\-0000"), "001-23-4567"),
        ((7, "[$-804]000_ ;[Red]-000"), "007"),
        ((7, '000"号"'), "007号"),
        ((1234, "#,##0"), "1234"),
        ((7, "0.00"), "7"),
        ((7, "00%"), "7"),
        ((7.5, "000"), "7.5"),
        (("7", "000"), "7"),
    ],
)
def test_an_id_is_padded_as_excel_shows_it(save, read, cell, id):
    path = save("a.xlsx", xlsx({"Jan": [[], ["", "id", "text"], ["", cell, "a"]]}))
    assert read(path, "id") == read(path, "id", keep=True) == [(id,)]


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: re.sub(r' r="\w+"', "", xml),
        lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
    ],
    ids=["no references", "prefixes"],
)
def test_formats_are_found_however_a_sheet_is_spelled(save, read, change):
    content = xlsx({"Jan": [["text", "id"], ["a", 1], ["b", (2, "000")]]})
    assert read(save("a.xlsx", with_part_changed(content, SHEET, change)), "id") == [
        ("1",),
        ("002",),
    ]


def test_formats_that_cannot_be_read_are_reported(save):
    content = xlsx({"Jan": [["id", "text"], [(2, "000"), "a"]]})
    content = with_part_changed(content, SHEET, lambda xml: xml.replace("</row>", "\x01</row>"))
    (block,) = blocks(save("a.xlsx", content), notices := [])
    assert block["id"].to_pylist() == ["2"] and "may lack their leading zeros" in notices[0]


def test_the_id_column_shows_the_inputs_own_cells(save, tmp_path):
    content = xlsx({"Jan": [["id", "text"], [(1, "000"), "a"], [None, "b"], [3, "c"]]})
    (block,) = blocks(save("a.xlsx", content), [], keep=True)
    tables = {"id": block["id"], ID_CELLS: block["input:id"]}, {"id": ["04"]}
    content = written(tmp_path / "r.xlsx", *tables)
    assert openpyxl.load_workbook(io.BytesIO(content)).active.max_column == 1
    assert column(content, "id") == [
        (1, "n", "000"),
        ("a.xlsx:2", "s", "General"),
        (3, "n", "General"),
        ("04", "s", "General"),
    ]
    lines = written(tmp_path / "r.csv", *tables).decode("utf-8-sig").split()
    assert lines == ['"id"', '"001"', '"a.xlsx:2"', '"3"', '"04"']


MOMENT = dt.datetime(2024, 1, 2, 9, 30)


@pytest.mark.parametrize(
    ("value", "kind", "expected"),
    [
        (MOMENT.date(), pa.date32(), (dt.datetime(2024, 1, 2), "d", "yyyy-mm-dd")),
        (MOMENT.date(), pa.date64(), (dt.datetime(2024, 1, 2), "d", "yyyy-mm-dd")),
        (dt.date(1850, 1, 2), None, ("1850-01-02", "s", "General")),
        (MOMENT, pa.timestamp("ns"), (MOMENT, "d", "yyyy-mm-dd hh:mm:ss")),
        (
            MOMENT.replace(hour=1, tzinfo=dt.UTC),
            pa.timestamp("s", "+08:00"),
            (MOMENT, "d", 'yyyy-mm-dd hh:mm:ss "+08:00"'),
        ),
        (MOMENT.time(), pa.time32("s"), (MOMENT.time(), "d", "hh:mm:ss")),
        (dt.timedelta(hours=36), None, (dt.timedelta(hours=36), "d", "[h]:mm:ss")),
        (False, None, (False, "b", "General")),
        (Decimal("12.50"), None, (12.5, "n", "0.00")),
        (Decimal("1234567890123456789"), None, ("1234567890123456789", "s", "General")),
        (5, pa.dictionary(pa.int32(), pa.int64()), (5, "n", "General")),
    ],
)
def test_typed_columns_become_typed_cells(tmp_path, value, kind, expected):
    table = {"own": pa.array([value, None], kind), "id": ["1", "2"]}
    assert column(written(tmp_path / "r.xlsx", table)) == [expected, (None, "n", "General")]


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary(), pa.binary(3)])
def test_a_cell_that_is_not_utf8_leaves_its_neighbours_alone(kind):
    cells = pa.chunked_array([["押".encode(), b"\xff\x00a", None]], kind)
    assert column_as_text(cells).to_pylist() == ["押", "ff0061", None]


def test_writing_a_workbook_removes_what_a_killed_writer_left(save, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    save("masm-scratch-killed/rows", "text")
    workbook.write(io.BytesIO(), pa.schema({"id": pa.string()}), [])
    assert list(tmp_path.iterdir()) == []
