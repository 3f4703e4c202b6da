"""From a labelled file to a model's scores on its episodes."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from masm_ray.episodes.labelled import LabelledTexts, read_splits
from masm_ray.episodes.shape import Shape, fit_shape
from masm_ray.errors import MasmError
from masm_ray.evaluation.episodic import EpisodicTest, is_transductive
from masm_ray.evaluation.metrics import Scores
from masm_ray.model import Model
from masm_ray.records import Columns, label_key
from masm_ray.storage import Pattern

MAX_DRAWN_TEXTS = 50_000_000


@dataclass(frozen=True)
class Evaluation:
    """Scores, and the conditions that a reader needs in order to compare them with others."""

    scores: Scores
    shape: Shape
    episodes: int
    seed: int
    split: str
    classes: int
    classes_seen_in_training: int
    method: str
    encoder: str
    class_names: bool
    transductive: bool

    def as_json(self) -> dict[str, Any]:
        figures: dict[str, Any] = {}
        for name in ("accuracy", "recall", "f1"):
            estimate = getattr(self.scores, name)
            figures |= {name: estimate.mean, f"{name}_ci95": estimate.margin}
        rest = {key: value for key, value in vars(self).items() if key not in ("scores", "shape")}
        return figures | asdict(self.shape) | rest


def evaluate(
    data: Pattern,
    shape: Shape,
    *,
    model: Model | Pattern | None = None,
    encoder: str | None = None,
    splits: Pattern | None = None,
    split: str = "test",
    episodes: int = 1000,
    seed: int = 0,
    columns: Columns | None = None,
    report: Callable[[str], None] = lambda message: None,
) -> Evaluation:
    """Score a model, or else a pretrained encoder, on one split's classes or on all of them."""
    texts = LabelledTexts.read(data, splits, columns or Columns(), seed, report)
    if splits is not None:
        texts = texts.only(getattr(read_splits(splits, texts.classes), split))
    shape, texts = fit_shape(shape, texts, f"A {shape.ways}-way evaluation", report)
    if episodes * shape.ways * shape.texts_per_class > MAX_DRAWN_TEXTS:
        raise MasmError(f"The episodes would hold over {MAX_DRAWN_TEXTS:,} texts: ask for fewer.")
    model = Model.chosen(model, encoder, report, texts.spread_sample(), texts.classes)
    test = EpisodicTest(texts, shape, episodes, seed, model.method.synonym_prototypes)
    report(f"Encoding {len(test.texts):,} texts")
    return Evaluation(
        scores=test.run(model),
        shape=shape,
        episodes=episodes,
        seed=seed,
        split="all" if splits is None else split,
        classes=len(texts.classes),
        classes_seen_in_training=len(
            {*map(label_key, texts.classes)} & {*map(label_key, model.trained_on)}
        ),
        method=model.method_name,
        encoder=model.encoder.name,
        class_names=model.method.uses_names,
        transductive=is_transductive(model.method, shape),
    )
