"""The novelty detector: how unlike every known class a record is, to the teacher.

Self-training draws a class without examples into the nearest that has some, so confidence cannot
show it. Here only what was labelled counts. A record's neighbourhood similarity is high if it is
near a class's examples, for how dense its part of the corpus is, and if its neighbours are too.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow.compute as pc
import torch
from torch import Tensor
from torch.nn.functional import normalize

from masm_ray.classifier.evidence import Threshold
from masm_ray.config import FitConfig
from masm_ray.encoders.base import Encoder
from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import RECORDS_AT_ONCE, Scorer
from masm_ray.records import Origin
from masm_ray.text.terms import Array

_MIN_SPREAD, _MIN_TO_COMPARE, _MAX_DEVIATIONS = 0.05, 20, 6
_UNREADABLE_DEVIATIONS = 3.0
_SAME_TEXT = 0.999


class Novelty(NamedTuple):
    """The two scores that `Evidence` defines, and the cosine with the nearest other known text."""

    novel_class: Array
    out_of_domain: Array
    closeness: Array


@dataclass(frozen=True)
class ReferenceSample:
    """Corpus records in the scorer's space, each with its own neighbourhood similarity."""

    points: Tensor
    similarity: Tensor
    neighbours: int
    density_weight: float
    # How much denser than usual it is around each class's examples, as around a common class.
    class_density: Tensor | None = None

    @classmethod
    def fit(
        cls, points: Tensor, anchors: Tensor, examples: Tensor, members: Tensor, config: FitConfig
    ) -> Self:
        """`members` weighs each of the `examples` in each class."""
        neighbours = max(len(points) // len(anchors) // 4, config.min_neighbours)
        neighbours = min(neighbours, config.max_neighbours)
        sample = cls(points.half(), torch.zeros(len(points)), neighbours, config.density_weight)
        density = sample._density(examples)[0]
        extra = members.T @ (density - density.mean()) / members.sum(0).clamp(min=1)
        # A few examples give a noisy figure, so only a class of half the corpus has it in full.
        shares = (points @ anchors.T).argmax(1).bincount(minlength=len(anchors)) / max(
            len(points), 1
        )
        sample = replace(sample, class_density=extra * (2 * shares).clamp(max=1))
        own, nearest = sample._nearest(points, points @ anchors.T)
        for _ in range(config.neighbour_hops):
            sample.similarity[:] = own + sample._mean_similarity(nearest)
        return sample

    def similarity_of(self, points: Tensor, to_classes: Tensor) -> Tensor:
        own, nearest = self._nearest(points, to_classes)
        return own + self._mean_similarity(nearest)

    def _nearest(self, points: Tensor, to_classes: Tensor) -> tuple[Tensor, Tensor]:
        """Each point's own part of its similarity, and its neighbours."""
        (density, nearest), (to_best, best) = self._density(points), to_classes.max(1)
        if self.class_density is not None:
            density = density - self.class_density[best]
        return to_best - self.density_weight * density, nearest

    def _density(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Each point's mean cosine with its neighbours, and those. A tiny sample gives none."""
        size = len(self.points)
        count = min(self.neighbours, size) if size >= _MIN_TO_COMPARE else 0
        dots, nearest = _dots_with_others(points, self.points).topk(count, 1)
        return dots.mean(1).nan_to_num(), nearest

    def _mean_similarity(self, nearest: Tensor) -> Tensor:
        return self.similarity[nearest].mean(1).nan_to_num()


@dataclass(frozen=True)
class NoveltyDetector:
    anchors: Tensor  # each class's direction in the scorer's space
    reference: ReferenceSample
    in_domain: Tensor  # the encoder's vectors of corpus records, examples and names
    min_similarity: Threshold
    min_closeness: Threshold
    unreadable_score: float | None  # for a language unknown to the encoder; None before format 3

    @classmethod
    def fit(cls, scorer: Scorer, task: Task, config: FitConfig) -> Self:
        corpus = next(task.unlabelled.batches(config.reference_records))
        anchors, points = class_anchors(scorer, task), scorer.embed(corpus)
        # Invented texts are more typical than real ones, and those that a model labelled less so.
        people = task.is_from(Origin.PERSON).nonzero()[:, 0]
        count = min(len(people), config.reference_examples)
        some = people[torch.linspace(0, len(people) - 1, count).long()]
        examples, members = scorer.embed(task.examples.take(some)), task.memberships[some]
        reference = ReferenceSample.fit(points, anchors, examples, members, config)
        if count >= 2 * task.classes:
            usual = reference.similarity_of(*_left_out(scorer, task, some))
        else:
            usual = reference.similarity_of(points, points @ anchors.T)
        records = torch.cat([corpus.vectors, task.examples.vectors[some]])
        is_new = np.asarray(pc.invert(pc.is_in(task.examples.texts, corpus.texts)))
        others = task.examples.vectors[~task.is_from(Origin.PERSON) & torch.from_numpy(is_new)]
        others = others[:: len(others) // config.reference_examples + 1]
        in_domain = torch.cat([records, others, task.names.vectors]).half()
        closeness = _dots_with_others(records, in_domain).amax(1)
        return cls(
            anchors,
            reference,
            in_domain,
            _threshold(usual, config.novel_class_deviations, -np.inf),
            _threshold(closeness, config.out_of_domain_deviations, config.unrelated_similarity),
            _UNREADABLE_DEVIATIONS,
        )

    def score(self, scorer: Scorer, records: Encoded, encoder: Encoder | None = None) -> Novelty:
        """Both scores are high for a text in a language that `encoder` cannot read."""
        similarity, to_any, to_others = [], [], []
        for batch in records.batches(RECORDS_AT_ONCE):
            points = scorer.embed(batch)
            similarity.append(self.reference.similarity_of(points, points @ self.anchors.T))
            first, second = (batch.vectors @ self.in_domain.float().T).topk(2, 1).values.T
            to_any.append(first)
            to_others.append(first.where(first < _SAME_TEXT, second))
        scores = _shortfall(self.min_similarity, similarity), _shortfall(self.min_closeness, to_any)
        if encoder is not None and self.unreadable_score is not None:
            unreadable = encoder.cannot_read(records.texts.to_pylist())
            for score in scores:
                np.maximum(score, self.unreadable_score, out=score, where=unreadable)
        return Novelty(*scores, torch.cat(to_others).numpy())


def class_anchors(scorer: Scorer, task: Task) -> Tensor:
    """Each class's direction, from what was labelled alone."""
    return normalize(_labelled_sums(scorer, task))


def _labelled_sums(scorer: Scorer, task: Task) -> Tensor:
    return task.memberships.T @ scorer.embed(task.examples) + scorer.embed(task.names)


def _left_out(scorer: Scorer, task: Task, rows: Tensor) -> tuple[Tensor, Tensor]:
    """These examples, and how near each is to each class, once its part in its own is removed."""
    sums, some = _labelled_sums(scorer, task), task.with_examples(rows)
    points, own = scorer.embed(some.examples), some.memberships.amax(1, keepdim=True)
    to_own = (points * normalize(sums[some.labels] - own * points)).sum(1, keepdim=True)
    return points, (points @ normalize(sums).T).scatter(1, some.labels[:, None], to_own)


def _dots_with_others(points: Tensor, others: Tensor) -> Tensor:
    """Dot products, with -1 for a point and itself."""
    others = others.float()
    dots = points @ others.T
    same = 2 * dots > points.square().sum(1, keepdim=True) + others.square().sum(1) - 1e-3
    return dots.masked_fill_(same, -1)


def _threshold(usual: Tensor, deviations: float, floor: float) -> Threshold:
    if len(usual) < _MIN_TO_COMPARE:
        return Threshold(floor, _MIN_SPREAD)
    middle = float(usual.median())
    # For a normal distribution, this is the standard deviation. Outliers move it less.
    spread = max(1.25 * float((usual - middle).abs().mean()), _MIN_SPREAD)
    value = middle - deviations * spread
    return Threshold(value, spread) if value > floor else Threshold(floor, _MIN_SPREAD)


def _shortfall(threshold: Threshold, batches: list[Tensor]) -> Array:
    return threshold.shortfall(torch.cat(batches).numpy()).clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)
