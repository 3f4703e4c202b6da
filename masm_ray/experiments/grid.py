"""The runs that make up an experiment. A variant is a method, or one with some change."""

from collections.abc import Iterable, Mapping, Sequence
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
    "masm-no-inner-loop": {"inner_loop": False},
    "masm-300-outputs": {"outputs": 300},
    **{f"masm-heads-{heads}": {"heads": heads} for heads in (1, 2, 8, 16)},
}
# Methods on the default sentence encoder, frozen, with the episodes of training on word vectors.
SENTENCE_VARIANTS = {"masm-sentence": "masm", "mapn-sentence": "mapn"}
_SENTENCE_DEFAULTS = {
    "queries": 10,
    "episodes_per_step": 8,
    "max_steps": 2_000,
    "validate_every": 50,
    "patience": 10,
    "try_halfway": False,
    "synonym_replacement": False,
}
SEEDLESS = (UNTRAINED, "avg")  # these train nothing, so every seed would give the same result
# The pairs that the papers' claims are about.
COMPARISONS = [
    ("masm", "meta-sn"),
    ("masm", "avg"),
    ("meta-sn", "avg"),
    ("masm", "masm-last-layer"),
    *(("masm", ablation) for ablation in ABLATIONS),
    ("dapn", "proto"),
    ("mapn", "dapn"),
    ("mapn", "hatt"),
    *((variant, UNTRAINED) for variant in SENTENCE_VARIANTS),
]
MASM_SHAPES, MAPN_SHAPES = [(5, 1), (5, 5)], [(5, 5), (5, 10), (10, 5), (10, 10)]
_MASM_FAMILY = ("masm", "meta-sn", "masm-sentence", "masm-last-layer")
_MAPN_BASELINES = ("proto", "hatt", "dapn", "mapn", "mapn-sentence")
_FIXED_WAYS = ("gnn", "snail")  # these networks have one input for each class
_MAX_TRAINING_WAYS = _MAX_TRAINING_SHOTS = 5


@dataclass(frozen=True)
class Conditions:
    """What all runs of one command share. `split` names the classes that are scored."""

    vectors: str | None
    episodes: int
    settings: Mapping[str, Any]
    split: str = "test"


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
        others = {UNTRAINED: DEFAULT_METHOD} | dict.fromkeys(ABLATIONS, "masm") | SENTENCE_VARIANTS
        return others.get(self.variant, self.variant)

    @property
    def reads_word_vectors(self) -> bool:
        return self.variant not in (UNTRAINED, *SENTENCE_VARIANTS)

    def settings(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The settings `given` for all runs, under those that make this run what it is."""
        shape = {"ways": self.ways, "shots": self.shots}
        if self.variant in SENTENCE_VARIANTS:
            return {**_SENTENCE_DEFAULTS, **given, **shape, "learning_rate": 0}
        return {**given, **shape, **ABLATIONS.get(self.variant, {})}


def variant_names() -> list[str]:
    methods = (name for name in method_names() if name != DEFAULT_METHOD)
    return [*methods, *ABLATIONS, *SENTENCE_VARIANTS, UNTRAINED]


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
    for data, variant in product(sets, dict.fromkeys(variants or variant_names())):
        wanted = shapes or _papers_shapes(variant, deep=not in_depth or data in in_depth)
        trainings: dict[TestShape, list[TestShape]] = {}
        for shape in wanted:
            trainings.setdefault(_training_shape(variant, *shape), []).append(shape)
        for seed in range(1 if variant in SEEDLESS else seeds):
            runs += [Run(data, variant, *at, seed, tuple(tests)) for at, tests in trainings.items()]
    return runs


def _papers_shapes(variant: str, deep: bool) -> Iterable[TestShape]:
    always = variant in SEEDLESS
    shapes = MASM_SHAPES if deep or always or variant in _MASM_FAMILY else []
    return dict.fromkeys(shapes + (MAPN_SHAPES if always or variant in _MAPN_BASELINES else []))


def _training_shape(variant: str, ways: int, shots: int) -> TestShape:
    """Large test shapes share one training, if the method can run on shapes it never saw."""
    if variant in _FIXED_WAYS:
        return ways, shots
    # On validation classes, MASM gains more at 1 shot from training at 1 than it loses at 5.
    if variant in (*SEEDLESS, *_MASM_FAMILY, *ABLATIONS):
        return _MAX_TRAINING_WAYS, 1
    return min(ways, _MAX_TRAINING_WAYS), min(shots, _MAX_TRAINING_SHOTS)
