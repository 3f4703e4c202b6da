"""Accuracies and paired differences, with intervals that cover both episodes and seeds."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from masm_ray.errors import MasmError
from masm_ray.evaluation.metrics import Estimate
from masm_ray.experiments.grid import SEEDLESS, Run, TestShape
from masm_ray.text.terms import Array

Results = Mapping[Run, Any]
LEAST_SEEDS = 3


class Comparison(NamedTuple):
    """One variant's accuracy less another's. `seeds` is None if neither is trained."""

    difference: Estimate
    seeds: int | None

    @property
    def verdict(self) -> str:
        mean, margin = self.difference
        if abs(mean) <= margin or (self.seeds or LEAST_SEEDS) < LEAST_SEEDS:
            return "inconclusive"
        return "better" if mean > 0 else "worse"

    def __str__(self) -> str:
        mean, margin = self.difference
        return f"{100 * mean:+.1f} ± {100 * margin:.1f} {self.verdict}"


def sets_with(results: Results, shape: TestShape, *variants: str) -> list[str]:
    """The data sets on which all these variants were tested in this shape."""
    return sorted(
        set.intersection(*({data for data, _ in _own(results, v, shape)} for v in variants))
    )


def accuracy(results: Results, variant: str, shape: TestShape, sets: Sequence[str]) -> Estimate:
    """The variant's accuracy, as the mean of these sets."""
    (matrix,), _ = _aligned(results, [variant], shape, sets)
    return estimate(matrix)


def compare(
    results: Results, a: str, b: str, shape: TestShape, sets: Sequence[str] | None = None
) -> Comparison:
    """How far `a` is above `b` on the mean of `sets`, by default all the sets that both have."""
    sets = sets_with(results, shape, a, b) if sets is None else sets
    (first, second), seeds = _aligned(results, [a, b], shape, sets)
    return Comparison(estimate(first - second), seeds)


def _own(results: Results, variant: str, shape: TestShape) -> dict[tuple[str, int], Any]:
    """The variant's scores in this shape, by data set and seed."""
    return {
        (run.data, run.seed): score
        for run, result in results.items()
        if run.variant == variant
        for score in result["scores"]
        if (score["ways"], score["shots"]) == tuple(shape)
    }


def _aligned(
    results: Results, variants: Sequence[str], shape: TestShape, sets: Sequence[str]
) -> tuple[list[Array], int | None]:
    """Each variant's accuracies, as (seeds, episodes) means over the sets, and how many seeds.

    Only seeds that all have on every set count. A seed gives the same starting weights on every
    set, so sets are averaged within a seed, and not taken for independent draws.
    """
    scores = {variant: _own(results, variant, shape) for variant in variants}
    trained = [variant for variant in variants if variant not in SEEDLESS]
    each = [{s for d, s in scores[v] if d == data} for v in trained for data in sets]
    seeds = sorted(set.intersection(*each)) if each else [0]
    if not seeds or not sets or not set(sets) <= set(sets_with(results, shape, *variants)):
        raise MasmError(
            f"{' and '.join(variants)} lack {shape[0]}-way {shape[1]}-shot runs with a seed in "
            f"common on {', '.join(sets) or 'any data set'}."
        )

    def by_episode(variant: str, seed: int) -> Any:
        own = [scores[variant][data, seed if variant in trained else 0] for data in sets]
        return np.mean([np.divide(s["correct"], s["ways"] * s["queries"]) for s in own], 0)

    matrices = [np.stack([by_episode(variant, seed) for seed in seeds]) for variant in variants]
    return matrices, len(seeds) if trained else None


def estimate(values: Array) -> Estimate:
    """The mean of a (seeds, episodes) matrix, with both as crossed random effects.

    Each variance takes its own quantile of t, which keeps the coverage with as few as three seeds.
    """
    seeds, episodes = values.shape
    by_seed, by_episode = values.mean(1), values.mean(0)
    of_episodes, of_seeds = float(by_episode.var(ddof=1)), 0.0
    if seeds > 1:
        of_seeds = stats.t.ppf(0.975, seeds - 1) ** 2 * by_seed.var(ddof=1) / seeds
        # What neither the seed nor the episode explains is already in the spread of the seeds.
        rest = values - by_seed[:, None] - by_episode + values.mean()
        of_episodes = max(0, of_episodes - (rest**2).sum() / (seeds - 1) / (episodes - 1) / seeds)
    margin = np.sqrt(of_seeds + stats.t.ppf(0.975, episodes - 1) ** 2 * of_episodes / episodes)
    return Estimate(float(values.mean()), float(margin))
