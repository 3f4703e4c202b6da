import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from masm_ray import Columns, MasmError
from masm_ray.bulk import BulkJob

DEPOSIT = "my landlord kept the deposit"


@pytest.fixture
def classify(classifier, tmp_path):
    def classify(content, **options):
        (tmp_path / "in.csv").write_text(content)
        job = BulkJob(tmp_path / "in.csv", tmp_path / "out.parquet", effort="fast", **options)
        assert not job.run(classifier).on_ray
        return pq.read_table(tmp_path / "out.parquet").to_pylist()

    return classify


def test_the_inputs_columns_are_kept_and_each_row_says_where_it_came_from(
    classify, classifier, tmp_path
):
    (row,) = classify(f"id,court,text\n007,Leeds,{DEPOSIT}\n")
    assert list(row)[:6] == ["id", "court", "text", "label", "confidence", "status"]
    assert (row["id"], row["court"], row["text"]) == ("007", "Leeds", DEPOSIT)
    assert row["label"] == "tenancy deposit"
    assert (row["source_file"], row["source_row"]) == (str(tmp_path / "in.csv"), 1)
    assert row["classifier_version"] == classifier.version


def test_a_clash_of_column_names_loses_neither(classify):
    header = "ref,id,text,label,input_label,Status"
    (row,) = classify(f"{header}\nA1,9,{DEPOSIT},old,older,open\n", columns=Columns(id="ref"))
    assert (row["id"], row["ref"], row["input_id"]) == ("A1", "A1", "9")
    assert row["label"] == "tenancy deposit"
    assert (row["input_input_label"], row["input_label"]) == ("old", "older")
    assert row["input_Status"] == "open"


def test_a_text_without_words_stays_in_place_with_a_reason_and_no_label(classify):
    rows = classify(f"id,text\n1,\n2,{DEPOSIT}\n3,?!\n")
    assert [(row["id"], row["reason"]) for row in rows] == [
        ("1", "the text is empty"),
        ("2", None),
        ("3", "the text has no words"),
    ]
    for row in rows[0], rows[2]:
        assert (row["status"], row["label"], row["confidence"]) == ("rejected", None, None)


def test_a_bad_later_file_leaves_the_earlier_output_whole(classifier, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.jsonl").write_text(json.dumps({"text": DEPOSIT}))
    pq.write_table(pa.table({"body": [DEPOSIT]}), tmp_path / "in/b.parquet")
    out = tmp_path / "out.csv"
    out.write_text("earlier")
    with pytest.raises(MasmError, match=r"b\.parquet"):
        BulkJob(tmp_path / "in", out, effort="fast").run(classifier)
    assert out.read_text() == "earlier"
    assert {path.name for path in tmp_path.iterdir()} == {"in", "out.csv"}


@pytest.mark.parametrize(
    ("records", "out", "cause"),
    [
        ("in/a.csv", "in/a.csv", "overwrite the input"),
        ("in/a.csv", "link/a.csv", "overwrite the input"),
        ("in/*.csv", "in/a.csv", "overwrite the input"),
        ("in/a.csv", "in", "overwrite the input"),
        ("in", "in/results.csv", "next run would read it"),
        ("in", "in/results", "next run would read it"),
        ("in", "results.json", r"\.csv, \.jsonl"),
        ("in", "folder.csv", "it is a folder"),
    ],
)
def test_a_harmful_destination_is_refused_before_any_work(tmp_path, records, out, cause):
    (tmp_path / "in").mkdir()
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "in")
    (tmp_path / "in/a.csv").write_text(f"text\n{DEPOSIT}\n")
    with pytest.raises(MasmError, match=cause):
        BulkJob(tmp_path / records, tmp_path / out)
