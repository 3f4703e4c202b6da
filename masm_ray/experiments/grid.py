"""The runs that make up an experiment. A variant is a method, or an ablation of MASM."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from masm_ray.errors import MasmError
from masm_ray.methods import DEFAULT_METHOD, method_names

TestShape = tuple[int, int]  # ways and shots

UNTRAINED = "default"  # the default classifier, which is not meta-trained
ABLATIONS: dict[str, dict[str, Any]] = {
    "masm-no-synonyms": {"synonym_prototypes": False, "synonym_replacement": False},
    "masm-no-position-codes": {"position_codes": False},
    "masm-no-hard-episodes": {"hard_episodes": False},
    "masm-300-outputs": {"outputs": 300},
    **{f"masm-heads-{heads}": {"heads": heads} for heads in (1, 2, 8, 16)},
}
MASM_SHAPES, MAPN_SHAPES = [(5, 1), (5, 5)], [(5, 5), (5, 10), (10, 5), (10, 10)]
_MASM_BASELINES, _MAPN_BASELINES = ("masm", "meta-sn"), ("proto", "hatt", "dapn", "mapn")
_FIXED_WAYS = ("gnn", "snail")  # these networks have one input for each class
_MAX_TRAINING_WAYS = _MAX_TRAINING_SHOTS = 5


@dataclass(frozen=True)
class Run:
    """One training, on episodes of `ways` and `shots`, and the shapes that it is tested on."""

    data: str
    variant: str
    ways: int
    shots: int
    seed: int
    tests: tuple[TestShape, ...]

    @property
    def name(self) -> str:
        return f"{self.data}/{self.variant}-{self.ways}-way-{self.shots}-shot-seed-{self.seed}"

    @property
    def method(self) -> str:
        return "masm" if self.variant in ABLATIONS else self.variant

    @property
    def settings(self) -> dict[str, Any]:
        return {"ways": self.ways, "shots": self.shots} | ABLATIONS.get(self.variant, {})


def variant_names() -> list[str]:
    return [*(name for name in method_names() if name != DEFAULT_METHOD), *ABLATIONS, UNTRAINED]


def plan_runs(
    sets: Sequence[str],
    variants: Sequence[str] = (),
    shapes: Sequence[TestShape] = (),
    seeds: int = 1,
    in_depth: Sequence[str] = (),
) -> list[Run]:
    """By default every variant on every set, in the shapes of the paper that it belongs to.

    With `in_depth`, the other sets get only the papers' methods and their closest baselines.
    """
    for name in variants:
        if name not in variant_names():
            raise MasmError(f"There is no method {name}; choose from {', '.join(variant_names())}.")
    if missing := sorted(set(in_depth) - set(sets)):
        raise MasmError(f"--in-depth names {missing[0]}, which is not among the data sets.")
    runs = []
    for data, variant in product(sets, variants or variant_names()):
        wanted = shapes or _papers_shapes(variant, deep=not in_depth or data in in_depth)
        trainings: dict[TestShape, list[TestShape]] = {}
        for shape in wanted:
            trainings.setdefault(_training_shape(variant, *shape), []).append(shape)
        for seed in range(1 if variant == UNTRAINED else seeds):
            runs += [Run(data, variant, *at, seed, tuple(tests)) for at, tests in trainings.items()]
    return runs


def _papers_shapes(variant: str, deep: bool) -> Iterable[TestShape]:
    always = variant in (UNTRAINED, "avg")
    shapes = MASM_SHAPES if deep or always or variant in _MASM_BASELINES else []
    return dict.fromkeys(shapes + (MAPN_SHAPES if always or variant in _MAPN_BASELINES else []))


def _training_shape(variant: str, ways: int, shots: int) -> TestShape:
    """Large test shapes share one training, if the method can run on shapes it never saw."""
    if variant in _FIXED_WAYS:
        return ways, shots
    if variant in (UNTRAINED, "avg"):
        return _MAX_TRAINING_WAYS, 1
    return min(ways, _MAX_TRAINING_WAYS), min(shots, _MAX_TRAINING_SHOTS)
