"""A sheet of results as labelled data: only what somebody decided is a label."""

import pyarrow as pa
import pytest

from masm_ray import Columns, MasmError
from masm_ray.classifier.inputs import read_example_set
from masm_ray.evaluation.ground_truth import labelled_records
from masm_ray.notices import notices_sent_to
from masm_ray.records import open_result_file
from masm_ray.translation import translated_table

NAMES = ("text", "decision", "label", "decided_by", "audit")
ROWS = [
    ("a guess", None, "rent", None, None),
    ("corrected", " wages", "rent", None, None),
    ("=1+1 decided earlier", None, "=rent", "clerk-1", None),
    ("by a model", None, "wages", "model:small", None),
    ("a model overruled", "=rent", "wages", "model:small", None),
    ("none of them", "-", "rent", None, None),
    ("none, decided earlier", None, None, "clerk-1", None),
    ("audited", "wages", "rent", None, "1"),
]
LEARNED = [
    ("corrected", "wages", "person"),
    ("=1+1 decided earlier", "=rent", "person"),
    ("a model overruled", "=rent", "person"),
    ("by a model", "wages", "model"),
]


def sheet(rows=ROWS, names=NAMES, **more):
    ours = {"record": "r1", "confidence": 0.9, "status": "ok"} | more
    return pa.Table.from_pylist([dict(zip(names, row, strict=True)) | ours for row in rows])


def saved(path, table):
    with open_result_file(path) as file:
        file.write(table)
    return path


def learned(given, **columns):
    rows = read_example_set(given, None, Columns(**columns).where_present()).rows
    return [(text, *labels, origin) for text, labels, origin, _ in rows]


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("ending", ["csv", "xlsx", "jsonl", "parquet"])
def test_only_decided_rows_are_learned_and_an_audit_only_scores(tmp_path, ending, language):
    path, notices = saved(tmp_path / f"s.{ending}", translated_table(sheet(), language)), []
    with notices_sent_to(notices.append):
        assert learned(path) == LEARNED
    assert "1 with no decision, 2 of none of the classes, and 1 of an audit" in notices[-1]
    scored = labelled_records(path, Columns(), ["wages"], multi_label=False)
    assert [record.text for record in scored] == [row[0] for row in LEARNED[:3]] + ["audited"]


@pytest.mark.parametrize("convert", [pa.table, pa.Table.to_pandas])
def test_a_table_is_read_as_a_file_is(convert):
    assert learned(convert(sheet())) == LEARNED


def test_a_sheet_may_lose_columns_and_its_decisions_overrule_examples(tmp_path):
    cut = saved(tmp_path / "cut.csv", sheet(ROWS[:2]).select(["decision", "record", "text"]))
    (tmp_path / "own.csv").write_text("details,issue\ncorrected,rent\nmine,rent\n")
    found = learned([tmp_path / "own.csv", cut], text=("details",), label="issue")
    assert found == [("mine", "rent", "person"), LEARNED[0]]


def test_several_labels_come_from_a_decision_or_from_the_list_of_a_decided_row(tmp_path):
    names = ("text", "decision", "label", "labels", "decided_by")
    rows = [("typed", "a; c", "b", ["b"], None), ("listed", None, "a", ["a", "b"], "clerk-1")]
    path = saved(tmp_path / "s.csv", sheet([*rows, ("guess", None, "c", ["c", "b"], None)], names))
    assert learned(path) == [("typed", "a", "c", "person"), ("listed", "a", "b", "person")]


def test_a_sheet_with_nothing_to_learn_says_what_to_do(tmp_path):
    rows, names = [("one", "a", "b"), ("two", "b", "c")], ("text", "label", "input_label")
    path = saved(tmp_path / "results.csv", sheet(rows, names, label_2="d").drop_columns("record"))
    for guess in (None, "label", "label_2"):
        with pytest.raises(MasmError, match="in a column named decision"):
            learned(path, label=guess)
    assert [row[1] for row in learned(path, label="input_label")] == ["b", "c"]
    with pytest.raises(MasmError, match="is an audit sample"):
        learned(saved(tmp_path / "audit.csv", sheet(ROWS[-1:])))


def test_a_users_own_decision_and_status_columns_do_not_make_a_sheet(tmp_path):
    (tmp_path / "own.csv").write_text(
        "text,label,decision,status\none,a,upheld,open\ntwo,b,,shut\n"
    )
    assert [row[1] for row in learned(tmp_path / "own.csv")] == ["a", "b"]
