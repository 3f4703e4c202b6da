from random import Random

from masm_ray import Columns
from masm_ray.records import history
from tests.toy import write_rows


def sample(tmp_path, rows, notes=None):
    path = write_rows(tmp_path / "history.jsonl", rows)
    return history.sample_history(path, Columns(), 0, ([] if notes is None else notes).append)


def test_the_sample_is_bounded_and_does_not_depend_on_the_order_of_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(history, "MAX_TEXTS_PER_CLASS", 100)
    monkeypatch.setattr(history, "MAX_CHARACTERS", 1_000)
    rows = [{"text": f"text {n:05d}", "label": f"c{min(n % 500, 3)}"} for n in range(5_000)]
    first = sample(tmp_path, rows)
    assert [len(first[label]) for label in ("c0", "c1", "c2")] == [10, 10, 10]
    assert 50 <= len(first["c3"]) <= 70
    assert sample(tmp_path, Random(0).sample(rows, len(rows))) == first


def test_a_text_is_used_once_and_what_is_left_out_is_counted(tmp_path):
    pairs = [("a", "x"), ("a", "X "), ("b", "x"), ("b", "y"), ("c", "y"), ("d", None), ("", "y")]
    notes = []
    found = sample(tmp_path, [{"text": text, "label": label} for text, label in pairs], notes)
    assert found == {"x": ["a"], "y": ["c"]}
    assert notes == [
        "Rows left out: 2, because its text is also in another class",
        "Rows left out: 1, because it has no label",
        "Rows left out: 1, because the text is empty",
        "Using 2 distinct texts of 7 rows",
    ]
