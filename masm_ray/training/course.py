"""The classes that a model trains on, and those it is validated on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from masm_ray.encoders.base import Encoder
from masm_ray.episodes.labelled import LabelledTexts, hold_out, read_splits
from masm_ray.episodes.shape import Shape, fit_shape
from masm_ray.errors import MasmError
from masm_ray.storage import Pattern
from masm_ray.text.excerpts import excerpts
from masm_ray.training.plan import Recipe

Report = Callable[[str], None]

_VALIDATION_WAYS, _VALIDATION_QUERIES = 5, 15
# Validation runs often, so it encodes a bounded amount of text.
_VALIDATION_TEXTS, _VALIDATION_WINDOWS = 750, 400


@dataclass(frozen=True)
class Course:
    train: LabelledTexts
    train_shape: Shape
    validation: LabelledTexts
    validation_shape: Shape

    @classmethod
    def split(
        cls, data: LabelledTexts, splits: Pattern | None, recipe: Recipe, seed: int, report: Report
    ) -> Self:
        """Test classes are in neither part."""
        train, validation = data.classes, list[str]()
        if splits is not None:
            train, validation, _ = read_splits(splits, data.classes)
        if not validation:
            usable = [name for name in train if len(data.by_class[name]) > recipe.shots]
            if len(usable) < 4:
                raise MasmError(
                    f"Training needs 4 classes with at least {recipe.shots + 1} distinct texts "
                    f"each, two of them to validate on, and has {len(usable)}."
                )
            validation = hold_out(usable, seed)
            train = sorted(set(train) - set(validation))
        return cls._fitted(data.only(train), data.only(validation), recipe, report)

    def readable_by(self, encoder: Encoder, recipe: Recipe, report: Report) -> Self:
        """Without the training texts in which the encoder knows no word."""
        by_class = self.train.by_class.items()
        train = LabelledTexts({name: [*filter(encoder.recognises, t)] for name, t in by_class})
        if not (dropped := len(self.train.texts) - len(train.texts)):
            return self
        report(f"Training texts left out because they have no known word: {dropped:,}")
        return self._fitted(train, self.validation, recipe, report)

    def validation_sample(self, recipe: Recipe) -> LabelledTexts:
        least = 2 * self.validation_shape.texts_per_class
        each = max(least, _VALIDATION_TEXTS // len(self.validation.classes))
        by_class = {name: texts[:each] for name, texts in self.validation.by_class.items()}
        budget = _VALIDATION_WINDOWS * recipe.window_bytes
        cut = iter(excerpts(LabelledTexts(by_class).texts, budget))
        return LabelledTexts({name: [next(cut) for _ in texts] for name, texts in by_class.items()})

    @classmethod
    def _fitted(
        cls, train: LabelledTexts, validation: LabelledTexts, recipe: Recipe, report: Report
    ) -> Self:
        wanted = Shape(recipe.ways, recipe.shots, recipe.queries)
        train_shape, train = fit_shape(wanted, train, "Training", report, fewest_ways=2)
        wanted = Shape(min(recipe.ways, _VALIDATION_WAYS), recipe.shots, _VALIDATION_QUERIES)
        shape, validation = fit_shape(wanted, validation, "Validation", report, fewest_ways=2)
        return cls(train, train_shape, validation, shape)
