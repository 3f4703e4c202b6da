from types import SimpleNamespace

import pyarrow as pa
import pytest

from masm_ray.errors import MasmError
from masm_ray.evaluation.labelled import score_classifier
from masm_ray.notices import notices_sent_to
from masm_ray.records import Columns, Origin, open_result_file, read_examples
from masm_ray.records.history import sample_history

MIXED = "text,label,labelled_by\na,x,Ann\nb,x,model\nc,x,invented\nd,x,invented\ne,x,\n"


@pytest.mark.parametrize("cell", [None, float("nan"), "", "Ann", "model 2", 7])
def test_any_other_value_is_a_person(cell):
    assert Origin.of(cell) is Origin.PERSON


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
@pytest.mark.parametrize("name", ["labelled_by", "Labelled By", "labeled_by"])
def test_origins_are_read_whatever_their_case_and_spaces(tmp_path, suffix, name):
    cells = [" Invented ", "MODEL", "Ann", None]
    with open_result_file(path := tmp_path / f"a{suffix}") as file:
        file.write(pa.table({"text": list("abcd"), "label": list("xxyy"), name: cells}))
    assert read_examples(path, Columns()).to_pydict() == {
        "text": list("abcd"),
        "label": list("xxyy"),
        "labelled_by": ["invented", "model", "person", "person"],
        "description": [None] * 4,
    }


def texts_trained_on(path):
    return sorted(sample_history(path, Columns(), 0, lambda _: None)["x"])


def texts_scored(path):
    seen = []
    classifier = SimpleNamespace(
        class_names=["x"],
        multi_label=False,
        columns=Columns(),
        has_learned=lambda text: False,
        answer=lambda texts, *_: (
            seen.extend(texts)
            or pa.table({"label": ["x"] * len(texts), "status": ["ok"] * len(texts)})
        ),
    )
    assert score_classifier(classifier, path, Columns()).as_json()["records"] == len(seen)
    return seen


@pytest.mark.parametrize("texts_used", [texts_trained_on, texts_scored])
def test_only_peoples_labels_measure_accuracy(save, texts_used):
    notices = []
    with notices_sent_to(notices.append):
        assert texts_used(save("a.csv", MIXED)) == ["a", "e"]
    assert len(notices) == 1 and "2 invented and 1 model-labelled rows of" in notices[0]
    with pytest.raises(MasmError, match=r"b\.csv has 0 invented and 1 model-.* a person labelled"):
        texts_used(save("b.csv", "text,label,labelled_by\na,x,model\nb,,\n"))
