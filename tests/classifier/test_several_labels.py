"""The ways to give an example several labels."""

import csv
import json
from random import Random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from masm_ray import Columns, MasmError
from masm_ray.classifier.examples import Example, Origin
from masm_ray.classifier.inputs import read_example_set
from masm_ray.notices import notices_sent_to
from masm_ray.records import open_result_file
from masm_ray.records.label_cells import as_cell
from tests.toy import write_rows

WANTED = [Example("a", ("rent", "noise")), Example("b", ("wages",))]
DRUGS, LOAN = "走私、贩卖、运输、制造毒品", "Payday loan, title loan, or personal loan"
NAMES = [DRUGS, LOAN, "窝藏、包庇", "盗窃", "诈骗", "Revenue/Profit Sharing", "fraud (wire; mail)"]
SEPARATORS = ["\n", "\r\n", ";", "; ", "；", "|", " | ", ",", ", ", "，", "、"]


def read(examples, multi_label=True, labels=None, notices=None, **columns):
    with notices_sent_to((notices if notices is not None else []).append):
        return read_example_set(examples, labels, Columns(**columns), multi_label)


def labels_in(cells, known=None, notices=None):
    pairs = [(f"secret {number}", cell) for number, cell in enumerate(cells)]
    return [list(row.labels) for row in read(pairs, True, known, notices).rows]


def saved(path, *rows):
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
        return path
    with open_result_file(path) as file:
        columns = [pa.array(column) for column in zip(*rows[1:], strict=True)]
        file.write(pa.table(columns, names=rows[0]))
    return path


def test_a_list_of_several_labels_makes_the_set_multi_label(tmp_path):
    rows = [("text", "label"), ("a", ["rent", "noise"]), ("b", ["wages"])]
    frame = pd.DataFrame(rows[1:], columns=rows[0])
    files = [saved(tmp_path / name, *rows) for name in ("a.jsonl", "a.parquet")]
    one_each = [Example("a", ("rent",)), Example("a", ("noise",)), WANTED[1]]
    for given in (*files, frame, pa.Table.from_pandas(frame), rows[1:]):
        found = read(given, None)
        assert (found.rows, found.multi_label) == (WANTED, True)
        found = read(given, False)
        assert (found.rows, found.multi_label) == (one_each, False)
    assert read(WANTED, None).multi_label
    assert [row.weight for row in read(WANTED, False).rows] == [0.5, 0.5, 1]
    assert read([("a", np.array([2, 1])), ("b", {3})], None).classes == [1, 2, 3]


def test_a_list_that_names_one_class_or_has_no_text_does_not():
    found = read([("a", ["rent", "Rent"]), ("b", ["A", "A > B"]), (None, ["x", "y"])], None)
    assert not found.multi_label
    assert found.classes == ["A > B", "rent", "x", "y"]


def test_repeated_texts_are_merged_within_one_origin():
    mapping = {"rent": ["a"], "noise": ["a "], "wages": ["b"]}
    assert read(mapping).rows == WANTED
    notices = []
    assert len(read(mapping, None, notices=notices).rows) == 3
    assert len(notices) == 1 and "--multi-label" in notices[0]
    rows = [Example("c", (label,), Origin.MODEL) for label in ("rent", "wages")]
    found = read([*WANTED, *rows, Example("a", ("wages",), Origin.MODEL)])
    assert found.rows == [*WANTED, Example("c", ("rent", "wages"), Origin.MODEL)]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl", ".parquet", None])
@pytest.mark.parametrize(
    ("first", "second", "named"),
    [
        ("label", "label_2", None),
        ("Label 1", "Label 2", None),
        ("label", "label.1", None),
        ("label", "labels", None),
        ("罪名1", "罪名2", "罪名"),
        ("罪名一", "罪名二", "罪名一"),
    ],
)
def test_several_label_columns(tmp_path, suffix, first, second, named):
    header = ("text", first, second, "label_note")
    rows = [("a", "rent", "noise", "x"), ("b", None, "wages", "y")]
    table = pd.DataFrame(rows, columns=header)
    given = saved(tmp_path / f"a{suffix}", header, *rows) if suffix else table
    assert read(given, label=named).rows == WANTED


def test_a_repeated_header_and_a_column_that_starts_late(tmp_path):
    rows = [("text", "label", "label"), ("a", "rent", "noise"), ("b", "wages", "-")]
    assert read(saved(tmp_path / "a.csv", *rows)).rows == WANTED
    assert read(pd.DataFrame(rows[1:], columns=rows[0])).rows == WANTED
    rows = [{"text": "b", "label": "wages"}, {"text": "a", "label": "rent", "label2": "noise"}]
    assert read(write_rows(tmp_path / "a.jsonl", rows)).rows == WANTED[::-1]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_result_file_reads_back_without_its_runners_up(tmp_path, suffix):
    table = {
        "text": ["a", "b"],
        "label": ["rent", "wages"],
        "labels": [["rent", "noise"], ["wages"]],
        "label_confidences": [[0.9, 0.6], [0.8]],
        "label_2": ["noise", "rent"],
        "confidence_2": [0.6, 0.1],
    }
    with open_result_file(path := tmp_path / f"a{suffix}") as file:
        file.write(pa.table(table))
    assert read(path).rows == WANTED


