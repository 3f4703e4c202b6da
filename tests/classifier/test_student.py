import numpy as np
import pytest
import torch
from scipy.sparse import random_array
from sklearn.preprocessing import normalize

from masm_ray import Classifier, FitConfig
from masm_ray.classifier.descent import fit_linear
from masm_ray.episodes.task import Encoded
from masm_ray.text.terms import as_arrow
from tests.toy import toy_model, toy_pairs


@pytest.mark.parametrize("columns", [1, 4])
def test_descent_recovers_a_linear_model_on_rows_it_never_saw(columns):
    rows = normalize(random_array((2000, 50), density=0.2, rng=0, dtype=np.float32).tocsr())
    targets = rows @ np.random.default_rng(0).standard_normal((50, columns), np.float32) + 1
    targets -= targets.mean(1, keepdims=True) if columns > 1 else 0
    weights, bias = fit_linear(rows[:1500], targets[:1500], FitConfig())
    np.testing.assert_allclose(rows[1500:] @ weights + bias, targets[1500:], atol=0.25)


@torch.no_grad()
def test_each_head_imitates_the_teacher_on_new_records():
    corpus, new = ([text for text, _ in toy_pairs(60, 5, seed)] for seed in (1, 2))
    fitted = Classifier.fit(toy_pairs(5), corpus, model=toy_model())
    student, _ = fitted.student.evidence(as_arrow(new))
    teacher = fitted.teacher.evidence(Encoded.by(fitted.teacher.model.encoder, new))
    assert fitted.student.class_weights.shape[1] == len(fitted.classes) == 4
    assert np.mean(student.top.best[:240] == teacher.top.best[:240]) > 0.9
    assert np.corrcoef(student.novel_class, teacher.novel_class)[0, 1] > 0.5


def test_unknown_words_are_out_of_the_domain_and_no_words_are_rejected(classifier):
    texts = as_arrow(["My landlord kept the deposit", "qwxz zzyq vvkj", "?!"])
    evidence, coverage = classifier.student.evidence(texts)
    assert coverage[0] > 0.7 and coverage[1] == 0
    assert evidence.out_of_domain[0] < 0 < evidence.out_of_domain[1]
    assert evidence.rejected.tolist() == [False, False, True]
