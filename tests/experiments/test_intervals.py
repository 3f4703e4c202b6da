import numpy as np
import pytest

from masm_ray.errors import MasmError
from masm_ray.experiments.grid import Run
from masm_ray.experiments.intervals import accuracy, compare
from masm_ray.experiments.tables import as_markdown

SHAPE, QUERIES = (5, 1), 75


def runs_of(variant, correct, data="a"):
    """`correct` has a row for each seed, and a column for each episode."""
    score = {"ways": 5, "shots": 1, "queries": 15, "transductive": False}
    facts = {"tested_on": {"split": "test"}, "encoder": "e", "class_names": False, "training": None}
    return {
        Run(data, variant, *SHAPE, seed, (SHAPE,)): facts | {"scores": [score | {"correct": row}]}
        for seed, row in enumerate(correct)
    }


@pytest.mark.parametrize(
    ("of_seeds", "of_episodes", "other"),
    [(0.02, 0.0, "meta-sn"), (0.0, 0.08, "meta-sn"), (0.004, 0.03, "avg"), (0.0, 0.0, "avg")],
)
def test_a_paired_interval_covers_the_true_difference_about_95_times_in_100(
    of_seeds, of_episodes, other
):
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        results, lucky_seeds = {}, rng.normal(0, of_seeds, (3, 1))  # alike on both sets
        for data in "ab":
            base = rng.uniform(0.4, 0.6, 60)
            chances = base + 0.03 + lucky_seeds + rng.normal(0, of_episodes, 60)
            results |= runs_of("masm", rng.binomial(QUERIES, chances.clip(0, 1)), data)
            theirs = rng.binomial(QUERIES, base, (1 if other == "avg" else 3, 60))
            results |= runs_of(other, theirs, data)
        mean, margin = compare(results, "masm", other, SHAPE).difference
        covered.append(abs(mean - 0.03) <= margin)
    assert 0.92 <= np.mean(covered) <= 0.99


def test_pairing_finds_a_small_gain_that_needs_three_seeds_for_a_verdict():
    rng = np.random.default_rng(0)
    base = rng.integers(20, 60, 200)
    gains = rng.integers(0, 3, (3, 200))
    results = runs_of("avg", [base]) | runs_of("masm", base + gains)
    results |= runs_of("meta-sn", base + gains[:2]) | runs_of("default", [base + gains[0]])
    gain = compare(results, "masm", "avg", SHAPE)
    assert gain.difference.mean == pytest.approx(gains.mean() / QUERIES)
    assert gain.difference.mean < accuracy(results, "masm", SHAPE, ["a"]).margin
    assert (gain.verdict, compare(results, "avg", "masm", SHAPE).verdict) == ("better", "worse")
    assert compare(results, "meta-sn", "avg", SHAPE).verdict == "inconclusive"
    assert compare(results, "default", "avg", SHAPE).verdict == "better"
    assert compare(results, "masm", "meta-sn", SHAPE) == ((0, 0), 2)


def test_a_mean_is_of_the_sets_that_both_have_or_of_those_asked_for():
    results = {}
    for data, gain in {"a": 3, "b": 9, "c": 30}.items():
        results |= runs_of("masm", np.full((3, 10), 30 + gain), data)
        results |= runs_of("avg", np.full((1, 10), 30), data) if data != "c" else {}
    assert str(compare(results, "masm", "avg", SHAPE, ["b"])) == "+12.0 ± 0.0 better"
    with pytest.raises(MasmError, match="lack 5-way 1-shot runs"):
        compare(results, "masm", "avg", SHAPE, ["a", "c"])
    table = as_markdown(results)
    assert "| `avg` | 40.0 ± 0.0 | 40.0 ± 0.0 |  |  |" in table
    assert "| 80.0 ± 0.0 | 58.7 ± 0.0 |" in table
    assert "| +12.0 ± 0.0 better |  | +8.0 ± 0.0 better |" in table