@pytest.mark.parametrize("write", [json.dumps, repr, lambda x: str(np.array(x)), as_cell])
def test_a_list_written_in_a_cell(write):
    lists = [[DRUGS, "tenant's rights", "a; b"], [LOAN, "盗窃"], ["盗窃"]]
    assert labels_in(map(write, lists)) == lists


@pytest.mark.parametrize("separator", SEPARATORS)
@pytest.mark.parametrize("seed", range(5))
def test_names_with_separators_survive_any_separator(separator, seed):
    rng = Random(seed)
    lists = [rng.sample(NAMES, rng.choice([1, 2, 2, 3])) for _ in range(40)]
    cells = [separator.join(labels) for labels in lists]
    assert labels_in(cells) == lists
    assert labels_in(cells[:1], NAMES) == lists[:1]


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        (["a; b", "c;"], [["a", "b"], ["c"]]),
        (["[a, b]", "[b]"], [["a", "b"], ["b"]]),
        (["a, b", "c, a"], [["a", "b"], ["c", "a"]]),
        (["a; b", "a, b", "b|a"], [["a", "b"], ["a", "b"], ["b", "a"]]),
        (["a; b\nc", "a; b"], [["a; b", "c"], ["a; b"]]),
        (["late\npay", "late pay", "a; b"], [["late pay"], ["late pay"], ["a", "b"]]),
        (["盗窃；诈骗", "盗窃、侮辱尸体"], [["盗窃", "诈骗"], ["盗窃、侮辱尸体"]]),
        (["盗窃 诈骗", "盗窃", "诈骗"], [["盗窃", "诈骗"], ["盗窃"], ["诈骗"]]),
        (["tax", "tax/customs"], [["tax"], ["tax/customs"]]),
        ([DRUGS, DRUGS, "盗窃"], [[DRUGS], [DRUGS], ["盗窃"]]),
        (
            [f"{LOAN} > x, A > y", "A > y", f"{LOAN} > z"],
            [[f"{LOAN} > x", "A > y"], ["A > y"], [f"{LOAN} > z"]],
        ),
    ],
)
def test_a_cell_is_split_as_its_column_shows(cells, wanted):
    assert labels_in(cells) == wanted


def test_a_row_with_no_text_names_one_class():
    assert read([(None, "a, b"), ("t", "c, a, b")]).classes == ["a, b", "c"]


def test_a_known_name_is_never_split():
    known = ["a", "b", "a, b", "c; d"]
    assert labels_in(["a,b", "c; d", "c; d; a", "b, a"], known) == [
        ["a, b"],
        ["c; d"],
        ["c; d", "a"],
        ["b", "a"],
    ]


@pytest.mark.parametrize("cells", [["a, b", "c, d"], ["x, y", "x", "a, b", "a, b", "a, c", "a, c"]])
def test_an_ambiguous_cell_is_an_error_with_a_way_out(cells):
    with pytest.raises(MasmError, match=r"Example \d has 'a, b'.*--labels.*semicolon") as raised:
        labels_in(cells)
    assert "secret" not in str(raised.value)


def test_a_guess_is_told():
    notices = []
    labels_in(["a, b", "a", LOAN, LOAN], notices=notices)
    assert [LOAN in notices[0], "'b'" in notices[1]] == [True, True]


def test_without_the_flag_a_sheet_has_one_label_a_row(tmp_path):
    rows = [("text", "label", "label_2"), ("a", "x; y", "z"), ("b", "x", ""), ("c", "y", "")]
    notices = []
    found = read(saved(tmp_path / "a.csv", *rows), None, notices=notices)
    assert (found.classes, found.multi_label) == (["x", "x; y", "y"], False)
    assert len(notices) == 1 and "'x; y'" in notices[0]


def test_a_filled_in_sheet_follows_the_other_examples(tmp_path):
    lists = write_rows(tmp_path / "a.jsonl", [{"text": "a", "label": ["rent", LOAN]}])
    header = ("text", "label", "suggested_label")
    rows = [("b", "rent; noise", "x"), ("c", "", "x"), ("d", LOAN, "x")]
    sheet = saved(tmp_path / "sheet.csv", header, *rows)
    found = read([lists, sheet], None)
    assert [row.labels for row in found.rows] == [("rent", LOAN), ("rent", "noise"), (LOAN,)]
    assert read(sheet, None).classes == [LOAN, "rent; noise"]


@pytest.mark.parametrize("label", [[], "[]", " "])
def test_a_text_needs_a_label(label):
    with pytest.raises(MasmError, match=r"Example 3 has .*label"):
        read([*WANTED, ("secret", label)])
