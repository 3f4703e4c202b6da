"""A decision is the record's label, whatever is done to the folder afterwards."""

from pathlib import Path

import duckdb
import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from masm_ray import read_results
from masm_ray.bulk import BulkJob
from masm_ray.results import settling
from masm_ray.results.folder import ResultFolder
from masm_ray.results.reading import stream_answers
from masm_ray.results.rules import Threshold
from masm_ray.results.settling import settle
from tests.bulk.class_kinds import CIVIL, PATHS, PENAL, A, B, C, D, about, fitted
from tests.cli.test_commands import masm
from tests.review.conftest import cases, read_sheet, write_sheet

DECIDED = ("label", "status", "decided_by", "predicted_label")


def test_every_reader_sees_a_decision_once_the_command_has_ended(desk):
    desk.put("more.csv", cases(range(12, 16)))
    desk.night()
    assert desk.decide({"000": B, "001": B, "002": "-"}) == 0
    rows = desk.rows(*DECIDED)
    assert rows["000"] == (B, "ok", "clerk-1", A)
    assert rows["001"] == (B, "ok", "clerk-1", B)
    assert rows["002"] == (None, "unknown", "clerk-1", C)
    assert rows["003"][::2] == (D, None)
    assert desk.column("decided_at").count(None) == 13
    query = "select id, label from 'out/*.parquet' where decided_by is not null order by id"
    assert duckdb.sql(query).fetchall() == [("000", B), ("001", B), ("002", None)]
    assert pd.read_parquet("out").set_index("id").loc["000", "predicted_label"] == A
    assert [row["label"] for row in desk.export()[:2]] == [B, B]


def test_a_click_counts_at_once_even_in_a_filter_and_reaches_the_parts_at_night(desk):
    desk.click("000", B)
    ids = read_results("out", ["id"], pc.field("label") == B)["id"]
    assert ids.to_pylist() == ["000", "001", "005", "009"]
    desk.night()
    assert desk.column("label")[0] == B
    [answers] = stream_answers("out", ["label", "decided_by"])
    assert answers.to_pylist()[0] == {"label": A, "decided_by": None}


def test_withdrawing_restores_the_row_exactly_and_the_history_keeps_both(desk):
    before = read_results("out")
    desk.decide({"000": "-"})
    assert masm("decide", "out", "--withdraw", "000", "--by", "clerk-2", "--history", "h.csv") == 0
    assert desk.column("label") and read_results("out") == before
    events = [(row["id"], row["decided_by"], row["withdraws"]) for row in read_sheet("h.csv")]
    assert events == [("000", "clerk-1", ""), ("000", "clerk-2", "1")]
    assert "has a decision" in masm("decide", "out", "--withdraw", "000", "--by", "clerk-2")


@pytest.mark.parametrize("ids", [True, False])
def test_it_follows_its_record_through_reclassifying_sorting_and_moving(desk, ids):
    records = cases(range(20, 26))
    path = desk.put("b.csv", records if ids else list(records.values()))
    desk.night()
    desk.decide({"020" if ids else "b.csv:1": D})
    path.unlink()
    records = dict(reversed(records.items()))
    desk.put("moved/c.csv", records if ids else list(records.values()))
    for reclassify in (False, True):
        desk.night(reclassify=reclassify)
        assert desk.column("decided_by") == [None] * 17 + ["clerk-1"]
        assert desk.column("label")[-1] == D


def test_it_follows_a_document_that_is_renamed(desk):
    Path("in/letter.txt").write_text(f"Dear office,\n\n{about(A)}")
    desk.night()
    desk.decide({"letter.txt": B})
    Path("in/letter.txt").rename("in/renamed.txt")
    desk.night(reclassify=True)
    assert desk.column("label")[-1] == B


def test_it_is_not_about_a_text_that_was_edited_since(desk):
    desk.decide({"000": B})
    desk.put("cases.csv", cases(range(12)) | {"000": about(C)})
    desk.night()
    assert desk.rows("label", "decided_by")["000"] == (C, None)


def test_prune_removes_it_with_its_record_and_text(desk):
    desk.decide({"000": B, "001": A})
    desk.put("cases.csv", cases(range(1, 12)))
    desk.night()
    assert len(desk.log.examples()) == 2
    desk.night(prune=True)
    stored = pq.read_table(list(map(str, Path("out/_decisions").iterdir())))
    assert stored.select(["id", "text"]).to_pylist() == [{"id": "001", "text": cases([1])["001"]}]
    assert desk.column("label")[0] == A


@pytest.mark.parametrize("reclassify", [False, True])
def test_a_run_under_way_outlives_a_decide_and_keeps_its_work(desk, reclassify):
    desk.put("more.csv", cases(range(12, 20)))
    desk.fill({"000": B})
    waiting = [("decide", "out", "sheet.csv", "--by", "clerk-1")]

    def meanwhile(_):
        assert not waiting or masm(*waiting.pop()) == 0

    job = BulkJob("in", "out", effort="fast", reclassify=reclassify)
    summary = job.run(desk.classifier, meanwhile)
    assert summary.resumed == summary.read == (20 if reclassify else 8)
    assert desk.ids() == list(cases(range(20)))
    assert desk.column("label")[0] == B
    assert not list(Path("out").glob("_staging/*"))


