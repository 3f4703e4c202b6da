import numpy as np
import pytest
from scipy.stats import binomtest

from masm_ray.results.audits.counts import Tally, corrected_counts
from masm_ray.results.audits.shares import share_of
from masm_ray.results.audits.threshold import NEVER_FILED, Candidates, confidence_histogram

CONFIDENCES = np.linspace(0.2, 1, 5_000, dtype=np.float32)
HISTOGRAM = confidence_histogram(CONFIDENCES)


@pytest.mark.parametrize(("hits", "trials"), [(0, 10), (3, 300), (250, 300), (7, 7)])
def test_a_share_has_the_exact_interval(hits, trials):
    exact = binomtest(hits, trials).proportion_ci()
    assert share_of(hits, trials) == pytest.approx((hits / trials, exact.low, exact.high))


def thresholds(chance_right, precision, size=300, audits=200):
    rng = np.random.default_rng(0)
    for rows in rng.integers(len(CONFIDENCES), size=(audits, size)):
        is_right = rng.random(size) < chance_right[rows]
        candidates = Candidates.of(HISTOGRAM, CONFIDENCES[rows], is_right)
        lowest = candidates.lowest_safe(precision)
        yield np.inf if lowest is None else candidates.thresholds[lowest]


def test_a_classifier_just_short_of_the_precision_seldom_gets_a_threshold():
    found = list(thresholds(np.full(len(CONFIDENCES), 0.899), 0.9, audits=600))
    assert np.isfinite(found).mean() <= 0.05


@pytest.mark.parametrize("overconfident", [False, True])
def test_a_threshold_keeps_its_promise_and_files_most_of_what_could_be(overconfident):
    chance_right = (0.3 + 1.2 * CONFIDENCES).clip(max=0.99)
    chance_right[CONFIDENCES > 0.98] -= 0.4 * overconfident  # this ends a single chain of tests
    filed = [np.greater_equal(CONFIDENCES, t) for t in thresholds(chance_right, 0.9)]
    assert np.mean([chance_right[own].sum() >= 0.9 * own.sum() for own in filed]) >= 0.95
    assert np.mean(filed) > 0.65


def test_records_that_may_never_be_filed_are_left_out_of_the_test_but_not_of_the_share():
    confidences = np.repeat([NEVER_FILED, 0.7], 100)
    candidates = Candidates.of(confidence_histogram(confidences), confidences, confidences > 0)
    lowest = candidates.lowest_safe(0.95)
    assert (candidates.thresholds[lowest], candidates.shares[lowest]) == (0.7, 0.5)


def test_the_size_that_is_said_to_be_needed_usually_gives_a_threshold():
    def needed(size, errors):
        is_right = np.arange(size) % (size // errors) > 0
        return Candidates.of(HISTOGRAM, np.linspace(0.2, 1, size), is_right).size_needed(0.95)

    assert needed(300, errors=60) is None
    assert 59 <= needed(20, errors=1) < 300 < (size := needed(300, errors=9))
    assert np.isfinite(list(thresholds(np.full(5_000, 0.97), 0.95, size, 50))).mean() > 0.3


class Corpus:
    """Ten classes from 35% down to 0.5%. The largest takes records from the others."""

    def __init__(self, size, multi_label=False):
        self.rng = rng = np.random.default_rng(0)
        shares, one_hot = np.geomspace(1, 0.013, 10), np.eye(10, dtype=int)
        true = rng.choice(10, size, p=shares / shares.sum())
        wrong = np.where(rng.random(size) < 0.7, 0, rng.integers(10, size=size))
        self.predicted = one_hot[np.where(rng.random(size) < 0.75, true, wrong)]
        self.true = one_hot[true] | one_hot[9 - true] * (rng.random((size, 1)) < 0.2) * multi_label
        self.groups = np.eye(3, dtype=int)[np.where(true == 1, 0, rng.integers(3, size=size))]
        self.multi_label = multi_label

    def tally(self, rows, decided):
        groups, true = self.groups * rows[:, None], self.true * decided[:, None]
        columns = np.ones((len(rows), 1), int), decided[:, None], self.predicted, true
        return Tally(*(groups.T @ own for own in (*columns, true & self.predicted)))

    def audit(self, size, reviewed=False):
        sampled = self.rng.permutation(len(self.true)) < size
        decided = sampled | reviewed
        sample, rest = self.tally(sampled, decided), self.tally(~sampled, decided)
        return sample, *corrected_counts(sample, rest, self.multi_label)


@pytest.mark.parametrize(("size", "multi_label"), [(5_000, False), (400, False), (5_000, True)])
def test_counts_beat_both_of_their_sources_and_even_small_classes_are_covered(size, multi_label):
    corpus = Corpus(size, multi_label)
    truth, covered, errors = corpus.groups.T @ corpus.true, [], []
    for _ in range(60):
        sample, by_class, by_group = corpus.audit(300)
        value, low, high = (np.vstack(ends) for ends in zip(by_class, by_group, strict=True))
        true = np.vstack([truth.sum(0), truth])
        assert (low >= 0).all() and (low <= value).all() and (value <= high).all()
        assert by_group.value.sum(0) == pytest.approx(by_class.value[0])
        assert multi_label or by_group.value.sum(1) == pytest.approx(corpus.groups.sum(0), abs=0.5)
        covered.append((low.round(3) <= true) & (true <= high.round(3)))
        counts = by_class.value, corpus.predicted.sum(0), sample.true.sum(0) * size / 300
        errors.append([np.abs(own - truth.sum(0)).sum() for own in counts])
    assert np.mean(covered) >= 0.95 and np.mean(covered, axis=0).min() >= 0.88
    assert np.mean(errors, axis=0).argmin() == 0


def test_counts_are_exact_once_every_record_is_decided():
    corpus = Corpus(1_000)
    *_, by_group = corpus.audit(30, reviewed=True)
    for ends in by_group:
        assert ends == pytest.approx(corpus.groups.T @ corpus.true, abs=1e-3)
