import numpy as np
import pytest

from masm_ray import FitConfig
from masm_ray.classifier.calibration import Calibrator, fit_inverse_temperature, softmax, top_class
from masm_ray.classifier.forecast import forecast_accuracy


def scores_of(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def test_the_top_class_and_its_margin():
    scores = scores_of(50, 7)
    best, margin = top_class(scores)
    assert best.tolist() == scores.argmax(1).tolist()
    np.testing.assert_allclose(margin, np.diff(np.sort(scores))[:, -1], rtol=1e-5)


@pytest.mark.parametrize(("classes", "accuracy"), [(2, 0.7), (5, 0.3), (40, 0.9), (40, 0.97)])
def test_confidence_has_the_mean_asked_for_and_the_other_classes_share_the_rest(classes, accuracy):
    scores = scores_of(500, classes)
    best, margin = top_class(scores)
    calibrator = Calibrator.fit(scores, 3.0, accuracy, ceiling=0.98, slope=4.4)
    confidence = calibrator.confidence(margin)
    assert confidence.mean() == pytest.approx(accuracy, abs=1e-4)
    assert (np.diff(confidence[margin.argsort()]) >= 0).all()
    shares = calibrator.probabilities(scores, best, confidence)
    np.testing.assert_allclose(shares.sum(1), 1, atol=1e-5)
    assert (np.diff(np.take_along_axis(shares, scores.argsort(1), 1)) >= -1e-7).all()


@pytest.mark.parametrize(("accuracy", "mean"), [(0.1, 0.25), (0.99, 0.9)])
def test_an_accuracy_out_of_reach_gives_the_floor_or_the_ceiling(accuracy, mean):
    scores = scores_of(500, 4)
    calibrator = Calibrator.fit(scores, 1.0, accuracy, ceiling=0.9, slope=4.4)
    assert calibrator.confidence(top_class(scores).margin).mean() == pytest.approx(mean, abs=1e-3)


def test_the_answer_stays_the_likeliest_class_with_no_confidence_left():
    scores, half = np.float32([[0, 1]]), np.float32([0.5])
    assert Calibrator(1, 1, 0, 0.5, 1).probabilities(scores, np.array([1]), half).argmax() == 1


def test_temperature_scaling_recovers_the_truth_and_keeps_its_prior_without_evidence():
    scores = scores_of(3000, 5)
    assert fit_inverse_temperature(scores, softmax(3 * scores), 1.0) == pytest.approx(3, rel=0.02)
    assert fit_inverse_temperature(scores[:0], scores[:0], 2.0) == pytest.approx(2, rel=1e-4)


def test_a_stable_corpus_cannot_make_senseless_labels_look_accurate():
    assert forecast_accuracy(np.array([1, -2.2, 20, 1 / 30]), 30, 300, FitConfig()) < 0.26
