import numpy as np
import pytest
from scipy.sparse import random_array
from sklearn.linear_model import Ridge

from masm_ray.classifier.calibration import best_scale, softmax
from masm_ray.classifier.distillation import _PENALTY, _ridge, doubt_threshold, teacher_price
from masm_ray.classifier.student import choose

random = np.random.default_rng(0)


def test_the_solver_finds_scikit_learns_ridge():
    rows = random_array((60, 200), density=0.05, rng=0, dtype=np.float32).tocsr()
    targets = random.standard_normal((60, 3), np.float32)
    weights, bias = _ridge(rows, targets)
    expected = Ridge(_PENALTY).fit(rows.toarray(), targets)
    np.testing.assert_allclose(weights, expected.coef_.T, atol=0.02)
    np.testing.assert_allclose(bias, expected.intercept_, atol=0.02)


def test_choices_are_the_top_of_a_softmax():
    logits = random.standard_normal((50, 7), np.float32)
    best, confidence, lead = choose(logits)
    assert best.tolist() == logits.argmax(1).tolist()
    np.testing.assert_allclose(confidence, softmax(logits).max(1), rtol=1e-5)
    np.testing.assert_allclose(lead, np.diff(np.sort(logits))[:, -1], rtol=1e-5)


def test_calibration_recovers_the_true_scale_and_keeps_its_start_without_evidence():
    scores = random.standard_normal((3000, 5), np.float32)
    assert best_scale(scores, softmax(3 * scores), 1.0) == pytest.approx(3, rel=0.06)
    assert best_scale(scores[:0], scores[:0], 2.0) == pytest.approx(2)


@pytest.mark.parametrize(
    ("regrets", "share"),
    [
        (np.zeros(1000), 0.003),  # a perfect student
        (np.full(1000, 0.05), 0.003),  # the teacher is barely better anywhere
        (np.repeat([0.5, 0], [230, 770]), 0.2),  # help stops at the tolerated loss
    ],
)
def test_the_teacher_is_asked_only_where_it_pays(regrets, share):
    doubt, sent = doubt_threshold(np.arange(1000.0), regrets, teacher_price(50))
    assert sent == share
    assert np.mean(np.arange(1000) <= doubt) == share


def test_a_gain_that_pays_for_short_records_does_not_for_long_ones():
    sure, regrets = np.arange(1000.0), np.repeat([0.2, 0], 500)
    assert doubt_threshold(sure, regrets, teacher_price(50))[1] > 0.4
    assert doubt_threshold(sure, regrets, teacher_price(1000))[1] == 0.003
