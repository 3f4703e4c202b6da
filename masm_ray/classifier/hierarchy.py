"""Nested classes: choosing a path through them, and keeping an answer under a known parent."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Self

import numpy as np
import pyarrow as pa
from numba import njit

from masm_ray.records import label_key
from masm_ray.text.class_names import PATH_SEPARATOR, ancestors, class_path
from masm_ray.text.terms import Array


class Hierarchy:
    """The tree that class names such as `Parent > Child` describe."""

    def __init__(self, names: Sequence[str]) -> None:
        paths = list(map(class_path, names))
        self.parents = sorted({parent for name in names for parent in ancestors(name)})
        self._parent_of = pa.array([_joined(path[:-1]) or None for path in paths], pa.string())
        # For each class, the number of the first of its siblings. One at the top has none.
        eldest: dict[tuple[str, ...], int] = {}
        self.families = np.array([eldest.setdefault(p[:-1] or p, n) for n, p in enumerate(paths)])
        self._depths = np.array([len(path) for path in paths], np.int32)
        # (levels, classes): each class's node at each level, numbered by its first class. A short
        # path repeats its last node.
        self._nodes = np.empty((self._depths.max(), len(paths)), np.int32)
        inner = set(self.parents)
        under: dict[str, set[int]] = defaultdict(set)
        for level, nodes in enumerate(self._nodes):
            first: dict[tuple[str, ...], int] = {}
            for number, path in enumerate(paths):
                nodes[number] = first.setdefault(path[: level + 1], number)
                # A top-level class is its own parent, as an office's column would have it.
                if level == 0 or (level < len(path) and _joined(path[: level + 1]) in inner):
                    for start in range(level + 1):
                        under[label_key(_joined(path[start : level + 1]))].add(number)
        self._under = {key: sorted(numbers) for key, numbers in under.items()}

    @classmethod
    def of(cls, names: Sequence[str]) -> Self | None:
        """None if the classes are flat."""
        return cls(names) if any(map(ancestors, names)) else None

    def allowed(self, parents: pa.Array) -> tuple[Array, Array]:
        """Which classes each record may have, and whether its parent is none of the tree's.

        A parent may be given by the end of its path. If several end so, all of them are meant.
        """
        coded = parents.fill_null("").dictionary_encode()
        keys = [label_key(name) for name in coded.dictionary.to_pylist()]
        masks = np.ones((len(keys), len(self._depths)), bool)
        for mask, key in zip(masks, keys, strict=True):
            if key in self._under:
                mask[:] = False
                mask[self._under[key]] = True
        is_unknown = np.array([bool(key) and key not in self._under for key in keys], bool)
        codes = coded.indices.to_numpy()
        return masks[codes], is_unknown[codes]

    def best_classes(self, probabilities: Array) -> Array:
        """The class that is likely to be right at the most levels, so siblings pool evidence."""
        return _best_paths(probabilities, self._nodes)

    def parent_sums(self, probabilities: Array, classes: Array) -> Array:
        """Each record's probability of its class's parent, or of the class if it has none."""
        levels = (self._depths[classes] - 2).clip(min=0)
        return _node_sums(probabilities, self._nodes, levels, classes)

    def parent_columns(
        self, best: Array, confidence: Array, rejected: Array
    ) -> dict[str, pa.Array]:
        missing = rejected | (self._depths[best] < 2)
        return {
            "parent": self._parent_of.take(pa.array(best, mask=missing)),
            "parent_confidence": pa.array(confidence.astype(np.float32), mask=missing),
        }


def restricted(probabilities: Array, allowed: Array) -> Array:
    """The probabilities given that some allowed class applies."""
    # However unlikely all the allowed classes seemed, none ties with a forbidden one.
    kept = np.where(allowed, probabilities.clip(min=1e-30), 0)
    total = np.where(allowed.all(1), 1, kept.sum(1).clip(max=1))
    shares: Array = kept / total[:, None]
    return shares


def is_unlike(probabilities: Array, allowed: Array) -> Array:
    """Whether the text speaks against its given parent: its classes get half of chance or less."""
    is_low: Array = 2 * (probabilities * allowed).sum(1) < allowed.mean(1) * probabilities.sum(1)
    return is_low


def _joined(path: Sequence[str]) -> str:
    return PATH_SEPARATOR.join(path)


@njit(cache=True, nogil=True)
def _best_paths(probabilities: Array, nodes: Array) -> Array:
    best = np.empty(len(probabilities), np.int32)
    sums, totals = np.empty(nodes.shape[1], np.float32), np.empty(nodes.shape[1], np.float32)
    for record, row in enumerate(probabilities):
        totals[:] = 0
        for level in nodes:
            sums[:] = 0
            for each in range(len(row)):
                sums[level[each]] += row[each]
            for each in range(len(row)):
                totals[each] += sums[level[each]] * (row[each] > 0)
        best[record] = totals.argmax()
    return best


@njit(cache=True, nogil=True)
def _node_sums(probabilities: Array, nodes: Array, levels: Array, classes: Array) -> Array:
    sums = np.zeros(len(probabilities), np.float32)
    for record, row in enumerate(probabilities):
        own = nodes[levels[record]]
        for each in range(len(row)):
            sums[record] += row[each] * (own[each] == own[classes[record]])
    return sums
