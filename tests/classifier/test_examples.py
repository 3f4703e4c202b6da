"""The forms that examples come in, integer labels, and origins and weights."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from masm_ray import Classifier, Columns, MasmError, read_results
from masm_ray.bulk import BulkJob
from masm_ray.classifier.examples import Example, Origin
from masm_ray.classifier.inputs import read_example_set
from masm_ray.evaluation.labelled import score_classifier
from tests.toy import TOPICS, toy_model, toy_pairs, write_rows

PAIRS = toy_pairs(4)
PLAIN = [f"{topic}0 {topic}1 {topic}2" for topic in TOPICS[:4]]
CODES = dict(zip(TOPICS, [10, 2, -3, 0], strict=False))


def read(examples, labels=None, **columns):
    return read_example_set(examples, labels, Columns(**columns))


def test_tables_give_what_pairs_and_files_give(tmp_path):
    frame = pd.DataFrame(PAIRS, columns=["Text", "label"], index=range(99, 99 - len(PAIRS), -1))
    frame.to_csv(tmp_path / "examples.csv", index=False)
    own_names = frame.set_axis(["facts", "cause"], axis=1)
    for given in (
        frame,
        frame.astype("category"),
        pa.Table.from_pandas(frame),
        tmp_path / "examples.csv",
    ):
        assert read(given) == read(PAIRS)
    assert read(own_names, text="facts", label="cause") == read(PAIRS)
    assert read({label: rows["Text"] for label, rows in frame.groupby("label")}) == read(PAIRS)


def test_a_table_may_name_classes_alone_list_several_or_describe_them():
    frame = pd.DataFrame({"text": ["a", None, " "], "label": [["rent", "noise"], "wages", None]})
    classes = pd.DataFrame({"label": ["Rent", "debt"], "description": ["Arrears", None]})
    found = read(frame, classes.assign(synonyms=[["lease", "let"], np.nan]))
    assert found.classes == ["debt", "noise", "rent", "wages"]
    assert found.descriptions == [None, None, "Arrears lease, let", None]
    assert found.rows == [Example("a", ("rent", "noise"))]


@pytest.mark.parametrize(
    ("examples", "labels", "classes"),
    [
        ([("a", 10), ("b", np.int64(2))], None, [2, 10]),
        (pd.DataFrame({"text": ["a", "b", None], "label": [10, 2, None]}), None, [2, 10]),
        ({10: ["a"], 2: []}, ["7"], [2, 7, 10]),
        (None, {10: "rent", 2: "wages"}, [2, 10]),
        ([("a", "10"), ("b", "2")], None, ["10", "2"]),
        ([("a", 10), ("b", "2")], None, ["10", "2"]),
        ([("a", 10), ("b", 2)], ["007"], ["007", "10", "2"]),
        ([("a", True), ("b", False)], None, ["False", "True"]),
        ([("a", 2**64), ("b", 1)], None, ["1", str(2**64)]),
    ],
)
def test_labels_are_integers_if_the_examples_give_only_integers(examples, labels, classes):
    assert [repr(label) for label in read(examples, labels).classes] == list(map(repr, classes))


@pytest.mark.parametrize(
    ("examples", "cause"),
    [
        (pd.DataFrame({"text": ["secret"], "cause": ["rent"]}), "no column 'label'"),
        (pd.DataFrame({"text": ["a", "secret"], "label": ["rent", None]}), "Row 2 .* no label"),
        ([("secret", 1.5)], "string or an integer, but one is a float"),
        ([("secret", None)], "one is missing"),
        ([Example("secret", ("rent",), weight=0)], "weight above 0"),
        ([Example("secret", "rent")], "tuple of labels"),
    ],
)
def test_bad_examples_are_refused_without_their_text(examples, cause):
    with pytest.raises(MasmError, match=cause) as raised:
        read(examples)
    assert "secret" not in str(raised.value)


def test_integers_come_back_in_python_and_are_stored_as_text(tmp_path):
    examples = [(text, CODES[label]) for text, label in PAIRS]
    Classifier.fit(examples, model=toy_model()).save(tmp_path / "classifier")
    loaded, wanted = Classifier.load(tmp_path / "classifier"), list(CODES.values())
    assert loaded.classes == sorted(wanted)
    answers = loaded.predict([*PLAIN, ""], top_k=2, reasons=True)
    assert answers["label"].to_pylist() == [*wanted, None]
    assert answers["label_2"].type == pa.int64()
    assert answers["nearest_examples"][0].as_py()[0]["label"] == 10
    assert np.take(loaded.classes, loaded.predict_proba(PLAIN).argmax(1)).tolist() == wanted

    rows = [{"text": text, "label": code} for text, code in zip(PLAIN, wanted, strict=True)]
    records = write_rows(tmp_path / "records.jsonl", rows)
    BulkJob(records, tmp_path / "results").run(loaded)
    assert read_results(tmp_path / "results")["label"].to_pylist() == list(map(str, wanted))
    assert score_classifier(loaded, records, Columns()).as_json()["accuracy"] == 1


def test_targets_share_an_example_among_its_labels():
    found = read([Example("a", ("rent", "noise", "Rent")), ("b", "wages")])
    assert found.targets().tolist() == [[0.5, 0.5, 0], [0, 0, 1]]


@pytest.mark.parametrize("effort", ["fast", "thorough"])
def test_light_examples_give_way(effort, tmp_path):
    def fitted(weight):
        swapped = dict(zip(TOPICS[:4], TOPICS[3::-1], strict=True))
        wrong = toy_pairs(12, seed=1)
        more = [Example(text, (swapped[label],), weight=weight) for text, label in wrong]
        Classifier.fit([*PAIRS, *more], model=toy_model()).save(tmp_path / "classifier")
        return Classifier.load(tmp_path / "classifier")

    assert fitted(1).predict(PLAIN, effort)["label"].to_pylist() == TOPICS[3::-1]
    light = fitted(0.01)
    assert light.predict(PLAIN, effort)["label"].to_pylist() == TOPICS[:4]
    assert light.examples.rows[-1][2:] == (Origin.PERSON, 0.01)
