"""MASM: a Siamese meta-learning network for social disputes, based on multi-head attention.

The encoder's attention heads sum a text's words. The Siamese network reads those sums with
convolutions of widths 2, 3 and 4, max-pooling and a linear layer. For each task, some SGD steps on
a contrastive loss adapt all its weights: they pull each example towards its class's prototype, and
push it from the others. A query then goes to the nearest prototype. The outer update is
first-order.

Under the `mean` encoder the convolutions read the words themselves, and under any other encoder
its one vector. docs/train.md lists the departures from the paper.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, one_hot, pad

from masm_ray.encoders.base import Encoder
from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import BoundScorer, Method
from masm_ray.methods.parts.distance import InverseTemperature, distances
from masm_ray.methods.parts.query_weights import example_weights
from masm_ray.methods.parts.text_cnn import WIDTHS, Sequences, initial_filters

# The settings suit episodes of five classes, so other tasks' losses and steps are scaled to match.
_WAYS, _MOST_WAYS_TO_STEP_FOR = 5, 100


class Masm(Method):
    default_encoder = "heads"
    default_settings: ClassVar[Mapping[str, Any]] = {
        "synonym_replacement": True,
        "hard_episodes": True,
    }
    uses_names = True

    def __init__(
        self,
        dimension: int,
        heads: int = 1,
        reads_words: bool = False,
        *,
        filters: int = 16,
        outputs: int = 64,
        synonym_prototypes: bool = True,
        weighted_pairs: bool = True,
        inner_loop: bool = True,
        inner_steps: int = 5,
        inner_rate: float = 1.0,
        margin: float = 2.0,
        example_weight: float = 1.0,
    ) -> None:
        """In a prototype, each example weighs `example_weight` and the name 1."""
        super().__init__(dimension)
        self.synonym_prototypes, self.reads_words = synonym_prototypes, reads_words
        self.transductive = weighted_pairs and inner_loop
        self._steps, self._rate = inner_steps if inner_loop else 0, inner_rate
        self._heads, self._margin, self._example_weight = heads, margin, example_weight
        self.filters = nn.Parameter(initial_filters(dimension // heads, filters))
        self.layer = nn.Parameter(nn.init.orthogonal_(torch.empty(len(WIDTHS) * filters, outputs)))
        self.sharpness = InverseTemperature()

    @classmethod
    def for_encoder(cls, encoder: Encoder, **options: Any) -> Self:
        return cls(encoder.dimension, encoder.heads, encoder.averages_words, **options)

    def adapt(self, task: Task) -> BoundScorer:
        names = Sequences.of_vectors(normalize(task.names.vectors, dim=-1), self._heads)
        known = [self._sequences(task.examples), names] if len(task.examples) else [names]
        classes = torch.arange(task.classes, device=task.labels.device)
        same = one_hot(torch.cat([task.labels, classes]), task.classes).float()
        members = torch.cat([self._example_weight * same[: -task.classes], same[-task.classes :]])
        shares = (members / members.sum(0)).T

        def place(filters: Tensor, layer: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            """The examples' and names' points, the prototypes, and the centre of the features."""
            features = self._features(known, filters)
            # Maxima share a large offset, under which all points would have nearly one direction.
            centre = features.mean(1, keepdim=True)
            points = normalize((features - centre) @ layer, dim=-1)
            return points, shares @ points, centre

        weights = pad(example_weights(task, self.transductive), (0, 0, 0, task.classes), value=1)
        # A mean over fewer classes would give each so long a step that it overshoots.
        # Over more classes each gets a shorter step, and so needs more of them.
        ways = max(task.classes, _WAYS)
        weights = weights.detach() / (2 * ways)
        start = [each.expand(len(names.table), -1, -1) for each in (self.filters, self.layer)]
        adapted = [each.detach().clone().requires_grad_() for each in start]
        for _ in range(self._steps * min(ways, _MOST_WAYS_TO_STEP_FOR) // _WAYS):
            with torch.enable_grad():
                points, prototypes, _ = place(*adapted)
                loss = contrastive_loss(distances(points, prototypes), same, weights, self._margin)
            for each, slope in zip(adapted, torch.autograd.grad(loss, adapted), strict=True):
                each.data.sub_(slope, alpha=self._rate)
        filters, layer = (a + (b - a).detach() for a, b in zip(start, adapted, strict=True))
        _, prototypes, centre = place(filters, layer)
        return self.scorer(filters=filters, layer=layer, centre=centre, prototypes=prototypes)

    def points(self, records: Encoded, **fitted: Tensor) -> Tensor:
        features = self._features([self._sequences(records)], fitted["filters"])
        points = normalize((features - fitted["centre"]) @ fitted["layer"], dim=-1)
        return points.view(*records.vectors.shape[:-1], points.shape[-1])

    def forward(self, records: Encoded, **fitted: Tensor) -> Tensor:
        points = self.points(records, **fitted)
        prototypes = fitted["prototypes"].view(*points.shape[:-2], -1, points.shape[-1])
        return self.sharpness.forward(distances(points, prototypes))

    def pool(self, texts: Sequences, filters: Tensor) -> Tensor:
        return texts.maxima(filters)

    def _features(self, parts: Sequence[Sequences], filters: Tensor) -> Tensor:
        features = torch.cat([self.pool(texts, filters) for texts in parts], 1)
        # A longer text has higher maxima, which would part every example from its class's name.
        return normalize(features - features.mean(-1, keepdim=True), dim=-1)

    def _sequences(self, records: Encoded) -> Sequences:
        if self.reads_words and len(records):
            return Sequences.of_words(records)
        return Sequences.of_vectors(records.vectors, self._heads)


def contrastive_loss(apart: Tensor, same: Tensor, weights: Tensor, margin: float) -> Tensor:
    """`sum w [y d^2 + (1 - y) max(0, margin - d)^2]`, with the same push for any number of ways."""
    push = (_WAYS - 1) / (same.shape[-1] - 1) * (margin - apart).relu().square()
    return (weights * (same * apart.square() + (1 - same) * push)).sum()


METHOD = Masm
