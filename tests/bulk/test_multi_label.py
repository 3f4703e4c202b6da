"""Several labels a record, in every result format and night after night."""

import csv
import json
import shutil
from collections import Counter
from pathlib import Path

import duckdb
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

from masm_ray import Classifier, Columns, read_results
from masm_ray.bulk import BulkJob, FitRequest
from tests.bulk.class_kinds import CIVIL, PATHS, PENAL, A, B, C, D, about, fitted, labelled
from tests.cli.test_commands import masm
from tests.toy import toy_model, write_rows

TEXTS = [about(A, C), "", about(D), about(A, B)]
ADDED = ["labels", "label_confidences", "parent", "parent_confidence"]


@pytest.fixture(autouse=True)
def inbox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    own = {"Labels": "own", "parent": "", "label_confidences": "own"}
    write_rows(Path("in/a.jsonl"), ({"id": n, "text": t, **own} for n, t in enumerate(TEXTS)))


def rows_in(out):
    """With the lists of CSV and xlsx still as text."""
    match Path(out).suffix:
        case ".csv":
            with open(out, encoding="utf-8-sig", newline="") as file:
                return list(csv.DictReader(file))
        case ".xlsx":
            book = CalamineWorkbook.from_path(out)
            header, *rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
            return [dict(zip(header, row, strict=True)) for row in rows]
        case ".jsonl":
            return list(map(json.loads, Path(out).read_text("utf-8").splitlines()))
    return (pq.read_table(out) if Path(out).suffix else read_results(out)).to_pylist()


@pytest.mark.parametrize("out", ["r.csv", "r.xlsx", "r.jsonl", "r.parquet", "out"])
def test_every_format_holds_what_predict_gives(out):
    classifier = fitted(several=True, nested=True)
    summary = BulkJob("in", out).run(classifier)
    rows, wanted = rows_in(out), classifier.predict(TEXTS).to_pylist()
    assert set(wanted[0]["labels"]) == {PATHS[A], PATHS[C]} and wanted[1]["labels"] is None

    for row, answer in zip(rows, wanted, strict=True):
        if out.endswith((".csv", ".xlsx")):
            row |= {name: json.loads(row[name] or "null") for name in ADDED[:2]}
        assert row["labels"] == answer["labels"]
        assert row["label_confidences"] == pytest.approx(answer["label_confidences"])
    assert rows[2]["parent"] == ("'" if out == "r.csv" else "") + PENAL
    assert float(rows[2]["parent_confidence"]) == pytest.approx(wanted[2]["parent_confidence"])
    if out != "out":
        assert rows[0]["input_Labels"] == rows[0]["input_label_confidences"] == "own"
        assert "input_parent" in rows[0] and "parent_hash" not in rows[0]
    assert summary.labels == Counter(label for row in wanted for label in row["labels"] or ())
    assert summary.labels_by_level == [{CIVIL: 3, PENAL: 2}]


def test_to_a_single_label_classifier_such_columns_are_the_inputs_own():
    own = {"labels": ["x", "y"], "label_confidences": "own", "parent": "nothing known"}
    write_rows(Path("in/a.jsonl"), [{"text": about(A), **own}])
    summary = BulkJob("in", "r.jsonl").run(fitted())
    (row,) = rows_in("r.jsonl")
    assert row.items() >= (own | {"label": A, "reason": None}).items()
    assert (summary.labels, summary.labels_by_level) == ({A: 1}, [])
    BulkJob("in", "out").run(fitted())
    assert not {*ADDED, "parent_hash"} & {*read_results("out").column_names}


def test_every_label_still_counts_when_a_copy_is_left_out():
    shutil.copy("in/a.jsonl", "in/b.jsonl")
    summary = BulkJob("in", "out").run(fitted(several=True))
    assert len(summary.copies) == 1 and summary.labels == {A: 2, B: 1, C: 1, D: 1}


@pytest.mark.parametrize("old_has_them", [False, True])
def test_one_folder_holds_rows_with_and_without_the_columns(old_has_them):
    old, new = (fitted(kind, kind) for kind in (old_has_them, not old_has_them))
    BulkJob("in", "out").run(old)
    Path("in/a.jsonl").unlink()
    write_rows(Path("in/b.jsonl"), [{"id": "b", "text": about(B, D)}])
    BulkJob("in", "out", reclassify=True).run(new)
    write_rows(Path("in/c.jsonl"), [{"id": "c", "text": about(C)}])
    BulkJob("in", "out").run(new)

    results = read_results("out")
    labels = dict(zip(results["id"].to_pylist(), results["labels"].to_pylist(), strict=True))
    assert {id for id in labels if labels[id]} == (set("023") if old_has_them else set("bc"))
    plain = pyarrow.dataset.dataset("out").to_table(["id", "labels"]).to_pylist()
    assert {row["id"]: row["labels"] for row in plain} == labels
    query = "SELECT id, labels FROM read_parquet('out/*.parquet', union_by_name = true)"
    assert dict(duckdb.sql(query).fetchall()) == labels

    shutil.rmtree("out/_manifests")
    assert BulkJob("in", "out").run(new).read == 0
    assert read_results("out").to_pylist() == results.to_pylist()


@pytest.fixture
def night(capsys):
    toy_model().save("model")
    pairs = labelled(3, several=True, nested=False)
    write_rows(Path("examples.jsonl"), ({"text": text, "label": names} for text, names in pairs))

    def night(*options, status=0):
        inputs = ("--examples", "examples.jsonl", "--model", "model")
        assert masm("classify", "in", *inputs, "--out", "out", *options) == status
        return "".join(capsys.readouterr())

    return night


def test_a_single_label_folder_goes_on_as_it_is_until_it_is_reclassified(night):
    night("--single-label")
    write_rows(Path("in/b.jsonl"), [{"text": about(B, D)}])
    said = night()
    assert "Read 1 records" in said and "Give --reclassify to make them multi-label" in said
    assert "labels" not in read_results("out").column_names
    assert "multi-label" not in night("--single-label")
    assert "--reclassify" in night("--multi-label", status=4)

    assert "By class, counting every label of a record" in night("--reclassify")
    assert set(read_results("out")["labels"][-1].as_py()) == {B, D}
    saved = map(Classifier.load, Path("out/_classifiers").glob("*/"))
    assert sorted(each.multi_label for each in saved) == [False, True]
    assert "no new or changed file" in night()
    assert "--reclassify" in night("--single-label", status=4)


def test_the_stored_classifiers_name_covers_the_mode_and_every_label():
    def name(*labels, multi_label=None):
        write_rows(Path("e.jsonl"), [{"text": "x", "label": labels}, {"text": "y", "label": [C]}])
        request = FitRequest("e.jsonl", {A: None, B: None}, multi_label=multi_label)
        return request.name(Columns())

    assert name(A) == name(A, multi_label=False) and name(A, B) == name(B, A, multi_label=True)
    others = {name(A, multi_label=True), name(A, B, multi_label=False)}
    assert len({name(A), name(A, B), name(A, C), *others}) == 5


def test_a_saved_classifier_keeps_its_mode():
    said = masm("classify", "in", "--classifier", "saved", "--out", "out", "--multi-label")
    assert "need --examples" in said
