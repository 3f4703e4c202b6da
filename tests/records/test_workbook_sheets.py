"""Which sheets and rows of a workbook are records."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from masm_ray.errors import MasmError
from masm_ray.records import Columns, limits, read_examples, read_labels
from masm_ray.records.source import MissingColumnError
from tests.records.workbooks import blocks, ods, with_part_changed, xlsx

DATA = Path(__file__).parent / "data"
JAN = [
    ["id", "text", "label", "court"],
    [1, "The landlord kept my deposit.", "deposit", "Leeds County Court"],
    [2, "My wages were paid two months late.", "unpaid wages", "York County Court"],
]
SECRET = "Jo Bloggs was dismissed while she was ill."
RECORDS = {
    "another name": ("Feb", [["id", "Complaint details", "label", "court"], [3, SECRET]]),
    "no name alike": ("Feb", [["Ref", "Complaint details"], ["A-3", SECRET]]),
    "no header": ("Mar", [[3, SECRET], [4, "No heating."]]),
    "one row": ("Mar", [[3, SECRET]]),
    "texts alone": ("Sheet3", [[SECRET], ["No heating."]]),
    "short texts": ("Feb", [["id", "issue", "label", "court"], [3, "Bloggs", "deposit"]]),
    "short texts, no header": ("Mar", [[3, "Bloggs kept deposit"], [4, "no heating at all"]]),
    "below a title": ("Feb", [["February"], [], ["No", "Details"], [3, SECRET]]),
    "far down": ("Feb", [*[[]] * 80, [3, SECRET]]),
    "with a total": ("Feb", [["Details", "Claim"], [SECRET, 100], ["Total", 100]]),
    "named as notes": ("Notes", [["id", "note"], [3, SECRET]]),
    "many, named as notes": ("Notes", [[SECRET]] * 60),
    "case notes": ("Case notes", [["Ref", "Note"], ["A-3", SECRET]]),
    "dated notes": ("Notes", [["Ref", "Note"], ["A-203", SECRET], ["A-204", SECRET]]),
    "named as a list": ("List", [["Ref", "Details"], ["A-3", SECRET]]),
    "many short, by figures": ("Summary", [["Bloggs kept my deposit", 100]] * 60),
    "named as totals": ("汇总", [["序号", "投诉内容"], [1, "房东不退押金，多次催要未果。"]]),
    "chinese, no header": ("三月", [[1, "房东拒绝退还押金"], [2, "公司拖欠三个月工资"]]),
}
ASIDES = {
    "notes": ("Notes", [["Exported on 3 March by the registry."], ["Do not sort this sheet."]]),
    "titled notes": ("Sheet2", [["Read me"], ["One row is one complaint, as it was received."]]),
    "fields": ("Data dictionary", [["Field", "Meaning"], ["text", "What the person wrote."]]),
    "totals": ("Sheet2", [["label", "count"], ["deposit", 1], ["unfair dismissal claims", 0]]),
    "summary": ("Summary", [["Complaints received in each month of 2024"], ["January", 2]]),
    "pivot": ("Sheet2", [["Row Labels", "Count of id"], ["deposit", 1], ["Grand Total", 1]]),
    "months": ("Sheet2", [["Month", "Complaints received"], ["Jan", 2], ["Feb", 5]]),
    "list": ("Regions", [["Region"], ["North"], ["South"]]),
    "list of values in use": ("Courts", [["Leeds County Court"], ["York County Court"]]),
    "look-up": ("Lookup", [["code", "name"], ["E1", "Employment Appeal Tribunal"]]),
    "classes": ("Sheet2", [["label", "description"], ["deposit", "A deposit is not returned."]]),
    "header alone": ("Apr", [["id", "Complaint details"]]),
    "chinese notes": ("填表说明", [["1、每行填写一条投诉，不得合并。"], ["2、编号不得重复。"]]),
    "chinese totals": ("各类统计", [["类别", "件数"], ["房屋租赁合同纠纷", 3], ["合计", 3]]),
    "chinese list": ("案由代码", [["代码", "名称"], ["001", "建设工程施工合同纠纷"]]),
}


@pytest.mark.parametrize("first", [True, False], ids=["first", "last"])
@pytest.mark.parametrize("kind", RECORDS)
def test_a_sheet_of_records_that_cannot_be_read_refuses_the_file_at_once(save, kind, first):
    name, rows = RECORDS[kind]
    path = save("a.xlsx", xlsx({name: rows, "Jan": JAN} if first else {"Jan": JAN, name: rows}))
    with pytest.raises(MasmError, match=f"no column 'text' in sheet '{name}'.*hide") as caught:
        next(blocks(path, []))
    assert "Bloggs" not in str(caught.value) and "押金" not in str(caught.value)
    assert not isinstance(caught.value, MissingColumnError)


@pytest.mark.parametrize("kind", ASIDES)
def test_notes_totals_and_lists_are_passed_over_by_name(save, kind):
    name, rows = ASIDES[kind]
    path, notices = save("a.xlsx", xlsx({name: rows, "Jan": JAN, "Empty": []})), []
    assert [block["id"].to_pylist() for block in blocks(path, notices)] == [["1", "2"]]
    assert notices == [f"Passed over sheet '{name}' of {path}, taken for notes, totals or lists."]
    assert len(read_examples(path, Columns())) == 2


def test_hidden_sheets_are_passed_over_and_each_record_names_its_sheet(save, read):
    content = xlsx({"Jan": JAN, "Old": JAN, "二月": [["text"], ["押金"]]}, hidden=["Old"])
    path, notices = save("a.xlsx", content), []
    assert read(path, "sheet line") == [("Jan", 2), ("Jan", 3), ("二月", 2)]
    list(blocks(path, notices))
    assert notices == [f"Passed over the hidden sheet 'Old' of {path}."]
    with pytest.raises(MissingColumnError, match="unhide its sheet 'Old'"):
        read(save("b.xlsx", xlsx({"Cover": [["2024"]], "Old": JAN}, hidden=["Old"])))


def test_no_sheet_of_examples_or_labels_is_lost(save):
    unlabelled = xlsx({"Jan": JAN, "Feb": [["text"], [SECRET]]})
    with pytest.raises(MasmError, match="no column 'label' in sheet 'Feb'"):
        read_examples(save("a.xlsx", unlabelled), Columns())
    sheets = {"Housing": [["label"], ["deposit"]], "Notes": [["Agreed with the registry."]]}
    assert read_labels(save("b.xlsx", xlsx(sheets)))["label"].to_pylist() == ["deposit"]
    with pytest.raises(MasmError, match="no column 'label' in sheet 'Categories'"):
        read_labels(save("c.xlsx", xlsx(sheets | {"Categories": [["Category"], ["wages"]]})))


def test_a_label_merged_down_belongs_to_each_row(save, any_block_size):
    rows = [["Examples"], [], ["label", "text"], ["rent", "a"], ["", "b"], [], ["", "c"], [7, "d"]]
    path = save("a.xlsx", xlsx({"Jan": [*rows, ["", "e"]]}, merges=["A1:B2", "A4:A7", "A8:A12"]))
    examples = read_examples(path, Columns()).select(["text", "label"]).to_pydict()
    assert examples == {"text": list("abcde"), "label": ["rent", "rent", "rent", "7", "7"]}


def test_a_text_merged_down_is_one_record(save, read):
    rows = [["id", "text", "party"], [1, "a"], ["", "a"], [2, "b", "Ann"], ["", "", "Bo"]]
    path = save("a.xlsx", xlsx({"Jan": rows}, merges=["A2:A3", "B2:B3", "A4:A5", "B4:B5"]))
    assert read(path) == [("1", "a"), ("2", "b"), ("a.xlsx:3", None)]
    list(blocks(path, notices := []))
    assert "leaves 1 of the rows with no text" in notices[0]


def test_one_of_several_text_columns_may_be_merged_down(save, read):
    content = xlsx({"Jan": [["title", "body"], ["t", "a"], ["", "b"]]}, merges=["A2:A3"])
    assert read(save("a.xlsx", content), "text", text=("title", "body")) == [("t\na",), ("t\nb",)]


@pytest.mark.parametrize(
    ("header", "merges"),
    [
        ([["id", "text", "Parties"], ["", "", "for", "against"]], ["A1:A2", "B1:B2", "C1:D1"]),
        ([["id", "Case"], ["", "text", "for", "against"]], ["A1:A2", "B1:D1"]),
    ],
)
def test_a_header_of_two_rows_is_no_record(save, read, header, merges):
    path = save("a.xlsx", xlsx({"Jan": [*header, [1, "a", "Ann", "Bo"]]}, merges=merges))
    assert read(path, "id text input:against", keep=True) == [("1", "a", "Bo")]


@pytest.mark.parametrize("name", ["cases.xls", "cases.ods"])
@pytest.mark.parametrize("suffix", [None, ".xlsx"], ids=["well named", "misnamed"])
def test_other_kinds_of_workbook_are_read_alike(save, read, name, suffix):
    """LibreOffice saved both from one workbook with a title, a merge, notes and a hidden sheet."""
    path = save(name + (suffix or ""), (DATA / name).read_bytes())
    assert read(path, "id text line sheet input:label", keep=True) == [
        ("A-00001", "The rent was  late.", 5, "一月", "rent"),
        ("A-00020", "房东不退押金。", 6, "一月", "rent"),
        ("A-12345", "Two\nlines", 7, "一月", "wage"),
    ]
    (block,) = blocks(path, notices := [], keep=True)
    assert block["input:share"][0]["format"].as_py() == "0.0%"
    assert "sheet 'Notes'" in notices[0] and "hidden sheet 'Old'" in notices[1]


def test_a_workbook_with_macros_is_read(save, read):
    assert read(save("a.xlsm", xlsx({"Jan": JAN})), "id") == [("1",), ("2",)]


def ods_row(text, rows=1, columns=1):
    value = f' office:value-type="string"><text:p>{text}</text:p' if text else "><text:p/"
    return (
        f'<table:table-row table:number-rows-repeated="{rows}">'
        f'<table:table-cell table:number-columns-repeated="{columns}"{value}>'
        "</table:table-cell></table:table-row>"
    )


def test_repeated_rows_are_read_and_an_empty_margin_costs_nothing(save, read):
    content = ods(ods_row("text") + ods_row("a", rows=2) + ods_row("", 1_048_573, 16_384))
    assert read(save("a.ods", content), "text line") == [("a", 2), ("a", 3)]


@pytest.mark.parametrize(
    "rows",
    [
        ods_row("a", 1_000_000, 60),
        ods_row("a", 10**12),
        ods_row("a", 1, 10**12),
        ods_row("a" * 10_000, 1_000_000),
        ods_row('<text:s text:c="9999999999"/>'),
        ods_row("", 1_000_000) + ods_row("a", 1, 1_000),
    ],
    ids=["cells", "rows", "columns", "text", "spaces", "far corner"],
)
def test_a_small_file_that_repeats_past_the_limits_is_refused(save, read, rows):
    with pytest.raises(MasmError, match="over the limit"):
        read(save("a.ods", ods(ods_row("text") + rows)))


def test_a_sheet_that_understates_its_size_is_refused(save, read):
    content = with_part_changed(
        xlsx({"Jan": [["text"], ["a"]]}),
        "xl/worksheets/sheet1.xml",
        lambda xml: xml.replace('r="2"', 'r="1048576"').replace('r="A2"', 'r="XFD1048576"'),
    )
    with pytest.raises(MasmError, match="over the limit"):
        read(save("a.xlsx", content))


def test_sheets_too_large_to_hold_together_are_read_in_turn(save, read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SHEET_CELLS", 12)
    path = save("a.xlsx", xlsx({"Jan": JAN, "Feb": JAN}))
    assert read(path, "sheet") == [("Jan",), ("Jan",), ("Feb",), ("Feb",)]


def test_a_web_page_named_as_a_workbook_is_refused_with_the_fix(save, read):
    with pytest.raises(MasmError, match=r"not a workbook.*save it from there as \.xlsx"):
        read(save("a.xls", "<html><table><tr><td>text</td></tr></table></html>"))


@pytest.mark.parametrize("name", ["cases.xls", "cases.ods"])
@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(place=st.floats(0, 1), noise=st.binary(min_size=1, max_size=4), cut=st.booleans())
def test_damage_gives_sound_records_or_a_plain_error(
    tmp_path_factory, read, name, place, noise, cut
):
    content = (DATA / name).read_bytes()
    start = int(place * len(content))
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(content[:start] + noise + (b"" if cut else content[start + len(noise) :]))
    try:
        records = read(path, "id text problem", keep=True)
    except MasmError as error:
        assert name in str(error)
    else:
        assert all(id and bool(text) != bool(problem) for id, text, problem in records)
