"""Scores on a labelled file, from a stand-in whose answer is written in each text."""

from random import Random
from types import SimpleNamespace

import pyarrow as pa
import pytest
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

from masm_ray import Columns, MasmError
from masm_ray.evaluation import labelled
from masm_ray.evaluation.score_tables import tabulated
from tests.classifier.test_several_labels import saved
from tests.toy import write_rows

FLAT = ["a", "b", "c, d", "e"]
NESTED = ["A > x > 1", "A > x > 2", "A > y", "B > y", "C"]


def scored(path, classes, multi_label=False, flag=None, calls=None, **columns):
    """A text is `status/label+label/anything`."""

    def answer(texts, effort, detail, parents):
        (calls if calls is not None else []).append(parents or texts)
        statuses = [text.split("/")[0] for text in texts]
        labels = [[*filter(None, text.split("/")[1].split("+"))] or None for text in texts]
        best = [own and own[0] for own in labels]
        return pa.table({"label": best, "labels": labels, "status": statuses})

    classifier = SimpleNamespace(
        class_names=classes,
        multi_label=multi_label,
        columns=Columns(),
        has_learned=lambda text: False,
        answer=answer,
    )
    scores = labelled.score_classifier(classifier, path, Columns(**columns), multi_label=flag)
    return scores.as_json()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("form", ["lists", "commas", "rows"])
def test_multi_label_scores_are_those_of_scikit_learn(tmp_path, monkeypatch, seed, form):
    monkeypatch.setattr(labelled, "_BATCH_SIZE", 7)
    rng, calls = Random(seed), []
    true, said = ([rng.sample(FLAT, rng.randint(1, 3)) for _ in range(60)] for _ in range(2))
    texts = [f"ok/{'+'.join(labels)}/{number}" for number, labels in enumerate(said)]
    rows = list(zip(texts, true, strict=True))
    if form == "commas":
        rows = [(text, ", ".join(labels).upper()) for text, labels in rows]
    elif form == "rows":
        rng.shuffle(rows := [(text, label) for text, labels in rows for label in labels])
    path = saved(tmp_path / ("a.jsonl" if form == "lists" else "a.csv"), ("text", "label"), *rows)
    scores = scored(path, FLAT, True, calls=calls)

    encode = MultiLabelBinarizer(classes=FLAT).fit_transform
    y, guess = encode(true), encode([[scores["largest_class"]["label"]]] * 60)
    assert y.sum(0).max() == (y * guess).sum()
    for own, predicted in ((scores, encode(said)), (scores["largest_class"], guess)):
        assert own["exact_match"] == pytest.approx(metrics.accuracy_score(y, predicted))
        for mean in ("micro", "macro"):
            assert own[f"{mean}_f1"] == pytest.approx(metrics.f1_score(y, predicted, average=mean))
    for name, score in (("precision", metrics.precision_score), ("recall", metrics.recall_score)):
        assert scores[name] == pytest.approx(score(y, encode(said), average="micro"))
    assert "accuracy" not in scores and scores["records"] == 60
    assert max(map(len, calls)) == 7


def test_one_right_label_of_two_is_not_a_right_answer(tmp_path):
    rows = [{"text": "ok/a/", "label": ["a", "b"]}, {"text": "ok/b/", "label": ["b"]}]
    scores = scored(write_rows(tmp_path / "a.jsonl", rows), FLAT)
    assert (scores["accuracy"], scores["exact_match"], scores["micro_f1"]) == (1, 0.5, 0.8)
    assert [(row["label"], row["recall"]) for row in scores["classes"]] == [("b", 0.5), ("a", 1)]
    assert "ccuracy" not in tabulated(scores) and "--multi-label" in tabulated(scores)


def test_cells_are_split_for_a_single_label_classifier_only_on_request(tmp_path):
    path = saved(tmp_path / "a.csv", ("text", "label"), ("ok/a/", "a; b"))
    assert scored(path, FLAT)["classes"][0]["label"] == "a; b"
    assert scored(path, FLAT, flag=True)["recall"] == 0.5


def test_each_status_and_the_largest_class(tmp_path):
    rows = [("review/b/", "a"), ("ok/a/", "a"), ("review/b/", "b"), ("rejected//", "a")]
    scores = scored(saved(tmp_path / "a.csv", ("text", "label"), *rows), FLAT)
    assert [(row["status"], row["share"], row["accuracy"]) for row in scores["statuses"]] == [
        ("ok", 0.25, 1),
        ("review", 0.5, 0.5),
        ("rejected", 0.25, 0),
    ]
    assert "micro_f1" not in scores and "levels" not in scores
    assert "largest class, 'a', would score accuracy 75.0%" in tabulated(scores)


def test_a_hierarchy_is_scored_at_each_level(tmp_path):
    rows = [
        ("ok/A > x > 1/", "1", "A"),
        ("ok/A > x > 1/", "a>X>2", "A"),
        ("ok/A > x > 1/", "y", "A"),
        ("ok/A > y/", "y", "B"),
        ("ok/C/", "C", ""),
    ]
    path, calls = saved(tmp_path / "a.csv", ("text", "label", "parent"), *rows), []
    scores = scored(path, NESTED, calls=calls)
    assert [level["accuracy"] for level in scores["levels"]] == [0.8, 0.6, 0.4]
    assert [row["label"] for row in scores["levels"][0]["classes"]] == ["A", "B", "C"]
    assert "Level 2: Accuracy 60.0%" in tabulated(scores)
    scored(path, NESTED, calls=calls, parent="parent")
    assert calls == [[row[0] for row in rows], [row[2] for row in rows]]
    with pytest.raises(MasmError, match="no column 'product'"):
        scored(path, NESTED, parent="product")
    with pytest.raises(MasmError, match=r"Line 2 .*'A > y' or 'B > y'"):
        scored(saved(tmp_path / "b.csv", ("text", "label"), ("ok/C/", "y")), NESTED)
