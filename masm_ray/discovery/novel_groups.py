"""The groups of records that fit none of a classifier's classes.

One record's novel-class score is noisy, and the fit draws a class without examples into the
nearest one that has some. So the whole sample is clustered, and each cluster is judged by its mean
score, which can be held to a far lower threshold than one record's.
"""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.cluster.hierarchy import fcluster, linkage
from torch import Tensor
from torch.nn.functional import normalize

from masm_ray.classifier import Classifier
from masm_ray.discovery.clustering import Dendrogram
from masm_ray.discovery.space import Space
from masm_ray.episodes.task import Encoded, Task
from masm_ray.text.terms import Array

# Clusters for each class, and the least mean score, in standard deviations from a record's
# threshold. The finer pass finds a rare new class, which the first leaves inside a known one.
_PASSES = ((1.5, -1.5), (8.0, 0.5))
_MIN_COSINE_RATIO = 1.4
_SAME_CLASS_COSINE = 0.65
_MIN_RECORDS, _MIN_SHARE = 3, 0.002


def novel_groups(classifier: Classifier, task: Task, space: Space, points: Tensor) -> list[Array]:
    """Rows of `task.unlabelled`, whose `points` are in `space`. No example is among them."""
    scores, tree = _novelty(classifier, task.unlabelled), Dendrogram.fit(points)
    to_classes = (points @ _class_directions(task, space).T).amax(1)
    least = max(_MIN_RECORDS, _MIN_SHARE * len(points))
    free, fresh = np.ones(len(points), bool), task.fresh_rows()

    def found(per_class: float, threshold: float) -> Iterator[Array]:
        count = min(per_class * (task.classes + 1), len(points) / _MIN_RECORDS)
        for rows in tree.cut(max(int(count), 1)):
            if free[rows].all() and scores[rows].mean() > threshold:
                free[rows] = False
                # Plainly novel records need no second test, which a tiny sample would fail.
                kept = _nearer_each_other(points[rows], to_classes[rows]) | (scores[rows] > 0)
                yield np.intersect1d(rows[kept], fresh)

    parts = [rows for each in _PASSES for rows in found(*each) if len(rows) >= least]
    return _merged(parts, points)


def _merged(parts: list[Array], points: Tensor) -> list[Array]:
    """There are more clusters than classes, so a common new class comes in several parts."""
    if len(parts) < 2:
        return parts
    centres = normalize(torch.stack([points[rows].sum(0) for rows in parts]))
    distances = torch.pdist(centres).square().numpy() / 2  # 1 less their cosine
    labels = fcluster(linkage(distances, "average"), 1 - _SAME_CLASS_COSINE, "distance")
    return [
        np.concatenate([parts[at] for at in np.flatnonzero(labels == label)])
        for label in np.unique(labels)
    ]


def _novelty(classifier: Classifier, records: Encoded) -> Array:
    """The novel-class score, or the out-of-domain score where that is above its threshold."""
    teacher = classifier.teacher
    scores = teacher.novelty.score(teacher.scorer, records, teacher.model.encoder)
    return np.maximum(scores.novel_class, np.where(scores.out_of_domain > 0, 1.0, -np.inf))


def _class_directions(task: Task, space: Space) -> Tensor:
    sums = task.memberships.T @ space.embed(task.examples)
    return normalize(sums + space.embed(task.names, are_names=True))


def _nearer_each_other(points: Tensor, to_classes: Tensor) -> Array:
    """Which points are clearly nearer to the rest of their cluster than to any class."""
    to_rest = torch.linalg.vecdot(points, normalize(points.sum(0) - points))
    return (to_rest > _MIN_COSINE_RATIO * to_classes).numpy()
