"""Records that come with their parent."""

import os
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from masm_ray import Classifier, Columns, Effort, MasmError, read_results
from masm_ray.bulk import BulkJob, FitRequest, pool
from masm_ray.bulk.answering import NO_WORDS
from masm_ray.records import open_result_file
from masm_ray.results.schema import UNKNOWN_PARENT
from tests.bulk.class_kinds import CIVIL, PATHS, PENAL, A, about, fitted
from tests.cli.test_commands import masm


@pytest.fixture(autouse=True)
def inbox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()


def records(*parents, column="parent"):
    """All have one text, which is civil."""
    return pa.table({column: parents, "text": [about(A)] * len(parents)})


def put(name, *parents, column="parent"):
    pyarrow.csv.write_csv(records(*parents, column=column), f"in/{name}")


def night(**options):
    return BulkJob("in", "out", **options).run(fitted(nested=True))


def parents():
    return read_results("out")["parent"].to_pylist()


@pytest.mark.parametrize("effort", Effort)
@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet", "a.xlsx"])
def test_a_parent_restricts_and_an_unknown_one_is_no_reject(name, effort):
    table = records(None, " ", f" {PENAL} ", "CONFIDENTIAL", "CONFIDENTIAL", column="Parent")
    with open_result_file(f"in/{name}") as file:
        file.write(table.set_column(1, "text", [[about(A)] * 4 + ["?"]]))
    summary = night(effort=effort, max_rejected=0.2)
    rows = read_results("out").to_pylist()
    assert [row["parent"] for row in rows] == [CIVIL, CIVIL, PENAL, CIVIL, None]
    assert [(row["status"], row["reason"]) for row in rows[3:]] == [
        ("unknown", UNKNOWN_PARENT),
        ("rejected", NO_WORDS),
    ]
    assert (summary.unknown_parents, summary.reasons) == (1, {NO_WORDS: 1})
    assert "CONFIDENTIAL" not in str(rows)
    (rejects,) = Path("out/_rejects").iterdir()
    assert len(rejects.read_text().splitlines()) == 2


def test_files_and_documents_without_the_column_are_free():
    put("a.csv", PENAL)
    put("b.csv", PENAL, column="area")
    Path("in/c.txt").write_text(about(A))
    BulkJob("in", "r.parquet").run(fitted(nested=True))
    results = pq.read_table("r.parquet")
    assert results["parent"].to_pylist() == [PENAL, CIVIL, CIVIL]
    assert results["input_parent"].to_pylist() == [PENAL, None, None]


def test_a_named_column_must_exist_and_needs_a_hierarchy(monkeypatch):
    put("a.csv", PENAL, column="area")
    with pytest.raises(MasmError, match="no column 'field'"):
        BulkJob("in", "out", columns=Columns(parent="field"))
    job, flat = BulkJob("in", "out", columns=Columns(parent="area")), fitted()
    monkeypatch.delattr(Classifier, "fit")
    with pytest.raises(MasmError, match="--parent-column needs classes that have parents"):
        job.run(flat)
    with pytest.raises(MasmError, match="--parent-column needs classes that have parents"):
        job.fit(FitRequest(labels={"rent": None, "wages": None}))


def test_another_parent_column_is_another_setting(capsys):
    def command(*options):
        return masm("classify", "in", "--classifier", "saved", "--out", "out", *options)

    fitted(nested=True).save("saved")
    put("a.csv", PENAL, "CONFIDENTIAL", column="area")
    assert command() == 0 and parents() == [CIVIL, CIVIL]
    assert command("--parent-column=area") == 4
    assert "another --parent-column" in capsys.readouterr().err
    assert command("--parent-column=area", "--reclassify") == 0 and parents() == [PENAL, CIVIL]
    said = capsys.readouterr().out
    assert "parent is not one of the classifier's: 1" in said and "rejected" not in said
    assert "By level 1 of the hierarchy:" in said and "CONFIDENTIAL" not in said
    assert command() == 4


@pytest.mark.parametrize("manifest_is_lost", [False, True])
def test_a_record_whose_parent_changed_is_answered_again(manifest_is_lost):
    """The file keeps its size, so only its content can tell."""
    put("a.csv", CIVIL, PENAL, "")
    night()
    if manifest_is_lost:
        shutil.rmtree("out/_manifests")
    os.utime("in/a.csv", (0, 0))
    assert night().read == 0
    Path("in/a.csv").rename("in/moved.csv")
    assert night().read == 0

    put("moved.csv", PENAL, CIVIL, "")
    summary = night()
    assert (summary.read, summary.gone_by_file, parents()) == (3, {}, [PENAL, CIVIL, CIVIL])


def test_the_same_texts_under_other_parents_are_no_copy():
    put("a.csv", CIVIL, CIVIL)
    put("b.csv", PENAL, PENAL)
    put("c.csv", PENAL, PENAL)
    assert [Path(path).name for path in night().copies] == ["c.csv"]
    assert parents() == [CIVIL, CIVIL, PENAL, PENAL]


def test_a_resumed_run_keeps_the_parents_and_the_counts(monkeypatch):
    def fail(done):
        if done > 10:
            raise MasmError("The disk failed.")

    monkeypatch.setattr(pool, "MOST_BATCH_BYTES", 200)
    classifier = fitted(several=True, nested=True)
    put("a.csv", *[PENAL, "other", CIVIL] * 20)
    with pytest.raises(MasmError, match="disk"):
        BulkJob("in", "out").run(classifier, fail)
    summary = BulkJob("in", "out").run(classifier)
    assert 0 < summary.resumed < 60 and summary.unknown_parents == 20
    assert summary.labels[PATHS[A]] == 40 and parents() == [PENAL, CIVIL, CIVIL] * 20
    os.utime("in/a.csv", (0, 0))
    assert BulkJob("in", "out").run(classifier).read == 0
