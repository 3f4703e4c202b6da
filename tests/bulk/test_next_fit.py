"""Changing a folder's classifier: decisions feed the next fit, and what is filed stays."""

import json
import shutil
from pathlib import Path
from random import Random

import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

from masm_ray import Classifier, read_results
from masm_ray.bulk import BulkJob
from masm_ray.results.decisions import Decision, DecisionLog
from masm_ray.results.folder import ResultFolder
from masm_ray.results.rules import Audit, Threshold
from masm_ray.results.sources import with_inputs
from masm_ray.storage import Location
from tests.bulk.class_kinds import A, B, C, D, about, fitted, labelled
from tests.cli.test_commands import masm
from tests.toy import toy_model, write_rows

FROM_EXAMPLES = ("--examples", "examples.jsonl", "--model", "model")


def put(name, each, seed):
    """Each record's id starts with its true class."""
    rows = enumerate(labelled(each, False, False, seed))
    write_rows(Path("in", name), ({"id": f"{y}-{seed}-{n}", "text": x} for n, (x, (y,)) in rows))


def append(name, id, text):
    with Path("in", name).open("a") as file:
        file.write(json.dumps({"id": id, "text": text}) + "\n")


def write_examples(**wrongly):
    rows = labelled(3, False, False)
    write_rows(
        Path("examples.jsonl"), ({"text": x, "label": wrongly.get(y, y)} for x, (y,) in rows)
    )


def decide(span, audit=False, **wrongly):
    out = Location.of("out")
    rows = [row for table in with_inputs(out) for row in table.to_pylist()][span]
    labels = (row["id"].partition("-")[0] for row in rows)
    decisions = [
        Decision(row["record"], row["id"], (wrongly.get(label, label),), row["text"])
        for row, label in zip(rows, labels, strict=True)
    ]
    if audit:
        DecisionLog(out).add_audit(Audit([each.record for each in decisions], 1, ""))
    DecisionLog(out).decide(decisions, "clerk-1")
    return decisions


def versions():
    rows = read_results("out")
    assert pyarrow.dataset.dataset("out").count_rows() == len(rows)
    return dict(zip(rows["id"].to_pylist(), rows["classifier_version"].to_pylist(), strict=True))


def in_use():
    return ResultFolder(Location.of("out")).latest_manifest().classifier_version


def stored():
    saved = map(Classifier.load, Path("out/_classifiers").glob("*/"))
    return {each.version: each for each in saved}


