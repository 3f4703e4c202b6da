"""From a first classifier to a better one, on the command line."""

import csv
import json

import pytest
from sklearn.metrics import accuracy_score, f1_score

from masm_ray import Classifier, read_results
from tests.bulk.class_kinds import A, B, about, fitted
from tests.cli.test_commands import EXAMPLES, RECORDS, column, masm
from tests.toy import write_rows


def test_a_partly_filled_sheet_gives_fit_more_examples(classifier_path, tmp_path, capsys):
    sheet, better = tmp_path / "sheet.csv", tmp_path / "better"
    suggest = ("suggest", RECORDS, "--classifier", classifier_path, "--out", sheet, "--count", 7)
    assert masm(*suggest) == 0
    assert "may have been filled in" in masm(*suggest)
    text_of = dict(zip(column(RECORDS, "id"), column(RECORDS, "text"), strict=True))
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["text"], row["label"]) for row in rows] == [(text_of[r["id"]], "") for r in rows]
    rows[0]["label"], rows[4]["label"] = "Unpaid Wages", "something new"
    with sheet.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])

    assert masm("fit", EXAMPLES, sheet, "--out", better) == 0
    assert "by cross-validation on 26 examples" in capsys.readouterr().out
    assert len(Classifier.load(better).classes) == 7


def test_a_classifier_is_scored_as_scikit_learn_would(
    classifier, classifier_path, tmp_path, capsys
):
    texts, truth = column(RECORDS, "text"), column("examples/en/answers.csv", "label")
    truth[:9] = ["untaught"] * 4 + truth[-5:]
    rows = [
        {"text": text, "label": label.upper()} for text, label in zip(texts, truth, strict=True)
    ]
    data = write_rows(tmp_path / "labelled.jsonl", [*rows, {"text": "no label"}])
    assert masm("evaluate", data, "--classifier", classifier_path, "--json") == 0
    scores, predicted = (
        json.loads(capsys.readouterr().out),
        classifier.predict(texts)["label"].to_pylist(),
    )
    assert scores["accuracy"] == pytest.approx(accuracy_score(truth, predicted))
    assert scores["macro_f1"] == pytest.approx(f1_score(truth, predicted, average="macro"))
    assert (scores["left_out"], len(scores["classes"])) == (1, 7)
    assert masm("evaluate", data, "--classifier", classifier_path) == 0
    assert "0.0%  UNTAUGHT" in capsys.readouterr().out


def test_runners_up_and_reasons_reach_every_kind_of_result(classifier_path, tmp_path):
    options = ("--classifier", classifier_path, "--top-k", 2, "--reasons")
    for name in ("folder", "r.csv", "r.xlsx", "r.jsonl"):
        assert masm("classify", RECORDS, *options, "--out", tmp_path / name) == 0
    table = read_results(tmp_path / "folder")
    assert column(tmp_path / "r.csv", "label_2") == table["label_2"].to_pylist()
    assert list(map(json.loads, column(tmp_path / "r.csv", "words"))) == table["words"].to_pylist()


def test_two_classifiers_are_compared_by_id_and_never_by_text(tmp_path, capsys):
    one, several = tmp_path / "one", tmp_path / "several"
    fitted().save(one)
    fitted(several=True).save(several)
    rows = [{"text": f"{about(A, B)} filler{n}", "label": [A, B], "id": f"c{n}"} for n in range(22)]
    data = write_rows(
        tmp_path / "d.jsonl", [*rows, {"text": fitted().examples.texts[0], "label": A}]
    )
    command = ("evaluate", data, "--classifier", one, "--classifier", several)
    assert masm(*command) == 0
    said = capsys.readouterr().out
    assert f"{several} is better" in said and "as examples: 1" in said and "2 more" in said
    assert masm(*command, "--json", "--changes", tmp_path / "changes.csv") == 0
    scores = json.loads(printed := capsys.readouterr().out)
    assert (scores["difference"], scores["fixed"], scores["after"]["accuracy"]) == (1, 22, 1)
    assert column(tmp_path / "changes.csv", "id") == [row["id"] for row in rows]
    assert "filler" not in said + printed + (tmp_path / "changes.csv").read_text()
    assert "exists" in masm(*command, "--changes", data)
    assert "twice" in masm(*command, "--classifier", one)
