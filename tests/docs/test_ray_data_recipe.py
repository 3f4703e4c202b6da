"""The Ray Data recipe of docs/classify.md, on a real Ray."""

import pyarrow as pa
import pyarrow.parquet as pq

from masm_ray.cluster import connect
from tests.conftest import column
from tests.docs.pages import ROOT, code_by_heading


def test_the_recipe_adds_the_answers_to_the_users_columns(classifier, classifier_path, tmp_path):
    (recipe,) = code_by_heading(ROOT / "docs/classify.md")["In your own Ray Data pipeline"]
    texts = [*column("en/records.csv", "text"), "", None]
    cases = pa.table({"number": range(len(texts)), "text": texts})
    (tmp_path / "cases").mkdir()
    pq.write_table(cases, tmp_path / "cases/all.parquet")
    (tmp_path / "classifier").symlink_to(classifier_path)

    # At fast effort the actors need not import torch, which would be most of this test's time.
    code = recipe.code.replace("/shared", str(tmp_path)).replace('"balanced"', '"fast"')
    with connect(logical_cpus=2):
        exec(code, {"__name__": "__main__"})

    written = pq.read_table(tmp_path / "classified").sort_by("number").to_pydict()
    assert written == cases.to_pydict() | classifier.predict(texts, "fast").to_pydict()
    assert written["status"][-2:] == ["rejected", "rejected"]
