"""A growing folder, night after night."""

import csv
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.dataset
import pytest

from masm_ray import Classifier, read_results
from masm_ray.bulk.repeats import SeenIds
from tests.cli.test_commands import EXAMPLES, masm

RENT, PAY = "my landlord kept the deposit", "my employer has not paid my salary"


@pytest.fixture
def inbox(tmp_path, monkeypatch):
    shutil.copy(EXAMPLES, tmp_path)
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/a.csv").write_text(f"id,text\na1,{RENT}\na2,\n")
    Path("in/b.csv").write_text(f"id,text\nb1,{RENT}\nb2,\n")


@pytest.fixture
def night(inbox, classifier_path, capsys):
    def night(*options, status=0, out="out", classifier=classifier_path):
        ended = masm("classify", "in", "--classifier", classifier, "--out", out, *options)
        assert (1 if isinstance(ended, str) else ended) == status, ended
        return "".join(capsys.readouterr())

    return night


def rows(*names):
    table = read_results("out")
    assert pyarrow.dataset.dataset("out").count_rows() == len(table)
    return [tuple(row.values()) for row in table.select(["id", *names]).to_pylist()]


def rejects(pattern="out/_rejects/*"):
    files = (path.read_text("utf-8-sig").splitlines() for path in Path().glob(pattern))
    found = (row for lines in files for row in csv.DictReader(lines))
    return sorted((Path(r["source_file"]).name, r["source_line"], r["reason"]) for r in found)


def test_only_new_and_changed_files_are_classified(night):
    night()
    first = dict(rows("run"))
    assert "no new or changed file" in night()
    assert dict(rows("run")) == first
    Path("in/b.csv").write_text(f"id,text\nb3,{PAY}\n")
    Path("in/c.jsonl").write_text(f'{{"id": "a1", "text": "{PAY}"}}\n{{"id": \n')
    said = night()
    assert "Read 3 records" in said and "repeated id, all kept: 1, such as 'a1'" in said
    assert [(id, label, run == first["a1"]) for id, label, run in rows("label", "run")] == [
        ("a1", "tenancy deposit", True),
        ("a2", None, True),
        ("b1", "tenancy deposit", True),
        ("b2", None, True),
        ("b3", "unpaid wages", False),
        ("a1", "unpaid wages", False),
        ("c.jsonl:2", None, False),
    ]
    assert rejects() == [
        ("a.csv", "3", "the text is empty"),
        ("b.csv", "3", "the text is empty"),
        ("c.jsonl", "2", "the line is not valid JSON"),
    ]


def test_a_sealed_case_is_reported_and_pruning_leaves_no_trace_of_it(night):
    night()
    Path("in/b.csv").unlink()
    assert "b.csv" in night()
    assert len(rows()) == 4
    night("--prune")
    assert rows() == [("a1",), ("a2",)]
    assert not any(b"b.csv" in file.read_bytes() for file in Path("out").rglob("*.*"))
    Path("in/a.csv").unlink()
    assert "a.csv" in night()
    assert "2 of the 2 records" in night("--prune", status=1)
    assert rows() == [("a1",), ("a2",)]
    night("--prune", "--force")
    assert len(read_results("out")) == 0


def test_a_file_that_the_run_is_not_pointed_at_is_not_pruned(night, classifier_path):
    night()
    assert (
        masm("classify", "in/a.csv", "--classifier", classifier_path, "--out=out", "--prune") == 0
    )
    assert len(rows()) == 4


def test_another_classifier_or_setting_stops_the_run_unless_all_is_reclassified(night):
    night()
    other = Classifier.fit({"housing": [RENT], "work": [PAY]})
    other.save("other")
    assert "--reclassify" in night(classifier="other", status=4)
    assert "another --effort" in night("--effort=fast", status=4)
    night("--reclassify", classifier="other")
    assert {version for _, version in rows("classifier_version")} == {other.version}


def test_the_fitted_classifier_is_reused_until_the_examples_change(inbox):
    command = ["classify", "in", "--examples", "examples.csv", "--out", "out"]
    assert masm(*command) == 0
    quiet_night = [sys.executable, "-X", "importtime", "-m", "masm_ray.cli", *command]
    log = subprocess.run(quiet_night, capture_output=True, text=True, check=True).stderr
    assert not {line.rpartition("|")[2].strip() for line in log.splitlines()} & {"torch", "ray"}
    Path("in/c.csv").write_text(f"id,text\nc1,{PAY}\n")
    assert masm(*command) == 0
    (first,) = {version for _, version in rows("classifier_version")}
    with open("examples.csv", "a") as examples:
        examples.write("The fence is on my land.,boundary\n")
    assert masm(*command) == 4
    assert masm(*command, "--reclassify") == 0
    (second,) = {version for _, version in rows("classifier_version")}
    saved = map(Classifier.load, Path("out/_classifiers").glob("*/"))
    assert {each.version for each in saved} == {first, second} and second != first


@pytest.mark.parametrize(
    ("out", "listed"), [("out", "out/_rejects/*"), ("r.csv", "r.csv.rejects.csv")]
)
def test_too_many_rejects_publish_nothing(night, out, listed):
    def published():
        return read_results(out) if out == "out" else Path(out).read_bytes()

    night(out=out)
    before = published()
    Path("in/c.jsonl").write_text(f'{{"text": "{PAY}"}}\n' + "CONFIDENTIAL\n" * 20)
    assert "not valid JSON, so no results were saved" in night(out=out, status=3)
    assert published() == before
    assert len(rejects(listed)) == 22
    night("--max-rejected=1", out=out)
    assert len(rejects(listed)) == 22 and published() != before
    assert not any(b"CONFIDENTIAL" in file.read_bytes() for file in Path().glob(listed))


def test_repeated_ids_are_exactly_those_seen_before():
    rng, seen, plain = Random(0), SeenIds(), set()
    for size in (0, 1, 700, 5000, 3):
        ids = [f"案{rng.randrange(9000)}" for _ in range(size)]
        expected = [id for id in ids if id in plain or plain.add(id)]
        assert seen.add(pa.chunked_array([ids], pa.string())).to_pylist() == expected
