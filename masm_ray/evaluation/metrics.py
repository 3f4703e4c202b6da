"""Accuracy, recall and F1, as means over episodes with their intervals."""

from typing import NamedTuple

from torch import Tensor
from torch.nn.functional import one_hot

_Z_95 = 1.96


class Estimate(NamedTuple):
    """A mean, and the half-width of its 95% interval."""

    mean: float
    margin: float

    @classmethod
    def of(cls, values: Tensor) -> Estimate:
        values = values.double()
        margin = _Z_95 * float(values.std()) / len(values) ** 0.5 if len(values) > 1 else 1.0
        return cls(float(values.mean()), margin)

    def __str__(self) -> str:
        return f"{100 * self.mean:.1f} ± {100 * self.margin:.1f}"


class Scores(NamedTuple):
    """Recall and F1 are averaged over an episode's classes."""

    accuracy: Estimate
    recall: Estimate
    f1: Estimate
    correct: list[int]  # how many queries of each episode, for paired comparisons

    @classmethod
    def of(cls, predictions: Tensor, query_labels: Tensor, ways: int) -> Scores:
        """Both have shape (episodes, queries). scikit-learn would need a call for each episode."""
        predicted, true = one_hot(predictions, ways), one_hot(query_labels, ways)
        hits = (predicted * true).sum(1)
        return cls(
            Estimate.of(hits.sum(1) / query_labels.shape[1]),
            Estimate.of((hits / true.sum(1)).mean(1)),
            Estimate.of((2 * hits / (predicted + true).sum(1)).mean(1)),
            hits.sum(1).tolist(),
        )
