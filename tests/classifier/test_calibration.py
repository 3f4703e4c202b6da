import numpy as np
import pytest

from masm_ray.classifier.calibration import Calibrator, fit_inverse_temperature, softmax, top_class


def scores_of(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def fitted(scores, accuracy, ceiling):
    top = top_class(scores)
    return Calibrator.fit(
        top,
        accuracy=accuracy,
        classes=scores.shape[1],
        inverse_temperature=3.0,
        ceiling=ceiling,
        slope=4.4,
        typical_margin=top.margin.mean(),
    )


def test_the_top_class_with_its_margin_and_height():
    scores = scores_of(50, 7)
    best, margin, height, _ = top_class(scores)
    np.testing.assert_allclose(height, scores.max(1) - scores.mean(1), rtol=1e-5)
    assert best.tolist() == scores.argmax(1).tolist()
    np.testing.assert_allclose(margin, np.diff(np.sort(scores))[:, -1], rtol=1e-5)


@pytest.mark.parametrize(("classes", "accuracy"), [(2, 0.7), (5, 0.3), (40, 0.9), (40, 0.6)])
def test_confidence_has_the_mean_asked_for_and_the_other_classes_share_the_rest(classes, accuracy):
    scores = scores_of(500, classes)
    top, calibrator = top_class(scores), fitted(scores, accuracy, 0.98)
    best, margin, confidence = top.best, top.margin, calibrator.confidence(top)
    assert confidence.mean() == pytest.approx(accuracy, abs=1e-4)
    assert (np.diff(confidence[margin.argsort()]) >= 0).all()
    shares = calibrator.probabilities(scores, best, confidence)
    np.testing.assert_allclose(shares.sum(1), 1, atol=1e-5)
    assert (np.diff(np.take_along_axis(shares, scores.argsort(1), 1)) >= -1e-7).all()


def test_an_accuracy_out_of_reach_gives_the_floor_or_the_ceiling_but_no_sure_tie():
    scores, ends = scores_of(500, 4), top_class(np.float32([[1, 1, 0, 0], [9, 0, 0, 0]]))
    np.testing.assert_allclose(fitted(scores, 0.1, 0.9).confidence(ends), 0.25, atol=1e-3)
    np.testing.assert_allclose(fitted(scores, 0.99, 0.9).confidence(ends), [0.575, 0.9], atol=1e-3)


def test_a_weak_match_lowers_confidence_towards_the_floor():
    top = top_class(np.float32([[9, 0, 0, 0]] * 3))._replace(match=np.float32([2, 0.5, 0]))
    confidence = fitted(scores_of(500, 4), 0.8, 0.95).confidence(top)
    np.testing.assert_allclose(confidence, [0.95, 0.6, 0.25], atol=1e-3)


def test_the_answer_stays_the_likeliest_class_with_no_confidence_left():
    scores, half = np.float32([[0, 1]]), np.float32([0.5])
    assert Calibrator(1, 1, 0, 0.5, 1).probabilities(scores, np.array([1]), half).argmax() == 1


def test_temperature_scaling_recovers_the_truth_and_keeps_its_prior_without_evidence():
    scores = scores_of(3000, 5)
    assert fit_inverse_temperature(scores, softmax(3 * scores), 1.0) == pytest.approx(3, rel=0.02)
    assert fit_inverse_temperature(scores[:0], scores[:0], 2.0) == pytest.approx(2, rel=1e-4)
