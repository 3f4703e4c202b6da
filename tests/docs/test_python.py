"""The code of docs/python.md and docs/architecture.md."""

import numpy as np
import torch

from masm_ray import Classifier
from masm_ray.methods import proto
from tests.docs.pages import ROOT, code_by_heading
from tests.toy import task_of


def test_the_python_page_runs_from_top_to_bottom(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for blocks in code_by_heading(ROOT / "docs/python.md").values():
        for block in blocks:
            exec(block.code, names)
    assert names["answers"]["label"].to_pylist() == ["unpaid wages"]
    assert names["probabilities"].idxmax(axis=1).tolist() == names["records"]["label"].tolist()
    assert names["wage_claims"] > 0 and names["doubtful"].column_names == ["id", "label"]
    assert np.mean(names["scores"]) > 0.7
    assert sum(Classifier.load("classifier").corpus_counts.values()) == len(names["records"])


def test_the_example_of_a_new_method_classifies():
    (block,) = code_by_heading(ROOT / "docs/architecture.md")["Adding a method"]
    names = vars(proto) | {"normalize": torch.nn.functional.normalize}
    exec(block.code, names)
    task = task_of([[1, 0], [0, 3]], [1, 0], names=[[0, 0], [0, 0]])
    assert names["METHOD"](2).adapt(task).score(task.examples).tolist() == [[0, 10], [30, 0]]
