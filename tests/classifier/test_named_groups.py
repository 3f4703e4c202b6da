"""The sheet from `masm discover`, as examples."""

from random import Random

import pandas as pd
import pytest

from masm_ray import Classifier, Columns, MasmError
from masm_ray.classifier.examples import Example, Origin
from masm_ray.records.examples import labelled_by_people, labelled_rows
from tests.classifier.test_several_labels import read, saved
from tests.toy import toy_model, toy_pairs

HEADER = ("group", "label", "suggested_label", "size", "share", "keywords", "id", "text")
GROUPS = {
    1: [None, "rent", None, "-"],
    2: ["Rent", None],
    3: [None, None],
    4: ["wages", None, "noise"],
    5: ["—", None],
}


def sheet_rows(groups):
    return [
        (group, label, "guess", 9, 0.2, "some, words", f"r{group}{row}", f"text {group}{row}")
        for group, labels in groups.items()
        for row, label in enumerate(labels)
    ]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl", ".parquet", None])
@pytest.mark.parametrize("seed", range(3))
def test_a_label_names_its_group_however_the_sheet_is_sorted(tmp_path, suffix, seed):
    Random(seed).shuffle(rows := sheet_rows(GROUPS))
    table = pd.DataFrame(rows, columns=HEADER)
    given = saved(tmp_path / f"a{suffix}", HEADER, *rows) if suffix else table
    found = read(given, None, **({"text": "body", "label": "cause"} if seed and suffix else {}))
    assert {row.text[5:]: (row.labels[0].lower(), row.origin) for row in found.rows} == {
        "10": ("rent", Origin.MODEL),
        "11": ("rent", Origin.MODEL),
        "12": ("rent", Origin.MODEL),
        "20": ("rent", Origin.MODEL),
        "21": ("rent", Origin.MODEL),
        "40": ("wages", Origin.MODEL),
        "42": ("noise", Origin.MODEL),
    }
    assert len(found.classes) == 3


def test_a_group_may_have_several_labels(tmp_path):
    path = saved(tmp_path / "a.csv", HEADER, *sheet_rows({1: [None, "a; b"], 2: ["b"]}))
    found = read(path, notices=(notices := []))
    assert [row.labels for row in found.rows] == [("a", "b"), ("a", "b"), ("b",)]
    assert len(notices) == 1 and "only a guess" in notices[0]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
def test_a_sheet_with_no_group_named_is_an_error(tmp_path, suffix):
    path = saved(tmp_path / f"a{suffix}", HEADER, *sheet_rows({1: [None, "-"], 2: [None]}))
    with pytest.raises(MasmError, match="names none of its groups"):
        read(path, None)


def test_a_sheet_of_groups_does_not_measure_accuracy(tmp_path):
    path = saved(tmp_path / "a.csv", HEADER, *sheet_rows(GROUPS))
    with pytest.raises(MasmError, match="cannot measure accuracy"):
        list(labelled_by_people(labelled_rows(path, Columns()), path))


def test_a_sheet_of_groups_gives_less_confidence_than_a_models_labels_and_may_be_suggested():
    pairs = toy_pairs(30)
    corpus, typical = [text for text, _ in pairs], pairs[::6]
    rows = [(label, label, "", 9, 0.2, "words", "id", text) for text, label in typical]
    by_model = [Example(text, (label,), Origin.MODEL) for text, label in typical]
    grouped, labelled = (
        Classifier.fit(given, corpus, model=toy_model())
        for given in (pd.DataFrame(rows, columns=HEADER), by_model)
    )
    assert grouped.examples.from_groups and grouped.examples.rows == labelled.examples.rows
    less, more = (each.predict_proba(corpus).max(1).mean() for each in (grouped, labelled))
    assert less < more - 0.05
    assert sorted(grouped.suggest(corpus, len(corpus))) == sorted(corpus)
