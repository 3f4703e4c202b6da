import openpyxl
import pyarrow as pa

from masm_ray.records import open_result_file
from masm_ray.records.typed_cells import ID_CELLS, column_as_cells
from masm_ray.translation import english_headings, translated_table

RESULTS = pa.table(
    {
        "id": ["1", "2"],
        "text": ["ok", "the text is empty"],
        "court": ["ok", "review"],
        "label": ["review", None],
        "label_2": ["ok", None],
        "status": ["review", "rejected"],
        "reason": [None, "the text is empty"],
    }
)


def test_only_our_own_headings_and_words_are_translated():
    assert translated_table(RESULTS, "en") == RESULTS
    assert translated_table(RESULTS, "zh", inputs=["text", "court"]).to_pydict() == {
        "记录编号": ["1", "2"],
        "text": ["ok", "the text is empty"],
        "court": ["ok", "review"],
        "分类结果": ["review", None],
        "分类结果_2": ["ok", None],
        "分类状态": ["需要复核", "未能分类"],
        "未分类原因": [None, "文本为空"],
    }


def test_the_headings_come_back_even_if_the_input_has_one_of_the_translations():
    for table in (RESULTS, RESULTS.append_column("分类结果", [["a", "b"]])):
        names = translated_table(table, "zh").column_names
        assert len(set(names)) == len(names)
        assert english_headings(names) == table.column_names


def test_every_batch_has_the_same_schema():
    whole = translated_table(RESULTS, "zh").schema
    assert translated_table(RESULTS.slice(0, 1), "zh").schema == whole
    assert translated_table(RESULTS.schema.empty_table(), "zh").schema == whole


def test_a_workbook_keeps_its_own_id_cells_under_the_chinese_heading(tmp_path):
    rows = RESULTS.append_column(ID_CELLS, column_as_cells(pa.chunked_array([[1, 2]])))
    with open_result_file(tmp_path / "results.xlsx") as file:
        file.write(translated_table(rows, "zh"))
    sheet = openpyxl.load_workbook(tmp_path / "results.xlsx").active
    assert [cell.value for cell in sheet["A"]] == ["记录编号", 1, 2]
