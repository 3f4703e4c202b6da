"""Ward's agglomerative clustering, of points that are smoothed over their nearest neighbours.

Averaging each point with its neighbours keeps what they share, which is their topic, and cancels
what is peculiar to one record. It does the work of UMAP in BERTopic with a few sparse products,
and draws no random numbers. The tree then gives any number of groups.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array, diags_array, eye_array
from sklearn.metrics import pairwise_distances, silhouette_score
from torch import Tensor
from torch.nn.functional import normalize

from masm_ray.text.terms import Array

_DIMENSIONS, _HOPS = 128, 3
_NEIGHBOURS_PER_ROOT = 0.4  # times the square root of the number of points
_MIN_NEIGHBOURS, _MIN_TO_SMOOTH = 3, 20
_REFINING_STEPS = 5
_ROWS_AT_ONCE = 1_000
_MOST_GROUPS, _MIN_MEAN_SIZE = 60, 4
_COUNTS_TRIED, _SILHOUETTE_POINTS = 16, 2_000
_NEARLY_BEST, _CLEAR_SILHOUETTE = 0.95, 0.5


@dataclass(frozen=True)
class Dendrogram:
    points: Tensor  # smoothed, of length 1
    merges: Array  # SciPy's linkage matrix

    @classmethod
    def fit(cls, points: Tensor) -> Self:
        smoothed = _principal_components(points).numpy()
        if len(points) >= _MIN_TO_SMOOTH:
            graph = _neighbour_graph(points)
            for _ in range(_HOPS):
                smoothed = graph @ smoothed
        unit = normalize(torch.from_numpy(smoothed).float())
        if len(points) < 2:
            return cls(unit, np.empty((0, 4)))
        return cls(unit, linkage(torch.pdist(unit).numpy(), "ward"))

    def cut(self, count: int | None = None) -> list[Array]:
        """The rows of each of at most `count` clusters. By default the silhouette decides."""
        labels = self._refined(self._labels(count or self._best_count()))
        return [np.flatnonzero(labels == label) for label in np.unique(labels)]

    def _labels(self, count: int) -> Array:
        if count >= len(self.points):
            return np.arange(len(self.points))
        labels: Array = fcluster(self.merges, count, "maxclust")
        return labels

    def _refined(self, labels: Array) -> Array:
        """Steps of spherical k-means, since a merge early in the tree can never be undone."""
        current = torch.from_numpy(np.unique(labels, return_inverse=True)[1])
        sums = torch.zeros(int(current.max()) + 1, self.points.shape[1])
        for _ in range(_REFINING_STEPS):
            moved = (self.points @ normalize(sums.index_add(0, current, self.points)).T).argmax(1)
            if len(moved.unique()) < len(sums):
                break
            current = moved
        return current.numpy()

    def _best_count(self) -> int:
        """The most clusters with nearly the best silhouette: merging by hand is the easier fix."""
        size = len(self.points)
        most = min(size // _MIN_MEAN_SIZE, round(2 * size**0.5), _MOST_GROUPS)
        if most < 2:
            return size  # too few to show which belong together
        some = slice(_SILHOUETTE_POINTS)  # a sample is in random order
        distances = pairwise_distances(self.points[some].numpy())
        silhouettes = {1: 0.0}
        for count in np.unique(np.geomspace(2, most, _COUNTS_TRIED).round().astype(int)).tolist():
            if len(np.unique(labels := self._labels(count)[some])) == 1:
                continue
            value = silhouette_score(distances, labels, metric="precomputed")
            # A vague split into two or three may score best, and tells a person nothing.
            if count >= size**0.5 / 5 or value >= _CLEAR_SILHOUETTE:
                silhouettes[count] = value
        enough = _NEARLY_BEST * max(silhouettes.values())
        return max(count for count, value in silhouettes.items() if value >= enough)


def _principal_components(points: Tensor) -> Tensor:
    axes: Tensor = torch.linalg.eigh((points.T @ points).double()).eigenvectors
    return points @ axes[:, -_DIMENSIONS:].float()


def _neighbour_graph(points: Tensor) -> csr_array:
    """A symmetric, normalised adjacency matrix, in which nearer neighbours weigh more."""
    size = len(points)
    count = max(round(_NEIGHBOURS_PER_ROOT * size**0.5), _MIN_NEIGHBOURS)
    # A point's nearest is itself, or a copy of it.
    blocks = [(rows @ points.T).topk(count + 1).indices for rows in points.split(_ROWS_AT_ONCE)]
    nearest = torch.cat(blocks)[:, 1:].flatten().numpy()
    weights = np.tile(np.arange(1, count + 1) ** -0.5, size)
    links = csr_array((weights, nearest, count * np.arange(size + 1)), (size, size))
    links = links + links.T + eye_array(size)
    scale = diags_array(links.sum(1) ** -0.5)
    return csr_array(scale @ links @ scale)
