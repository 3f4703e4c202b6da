"""The classifier as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from masm_ray.classifier import Classifier
from masm_ray.classifier.inputs import as_label
from masm_ray.classifier.texts import is_missing, texts_in
from masm_ray.config import FitConfig
from masm_ray.errors import MasmError
from masm_ray.records import Columns, label_key
from masm_ray.storage import Pattern
from masm_ray.text.terms import Array


class FewShotClassifier(ClassifierMixin, BaseEstimator):
    """Classify texts from a few labelled ones, and any number of unlabelled ones.

    `X` is a sequence of texts, a table with one column, or a table with a `text` column. As in
    `sklearn.semi_supervised`, a row whose label is -1 is unlabelled.

    Args:
        descriptions: a description for some or all of the labels in `y`.
        encoder: a sentence-transformers name or folder. By default the text decides.
        model: the folder of a trained model, instead of `encoder`.
        effort: `fast`, `balanced` or `thorough`.
        config: the settings of the fit.
        seed: chooses the sample of the unlabelled rows.

    Attributes:
        classes_: the labels, sorted.
        classifier_: the fitted `masm_ray.Classifier`, which can be saved, served and run in bulk.

    >>> X = ["My landlord kept the deposit.", "I was not paid in May.", "My rent has doubled."]
    >>> estimator = FewShotClassifier().fit(X, ["rent", "wages", -1])
    >>> estimator.predict(["Where is my salary?"]).tolist()
    ['wages']
    """

    def __init__(
        self,
        *,
        descriptions: Mapping[Any, str] | None = None,
        encoder: str | None = None,
        model: Pattern | None = None,
        effort: str = "balanced",
        config: FitConfig | None = None,
        seed: int = 0,
    ) -> None:
        self.descriptions = descriptions
        self.encoder = encoder
        self.model = model
        self.effort = effort
        self.config = config
        self.seed = seed

    def fit(self, X: Any, y: Any) -> Self:
        texts, (y, labelled) = _texts(X), _labels(y)
        check_consistent_length(texts, y)
        check_classification_targets(y[labelled])
        self.classes_, counts = np.unique(y[labelled], return_counts=True)
        self._class_shares = counts / counts.sum()
        if len(set(map(_key, self.classes_))) < len(self.classes_):
            raise ValueError("Two labels in y differ only in case or spacing: spell them alike.")
        described = {label: (self.descriptions or {}).get(label) for label in self.classes_}
        try:
            self.classifier_ = Classifier.fit(
                zip(texts.filter(labelled).to_pylist(), y[labelled], strict=True),
                texts.filter(~labelled),
                described,
                encoder=self.encoder,
                model=self.model,
                config=self.config,
                seed=self.seed,
            )
        except MasmError as error:
            raise ValueError(str(error)) from error
        return self

    def predict_proba(self, X: Any) -> Array:
        """(texts, classes). A text with no word gets the shares of the classes in `y`."""
        check_is_fitted(self, "classifier_")
        shares = self.classifier_.predict_proba(_texts(X), self.effort)
        column = {label_key(name): at for at, name in enumerate(self.classifier_.class_names)}
        shares = shares[:, [column[_key(label)] for label in self.classes_]]
        shares = np.where(np.isnan(shares), self._class_shares, shares)
        # scikit-learn's metrics want rows that add up to 1 in double precision.
        return shares / shares.sum(1, keepdims=True)

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(1)
        labels: Array = self.classes_[best]
        return labels

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the labelled rows, so that a fold may hold unlabelled ones too."""
        y, labelled = _labels(y)
        weights = None if sample_weight is None else np.asarray(sample_weight)[labelled]
        predicted = self.predict(_texts(X).filter(labelled))
        return float(accuracy_score(y[labelled], predicted, sample_weight=weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags


def _texts(X: Any) -> Any:
    # A ColumnTransformer or a selector hands on one column as a matrix.
    if getattr(X, "shape", ())[1:] == (1,):
        X = np.asarray(X, object)[:, 0]
    try:
        return texts_in(X, Columns())
    except MasmError as error:
        raise ValueError(str(error)) from error


def _labels(y: Any) -> tuple[Array, Array]:
    """The labels, and which rows have one. Among strings, NumPy spells -1 as "-1"."""
    if y is None:
        raise ValueError("FewShotClassifier requires y to be passed, but the target y is None.")
    if any(map(is_missing, np.asarray(y, object).flat)):  # before NaN can become the class "nan"
        raise ValueError("y contains NaN or None: give an unlabelled row the label -1.")
    y = column_or_1d(y, warn=True)
    return y, ~np.isin(y.astype(str), ["-1", "-1.0"])


def _key(label: Any) -> str:
    return label_key(str(as_label(label)))
