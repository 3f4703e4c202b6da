"""How often the dense and the LSA view give a corpus record the same class.

The two views err in different ways, so their agreement rises and falls with accuracy. It needs no
person's label, and is the only guide where there is none.
"""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import normalize

from masm_ray.config import FitConfig
from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.adaptive.views import Views

_RECORDS = 2_000

InEachView = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class TwoViews:
    """A part of the corpus in both views, whatever the model's own method is."""

    views: Views
    corpus: InEachView | None  # None if it is too small to judge by
    name_weight: float

    @classmethod
    def fit(cls, task: Task, config: FitConfig) -> Self:
        corpus = next(task.unlabelled.batches(_RECORDS))
        views = Views.fit(replace(task, unlabelled=corpus), config)
        enough = len(corpus) >= config.min_corpus_records
        return cls(views, views.transform(corpus) if enough else None, config.name_weight)

    def labelled(self, task: Task) -> InEachView:
        """The examples, then the names."""
        names = slice(len(task.examples), None)
        return self.views.transform(Encoded.join(task.examples, task.names), names)

    def with_names(self, memberships: Tensor) -> Tensor:
        """The weight in each class of the rows of `labelled`."""
        return torch.cat([memberships, self.name_weight * torch.eye(memberships.shape[1])])

    def agreement(self, labelled: InEachView, members: Tensor) -> float:
        """Between the nearest prototypes in each view."""
        assert self.corpus
        dense, lsa = (
            (records @ normalize(members.T @ rows).T).argmax(1)
            for records, rows in zip(self.corpus, labelled, strict=True)
        )
        return float((dense == lsa).float().mean())
