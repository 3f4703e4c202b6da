"""What every few-shot method offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from masm_ray.config import FitConfig
from masm_ray.encoders.base import Encoder
from masm_ray.episodes.task import Encoded, Task
from masm_ray.errors import MasmError
from masm_ray.storage.arrays import Arrays, to_arrays

RECORDS_AT_ONCE = 2048


class Scorer(ABC):
    """A method adapted to one task. A record's scores never depend on the other records."""

    @abstractmethod
    def score(self, records: Encoded) -> Tensor:
        """(records, classes), where higher is likelier."""

    def embed(self, records: Encoded) -> Tensor:
        """Vectors of length at most 1, whose dot products say how alike two records are."""
        return records.vectors

    def points(self, records: Encoded) -> Tensor:
        """The records in the space where they are scored, for plots."""
        return self.embed(records)

    def score_in_batches(self, records: Encoded) -> Tensor:
        return torch.cat([self.score(batch) for batch in records.batches(RECORDS_AT_ONCE)])

    def to_arrays(self) -> Arrays:
        """What `Method.load_scorer` needs, so that nothing is saved as a pickle."""
        return to_arrays(self, "scorer")


@dataclass(frozen=True)
class BoundScorer(Scorer):
    """A method's `forward`, with the tensors fitted to a task as its keyword arguments."""

    method: Method
    fitted: dict[str, Tensor]

    def score(self, records: Encoded) -> Tensor:
        scores: Tensor = self.method.forward(records, **self.fitted)
        return scores

    def points(self, records: Encoded) -> Tensor:
        return self.method.points(records, **self.fitted)

    def to_arrays(self) -> Arrays:
        return to_arrays(self.fitted, "scorer")


class Method(nn.Module, ABC):
    """Turns a task into a scorer. The constructor's keyword-only arguments are its settings.

    Most methods need only `adapt`, which ends in `self.scorer(...)`, and `forward`: see proto.py.
    """

    # The word network of its paper. None is a sentence transformer.
    default_encoder: ClassVar[str | None] = None
    # Settings of the training run and of that network, where its paper differs from ours.
    default_settings: ClassVar[Mapping[str, Any]] = {}
    # Whether `adapt` and the scorer take a batch of episodes, as a leading dimension.
    batched: ClassVar[bool] = True

    # Whether it attends to single words, and so needs word vectors.
    reads_words = False
    # Whether training adds `outsider_loss`.
    wants_outsiders: ClassVar[bool] = False

    most_classes: int | None = None
    uses_names = False
    synonym_prototypes = False
    # Whether an episode's queries, without their labels, are among its unlabelled texts.
    transductive = False

    def __init__(self, dimension: int) -> None:
        super().__init__()
        self.dimension = dimension

    @classmethod
    def for_encoder(cls, encoder: Encoder, **options: Any) -> Self:
        return cls(encoder.dimension, **options)

    @abstractmethod
    def adapt(self, task: Task) -> Scorer:
        """Learn the task's classes."""

    def adapt_and_score(self, task: Task, config: FitConfig) -> tuple[Scorer, Tensor]:
        """`adapt`, and the scores that the unlabelled texts would get as new records.

        A method that fits itself to those texts overrides this, to give held-out scores.
        """
        scorer, unlabelled = self.adapt(task), task.unlabelled
        empty = torch.empty(0, task.classes)
        return scorer, scorer.score_in_batches(unlabelled) if len(unlabelled) else empty

    def readapt(self, task: Task, earlier: Scorer, config: FitConfig) -> Scorer:
        """`adapt` to other examples over the same corpus, reusing what labels had no part in."""
        return self.adapt(task)

    def points(self, records: Encoded, **fitted: Tensor) -> Tensor:
        """A method whose adaptation moves the records overrides this."""
        return records.vectors

    def scorer(self, **fitted: Tensor) -> BoundScorer:
        return BoundScorer(self, fitted)

    def load_scorer(self, arrays: Arrays) -> Scorer:
        own = (name for name in arrays if name.startswith("scorer."))
        return self.scorer(**{name.partition(".")[2]: torch.tensor(arrays[name]) for name in own})

    def check_classes(self, count: int) -> None:
        if self.most_classes and count > self.most_classes:
            raise MasmError(
                f"This model's method has an input for each class, so it cannot serve any number: "
                f"it takes up to {self.most_classes}, not {count:,}. Train it with --ways {count}, "
                "or choose another method."
            )

    def training_scores(self, task: Task, queries: Encoded) -> Tensor:
        """The logits whose cross-entropy meta-training lowers, for a batch of episodes."""
        return self.adapt(task).score(queries)

    def outsider_loss(self, queries: Tensor, outsiders: Tensor) -> Tensor:
        """A further loss, from an episode's queries and as many texts of other classes."""
        raise NotImplementedError