@pytest.fixture
def night(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    toy_model().save("model")
    write_examples()
    put("a.jsonl", 35, seed=1)

    def night(*options, status=0, how=FROM_EXAMPLES):
        ended = masm("classify", "in", *how, "--out", "out", *options)
        assert (1 if isinstance(ended, str) else ended) == status, ended
        return "".join(capsys.readouterr())

    return night


def test_decisions_wait_for_the_next_fit_which_keeps_what_is_filed(night):
    night()
    first, filed = in_use(), versions()
    decided = decide(slice(12), **{D: "new"})
    log = DecisionLog(Location.of("out"))
    log.rename_class(A, "rent", "clerk-1")
    log.follow(Threshold(first, 0.5, 0.95))
    night()
    assert in_use() == first

    said = night("--from-now")
    assert "held-out decisions" in said and "95% precision" in said and "void" in said
    assert versions() == filed and (second := in_use()) != first
    assert stored()[second].classes == ["new", "rent", B, C, D]
    assert all(stored()[second].has_learned(each.text) for each in decided)

    shutil.rmtree("out/_manifests")
    append("a.jsonl", "later", about(A))
    said = night()
    assert "keep the answer they were filed with: 140" in said and "void" not in said
    assert versions() == filed | {"later": second}
    assert read_results("out")["decided_by"].null_count == 141 - 12
    night("--from-now")
    assert in_use() == second
    night("--reclassify")
    assert set(versions().values()) == {second}


def test_a_worse_refit_changes_nothing_unasked_and_can_be_undone(night):
    night()
    first = in_use()
    decide(slice(40), audit=True)
    night()
    write_examples(**{A: B, B: A})
    before = {file: file.read_bytes() for file in Path("out").rglob("*.*")}
    assert "--from-now" in night(status=4)
    assert "no earlier classifier" in night("--restore", status=1)
    said = night("--reclassify", status=7)
    assert "audited records" in said and "--accept-worse" in said
    assert {file: file.read_bytes() for file in Path("out").rglob("*.*")} == before

    night("--reclassify", "--accept-worse")
    assert first not in versions().values()
    night("--restore", "--reclassify")
    assert set(versions().values()) == {first}
    night()
    write_examples()
    night()
    assert in_use() == first


def test_a_refit_that_lost_its_corpus_is_held_back(night):
    night()
    decide(slice(3))
    Path("in/a.jsonl").unlink()
    assert "too few records" in night("--from-now", status=7)


def test_a_classifier_with_no_student_is_refitted_once_there_are_enough_records(night):
    put("a.jsonl", 2, seed=1)
    night()
    put("b.jsonl", 2, seed=2)
    night()
    filed = versions()
    (small,) = set(filed.values())
    put("c.jsonl", 35, seed=3)
    assert "now enough records" in night()
    assert stored()[in_use()].has_student and versions().items() > filed.items()
    assert set(versions().values()) == {small, in_use()}
    night("--restore")
    put("d.jsonl", 1, seed=4)
    assert "undone with --restore" in night()
    assert in_use() == small


def test_fit_takes_a_folders_decisions_and_corpus_and_classify_can_undo_it(night, capsys):
    fit, saved = ("fit", "--model", "model", "--out", "saved"), ("--classifier", "saved")
    assert masm(*fit, "examples.jsonl", "--corpus", "in") == 0
    night(how=saved)
    first = in_use()
    decide(slice(40), audit=True)
    assert masm(*fit[:-1], "other", "examples.jsonl", "out") == 0
    assert "decisions too" not in capsys.readouterr().err  # An audit's are never learned.
    decide(slice(40, None), **{A: B, B: A})
    assert masm(*fit, "examples.jsonl", "out") == 7
    assert "decisions too" in capsys.readouterr().err
    assert masm(*fit, "out", "--accept-worse") == 0
    worse = Classifier.load("saved")
    assert worse.has_student and 80 < len(worse.examples.rows) <= 100
    night("--from-now", how=saved, status=7)
    night("--from-now", "--accept-worse", how=saved)
    assert in_use() == worse.version
    night("--restore", how=saved)
    assert in_use() == Classifier.load("saved").version == first


@pytest.mark.parametrize("seed", range(3))
def test_a_record_keeps_its_first_answer_whatever_happens_to_its_file(night, seed):
    rng, classifiers = Random(seed), [fitted(), fitted(several=True), fitted(nested=True)]
    Path("in/a.jsonl").unlink()
    files, expected, classifier = {"a": {}, "b": {}}, {}, classifiers[0]
    for number in range(8):
        name = rng.choice("ab")
        texts = files[name] | {f"{number}-{n}": about(rng.choice([A, B, C])) for n in range(5)}
        texts[edited := rng.choice(list(texts))] += " filler1"
        expected.pop(edited, None)
        files[name] = dict(rng.sample(list(texts.items()), len(texts)))
        write_rows(Path(f"in/{name}.jsonl"), ({"id": i, "text": x} for i, x in files[name].items()))
        if is_new := rng.random() < 0.6:
            classifier = rng.choice(classifiers)
        if rng.random() < 0.3:
            shutil.rmtree("out/_manifests", ignore_errors=True)

        summary = BulkJob("in", "out", effort="fast", from_now=is_new).run(classifier)

        for id, text in texts.items():
            label = classifier.predict([text], "fast")["label"][0].as_py()
            expected.setdefault(id, (label, classifier.version))
        rows = read_results("out").to_pylist()
        assert sorted((r["id"], (r["label"], r["classifier_version"])) for r in rows) == sorted(
            expected.items()
        )
        others = sum(version != classifier.version for _, version in expected.values())
        assert summary.by_other_classifiers.total() == others
        assert all(table["text"].null_count == 0 for table in with_inputs(Location.of("out")))


@pytest.mark.parametrize(
    ("options", "cause"),
    [("--from-now --reclassify", "give one"), ("--accept-worse", "no effect")],
)
def test_options_that_contradict_each_other_are_refused(night, options, cause):
    assert cause in night(*options.split(), status=1)


def test_filed_answers_of_a_run_that_died_do_not_survive_reclassifying(night, monkeypatch):
    old, new = fitted(), fitted(nested=True)
    BulkJob("in", "out", effort="fast").run(old)
    append("a.jsonl", "later", about(A))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(ResultFolder, "commit", lambda *_: 1 / 0)
        BulkJob("in", "out", effort="fast", from_now=True).run(new)
    for staged in Path("out/_staging").glob("*.new"):
        if old.version not in pq.read_table(staged)["classifier_version"].to_pylist():
            staged.unlink()
    assert BulkJob("in", "out", effort="fast", reclassify=True).run(new).resumed == 0
    assert set(versions().values()) == {new.version}
