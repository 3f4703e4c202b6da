import numpy as np
import pytest

from masm_ray import FitConfig
from masm_ray.classifier.deferral import DeferralPolicy, StudentTest

MARGIN, COVERAGE = np.arange(1000.0), np.ones(1000)


def policy(regret, record_bytes=50, **settings):
    test = StudentTest(MARGIN, COVERAGE, regret, record_bytes)
    return DeferralPolicy.fit(test, FitConfig(**settings))


@pytest.mark.parametrize(
    ("regret", "share"),
    [
        (np.zeros(1000), 0.001),  # a perfect student defers only an exact tie
        (np.full(1000, 0.05), 0.001),  # the teacher is barely better anywhere
        (np.repeat([0.5, 0], [260, 740]), 0.2),  # help stops at the tolerated loss
    ],
)
def test_the_teacher_is_asked_only_where_it_pays(regret, share):
    fitted = policy(regret)
    assert fitted.expected_share == share == fitted.defers(MARGIN, COVERAGE, "balanced").mean()
    assert not fitted.defers(MARGIN, COVERAGE, "fast").any()
    assert fitted.defers(MARGIN, COVERAGE, "thorough").all()


def test_a_gain_that_pays_for_short_records_does_not_for_long_ones():
    regret = np.repeat([0.2, 0], 500)
    assert policy(regret, 50).expected_share > 0.3
    assert policy(regret, 1000).expected_share == 0.001


def test_a_wide_margin_on_few_known_words_is_deferred():
    assert policy(np.zeros(1000)).defers(
        np.full(2, 100), np.array([0.01, 1]), "balanced"
    ).tolist() == [True, False]


def test_an_untested_student_defers_everything_and_fit_says_why():
    untested = DeferralPolicy.fit(None, FitConfig())
    assert untested.defers(MARGIN, COVERAGE, "balanced").all()
    assert "under 100 corpus records" in untested.describe(FitConfig())
    assert "about 99.9%" in policy(np.zeros(1000)).describe(FitConfig())


def test_a_small_corpus_defers_a_least_share_and_records_that_are_mostly_unknown_words():
    small = StudentTest(MARGIN[:200], np.full(200, 0.6), np.zeros(200), 50)
    fitted, wide = DeferralPolicy.fit(small, FitConfig()), np.full(2, 999)
    assert fitted.expected_share == 0.15
    assert fitted.defers(wide, np.array([0.45, 0.55]), "balanced").tolist() == [True, False]
