"""Fitting, suggesting and evaluating with several labels a record, and with nested classes."""

import json

import pytest

from masm_ray import Classifier
from tests.classifier.test_several_labels import saved
from tests.cli.test_commands import column, masm
from tests.toy import TOPICS, toy_model, toy_pairs, write_rows


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    toy_model().save(path := tmp_path_factory.mktemp("toy") / "model")
    return path


def cases(each, seed):
    """Records of one topic, and as many again that join two."""
    pairs = toy_pairs(each, seed=seed)
    others = pairs[each:] + pairs[:each]
    joined = [(f"{a} {b}", [x, y]) for (a, x), (b, y) in zip(pairs, others, strict=True)]
    return [(text, [label]) for text, label in toy_pairs(each, seed=seed + 1)] + joined


def test_from_a_sheet_with_separators_to_suggestions_and_scores(model, tmp_path, capsys):
    rows = [(text, ", ".join(labels)) for text, labels in cases(4, 0)]
    examples, out = saved(tmp_path / "examples.csv", ("text", "label"), *rows), tmp_path / "c"
    rows = [{"text": text, "label": labels} for text, labels in cases(10, 2)]
    records, sheet = write_rows(tmp_path / "records.jsonl", rows), tmp_path / "sheet.csv"
    assert masm("fit", examples, "--multi-label", "--model", model, "--out", out) == 0
    assert Classifier.load(out).multi_label and Classifier.load(out).classes == TOPICS[:4]

    capsys.readouterr()
    assert masm("evaluate", records, "--classifier", out, "--json") == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["micro_f1"] > scores["largest_class"]["micro_f1"]

    assert masm("suggest", records, "--classifier", out, "--out", sheet, "--count", 40) == 0
    texts, suggested = column(sheet, "text"), column(sheet, "suggested_label")
    labels = Classifier.load(out).predict(texts)["labels"].to_pylist()
    assert [cell.split("; ") for cell in suggested] == labels
    assert not any(x in own for x, own in zip(column(sheet, "runner_up"), labels, strict=True))

    assert masm("fit", records, "--single-label", "--model", model, "--out", out) == 0
    assert not Classifier.load(out).multi_label


def test_a_parent_column_restricts_scored_answers_only_when_named(model, tmp_path, capsys):
    parent_of = dict(zip(TOPICS, "AABB", strict=False))
    labels = saved(tmp_path / "labels.csv", ("label", "parent"), *parent_of.items())
    examples, out = saved(tmp_path / "a.csv", ("text", "label"), *toy_pairs(4)), tmp_path / "c"
    assert masm("fit", examples, "--labels", labels, "--model", model, "--out", out) == 0
    # Each record is labelled with a class under the other parent.
    wrong = dict(zip(TOPICS, TOPICS[3::-1], strict=False))
    rows = [(f"{x}0 {x}1 {x}2", wrong[x], parent_of[wrong[x]]) for x in parent_of]
    data = saved(tmp_path / "b.csv", ("text", "label", "parent"), *rows)
    for options, accuracy in (((), 0), (("--parent-column", "parent"), 1)):
        capsys.readouterr()
        assert masm("evaluate", data, "--classifier", out, "--json", *options) == 0
        assert json.loads(capsys.readouterr().out)["levels"][0]["accuracy"] == accuracy