def test_a_decide_under_way_outlives_a_run(desk, monkeypatch):
    desk.put("more.csv", cases(range(12, 20)))
    commit = ResultFolder.commit

    def overtaken(*arguments):
        monkeypatch.setattr(ResultFolder, "commit", commit)
        desk.night(reclassify=True)
        return commit(*arguments)

    monkeypatch.setattr(ResultFolder, "commit", overtaken)
    assert desk.decide({"000": B}) == 0
    assert (desk.ids(), desk.column("label")[0]) == (list(cases(range(20))), B)


def test_only_the_parts_with_a_new_decision_are_opened(desk, monkeypatch):
    desk.put("more.csv", cases(range(12, 20)))
    desk.night()
    opened, settled = [], settling._settled
    monkeypatch.setattr(settling, "_settled", lambda *a: opened.append(a[-1].rows) or settled(*a))
    desk.decide({"013": A})
    desk.decide({"000": B})
    desk.put("last.csv", cases(range(20, 23)))
    desk.night()
    assert opened == [8, 12]


def test_a_lost_manifest_is_rebuilt_with_the_decisions(desk):
    desk.decide({"000": B})
    (desk.location / "_manifests").delete()
    assert "lost its index" in masm("decide", "out")
    desk.night()
    assert (len(desk.ids()), desk.column("label")[0]) == (12, B)


def test_the_whole_loop_works_on_s3(desk, s3_bucket):
    BulkJob("in", s3_bucket, effort="fast").run(desk.classifier)
    assert masm("export", s3_bucket, "--out", "sheet.csv", "--class", A) == 0
    write_sheet([row | {"decision": B} for row in read_sheet()])
    assert masm("decide", s3_bucket, "sheet.csv", "--by", "clerk-1") == 0
    desk.put("cases.csv", cases(range(1, 12)))
    BulkJob("in", s3_bucket, effort="fast", reclassify=True, prune=True).run(desk.classifier)
    decided = read_results(s3_bucket, ["id", "label"], pc.field("decided_by").is_valid())
    assert decided.to_pydict() == {"id": ["004", "008"], "label": [B, B]}


def test_ok_follows_a_threshold_only_for_its_classifier_and_until_it_is_lifted(desk):
    desk.put("mixed.csv", {"m": about(A, B)})
    desk.night()
    before, version = desk.column("status"), desk.classifier.version
    for threshold, expected in [
        (Threshold(version, 1.1, 0.95), ["review"] * 13),
        (Threshold(version, 0.0, 0.5), ["ok"] * 13),
        (Threshold("another", 1.1, 0.95), before),
        (None, before),
    ]:
        desk.log.follow(threshold)
        settle(desk.location)
        assert desk.column("status") == expected


def test_classes_are_renamed_merged_retired_and_restored_in_answers_and_decisions(desk, capsys):
    before = desk.column("label")
    desk.decide({"001": A, "003": C})
    assert masm("classes", "out", "--rename", A.upper(), "租赁") == 0
    assert masm("classes", "out", "--rename", B, "租赁") == 0
    assert masm("classes", "out", "--retire", C) == 0
    desk.put("more.csv", cases([12]))
    desk.night()
    assert desk.column("label") == ["租赁", "租赁", None, D] * 3 + ["租赁"]
    rows = desk.rows(*DECIDED)
    assert (rows["001"][2:], rows["002"][1], rows["003"][2]) == (
        ("clerk-1", "租赁"),
        "review",
        None,
    )
    assert "retired" in desk.decide({"000": C})
    assert "former class" in masm("classes", "out", "--rename", D, A)
    assert "two classes" in masm("classes", "out", "--retire", D)
    for name in (A, B, C):
        assert masm("classes", "out", "--restore", name) == 0
    assert desk.column("label")[4:12] == before[4:]
    assert desk.column("label")[:4] == [A, A, C, C]


def test_several_labels_and_parents_follow_decisions_and_merges(desk):
    desk.put("cases.csv", cases(range(12)) | {"ab": about(A, B)})
    desk.night(classifier=fitted(several=True, nested=True), reclassify=True)
    assert desk.decide({"000": f"{C}; {PATHS[B]}"}) == 0
    rows = desk.rows("label", "labels", "parent", "label_confidences")
    assert rows["000"][:3] == (PATHS[C], [PATHS[C], PATHS[B]], PENAL)
    assert sorted(rows["ab"][1]) == [PATHS[A], PATHS[B]]
    assert masm("classes", "out", "--rename", A, PATHS[B]) == 0
    assert masm("classes", "out", "--rename", CIVIL, "private") == 0
    merged = desk.rows("label", "labels", "parent", "label_confidences")["ab"]
    assert merged == (f"private > {B}", [f"private > {B}"], "private", rows["ab"][3][:1])
    assert desk.column("labels")[0] == [PATHS[C], f"private > {B}"]
