from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import (
    check_array_api_input,
    check_classifiers_classes,
    estimator_checks_generator,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from masm_ray import FitConfig
from masm_ray.sklearn import FewShotClassifier
from tests.toy import TOPICS, toy_model, toy_pairs

X, Y = (np.array(column, object) for column in zip(*toy_pairs(40), strict=True))
CODES = np.array([{"topica": 10, "topicb": 2, "topicc": 0, "topicd": 7}[label] for label in Y])
MODEL = toy_model()


def estimator(**options):
    return FewShotClassifier(model=MODEL, **options)


@pytest.mark.parametrize(
    "y", [Y, Y.tolist(), pd.Series(Y, dtype="category"), CODES, CODES * 1.0, CODES > 5]
)
def test_labels_come_back_as_they_were_given(y):
    fitted = estimator().fit(X, y)
    assert fitted.classes_.tolist() == sorted(set(y))
    assert fitted.predict(X).dtype == fitted.classes_.dtype
    assert np.mean(fitted.predict(X) == np.asarray(y)) > 0.95


@pytest.mark.parametrize("y", [Y, CODES, Y.astype(str)])
def test_rows_labelled_minus_one_are_the_corpus(y):
    shown = np.arange(len(y)) % 40 < 3
    partly = y.copy()
    partly[~shown] = -1
    fitted, without = estimator().fit(X, partly), estimator().fit(X[shown], y[shown])
    assert fitted.classes_.tolist() == sorted(set(y))
    assert sum(fitted.classifier_.corpus_counts.values()) == (~shown).sum()
    assert fitted.score(X, y) > without.score(X, y) + 0.05
    assert fitted.score(X, partly) == fitted.score(X[shown], y[shown])


def test_it_works_in_a_pipeline_under_cross_validation_and_grid_search():
    frame = pd.DataFrame({"office": 1, "facts": X})
    columns = make_column_transformer((FunctionTransformer(), ["facts"]))
    pipeline = make_pipeline(columns, estimator())
    assert cross_val_score(pipeline, frame, Y, cv=3).min() > 0.9
    partly, folds = (
        np.where(np.arange(len(Y)) % 2, CODES, -1),
        KFold(2, shuffle=True, random_state=0),
    )
    assert cross_val_score(pipeline, frame, partly, cv=folds).min() > 0.8
    grid = {"config": [FitConfig(student_terms=1), None], "effort": ["fast"]}
    search = GridSearchCV(estimator(), grid, cv=2, scoring="neg_log_loss").fit(X, Y)
    assert search.best_params_["config"] is None


def test_descriptions_are_used_and_a_text_without_words_gets_the_commonest_class():
    descriptions = {1: TOPICS[0], 2: TOPICS[1], 3: "a class that this fold lacks"}
    fitted = estimator(descriptions=descriptions).fit(["filler1"] * 3, [1, 2, 2])
    assert fitted.predict(["topica0 topica1", "topicb0 topicb1", ""]).tolist() == [1, 2, 2]
    assert fitted.predict_proba([None])[0].tolist() == pytest.approx([1 / 3, 2 / 3])


@pytest.mark.parametrize(
    ("texts", "y", "cause"),
    [
        (["a", "b"], ["rent", "Rent"], "differ only in case"),
        (["a", "b"], [-1, -1], "at least two classes"),
        (["a", "b"], [0.5, 1.5], "Unknown label type"),
        (np.ones((2, 3)), [0, 1], "where a string is expected"),
        ("a text", [0, 1], "inconsistent numbers"),
        (["a", "b", "c"], pd.Series(["x", "y", None]), "give an unlabelled row the label -1"),
        (["a", "b", "c"], ["x", "y", np.nan], "give an unlabelled row the label -1"),
        (["a", "b", "c"], pd.Series([1, 2, None], dtype="Int64"), "the label -1"),
    ],
)
def test_bad_input_is_a_value_error(texts, y, cause):
    with pytest.raises(ValueError, match=cause):
        estimator().fit(texts, y)


class OnNumbers(FewShotClassifier):
    """scikit-learn's checks feed matrices, and skip a text estimator. This spells rows as words."""

    def fit(self, X, y):
        return super().fit(self._words(X, reset=True), y)

    def predict_proba(self, X):
        check_is_fitted(self)
        return super().predict_proba(X if hasattr(X, "to_pylist") else self._words(X, reset=False))

    def score(self, X, y, sample_weight=None):
        check_is_fitted(self)
        return super().score(self._words(X, reset=False), y, sample_weight)

    def _words(self, X, reset):
        rows = np.floor(2 * validate_data(self, X, reset=reset)).astype(int) + 1000
        return [" ".join(f"{chr(97 + n % 26)}{value}" for n, value in enumerate(r)) for r in rows]

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = False
        tags.input_tags.two_d_array = True
        return tags


# The check of other array libraries skips itself unless SciPy was started for them.
CHECKS = [
    check
    for _, check in estimator_checks_generator(OnNumbers())
    if check.func is not check_array_api_input
]


@pytest.fixture(scope="module")
def model_folder(tmp_path_factory):
    MODEL.save(folder := tmp_path_factory.mktemp("model"))
    return str(folder)


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.func.__name__)
def test_scikit_learns_estimator_checks(check, model_folder):
    if check.func is check_classifiers_classes:
        # It uses -1 as a class, except under the name of a semi-supervised estimator.
        check = partial(check.func, "SelfTrainingClassifier")
    check(OnNumbers(model=model_folder))
