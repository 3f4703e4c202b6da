import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from masm_ray import Columns, MasmError
from masm_ray.classifier.inputs import read_example_set
from masm_ray.classifier.texts import texts_in

RENT = "my landlord kept the deposit"


@pytest.mark.parametrize(
    ("given", "texts"),
    [
        (pd.DataFrame({"id": [1, 2], " Text": [RENT, None]}, index=[7, 3]), [RENT, ""]),
        (pa.table({"text": [RENT]}), [RENT]),
        (pd.Series([RENT, 404, 2.0, np.nan, pd.NA, pd.NaT]), [RENT, "404", "2", "", "", ""]),
        (pd.Series([1, 2]), ["1", "2"]),
        (pd.Series([RENT, None], dtype="category"), [RENT, ""]),
        (pa.array([RENT, None]).dictionary_encode(), [RENT, ""]),
        (np.array([RENT]), [RENT]),
        ({"a": RENT}.values(), [RENT]),
        (iter([RENT, 5]), [RENT, "5"]),
        (["cut \ud83d"], ["cut ?"]),
    ],
)
def test_texts_come_in_any_usual_form(given, texts):
    assert texts_in(given, Columns()).to_pylist() == texts


def test_a_table_is_read_by_the_fitted_columns_where_it_has_them():
    columns = Columns(text=("title", "details"))
    table = pd.DataFrame({"title": ["Deposit"], "details": [RENT], "text": ["other"]})
    assert texts_in(table, columns).to_pylist() == [f"Deposit\n{RENT}"]
    assert texts_in(table[["text"]], columns).to_pylist() == ["other"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"17": RENT}, "dict"),
        ({RENT}, "set"),
        (5, "int"),
        (None, "NoneType"),
        ([RENT, {"text": RENT}], "Text 2 is a dict"),
        (np.array([[RENT]]), "Text 1 is a ndarray"),
        (pd.DataFrame({RENT: [RENT]}), "no column 'text'"),
        (pd.DataFrame([[RENT, RENT]], columns=["text", "text"]), "2 columns named 'text'"),
    ],
)
def test_predict_refuses_what_is_not_texts_without_quoting_it(classifier, given, cause):
    with pytest.raises(MasmError, match=cause) as raised:
        classifier.predict(given)
    assert "landlord" not in str(raised.value)


@pytest.mark.parametrize(
    "label", ["unpaid\xa0wages", "unpaid  wages", "unpaid\twages\u200b", "unpaid\u3000wa\xadges"]
)
def test_labels_that_look_alike_are_one_class(tmp_path, label):
    pairs = [("a", label), ("b", "Unpaid wages"), ("c", "租赁（房屋）"), ("d", "租赁(房屋)")]
    path = tmp_path / "examples.csv"
    path.write_text("text,label\n" + "".join(f"{a},{b}\n" for a, b in pairs), "utf-8")
    for examples in (pairs, path):
        found = read_example_set(examples, ["unpaid \xa0wages"], Columns())
        assert found.classes == ["unpaid wages", "租赁（房屋）"]
        assert found.targets().argmax(1).tolist() == [0, 0, 1, 1]
