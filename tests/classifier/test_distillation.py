import numpy as np
import pytest
from scipy.sparse import random_array
from sklearn.preprocessing import normalize

from masm_ray.classifier.calibration import Curve, beliefs, best_scale, softmax
from masm_ray.classifier.descent import imitate
from masm_ray.classifier.distillation import doubt_threshold, teacher_price
from masm_ray.classifier.forecast import forecast_accuracy
from masm_ray.classifier.quality import Quality
from masm_ray.classifier.student import choose

random = np.random.default_rng(0)


def test_the_student_recovers_a_linear_teacher_on_rows_it_never_saw():
    rows = normalize(random_array((2000, 50), density=0.2, rng=0, dtype=np.float32).tocsr())
    targets = rows @ random.standard_normal((50, 5), np.float32) + 1
    targets[:, :-1] -= targets[:, :-1].mean(1, keepdims=True)
    weights, bias = imitate(rows[:1500], targets[:1500])
    np.testing.assert_allclose(rows[1500:] @ weights + bias, targets[1500:], atol=0.25)


def test_choices_are_the_best_logit_and_its_lead():
    logits = random.standard_normal((50, 7), np.float32)
    best, lead = choose(logits)
    assert best.tolist() == logits.argmax(1).tolist()
    np.testing.assert_allclose(lead, np.diff(np.sort(logits))[:, -1], rtol=1e-5)


@pytest.mark.parametrize(("classes", "accuracy"), [(2, 0.7), (5, 0.3), (40, 0.9)])
def test_confidence_has_the_mean_asked_for_and_the_other_classes_share_the_rest(classes, accuracy):
    logits = 3 * random.standard_normal((500, classes), np.float32)
    best, lead = choose(logits)
    confidence = Curve.fit(lead, accuracy, classes, 0.98).confidence(lead)
    assert confidence.mean() == pytest.approx(accuracy, abs=1e-4)
    assert (np.diff(confidence[lead.argsort()]) >= 0).all()
    chances = beliefs(logits, best, confidence)
    np.testing.assert_allclose(chances.sum(1), 1, atol=1e-5)
    assert (np.diff(np.take_along_axis(chances, logits.argsort(1), 1)) >= -1e-7).all()


def test_a_stable_corpus_cannot_make_senseless_labels_look_accurate():
    assert forecast_accuracy(Quality(300, 30, [], []), 30, stability=1.0) < 0.26


def test_calibration_recovers_the_true_scale_and_keeps_its_start_without_evidence():
    scores = random.standard_normal((3000, 5), np.float32)
    assert best_scale(scores, softmax(3 * scores), 1.0) == pytest.approx(3, rel=0.06)
    assert best_scale(scores[:0], scores[:0], 2.0) == pytest.approx(2)


@pytest.mark.parametrize(
    ("regrets", "share"),
    [
        (np.zeros(1000), 0.003),  # a perfect student
        (np.full(1000, 0.05), 0.003),  # the teacher is barely better anywhere
        (np.repeat([0.5, 0], [230, 770]), 0.21),  # help stops at the tolerated loss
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
