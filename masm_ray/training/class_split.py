"""The classes that a model trains on, and those it is validated on."""

from collections.abc import Callable, Container
from typing import Self

from masm_ray.episodes.labelled import LabelledTexts, hold_out, read_splits
from masm_ray.episodes.shape import Shape, fit_shape
from masm_ray.errors import MasmError
from masm_ray.storage import Pattern
from masm_ray.training.plan import Plan, TrainConfig

Report = Callable[[str], None]

_VAL_WAYS, _VAL_QUERIES = 5, 15
# Validation runs often, so it encodes a bounded amount of text.
_VAL_TEXTS, _VAL_WINDOWS = 750, 400


class ClassSplit:
    """Two disjoint sets of classes, each with the largest episodes that its texts can fill."""

    def __init__(
        self, train: LabelledTexts, val: LabelledTexts, config: TrainConfig, report: Report
    ) -> None:
        self._config, self._report = config, report
        shape = Shape(config.ways, config.shots, config.queries)
        self.train_shape, self.train = fit_shape(shape, train, "Training", report, min_ways=2)
        shape = Shape(min(config.ways, _VAL_WAYS), config.shots, _VAL_QUERIES)
        self.val_shape, self.val = fit_shape(shape, val, "Validation", report, min_ways=2)

    @classmethod
    def of(cls, data: LabelledTexts, splits: Pattern | None, plan: Plan, report: Report) -> Self:
        """Follow the `splits` file, whose test classes are never used, or else hold some out."""
        train, val = data.classes, list[str]()
        if splits is not None:
            train, val, _ = read_splits(splits, data.classes)
        if not val:
            usable = [name for name in train if len(data.by_class[name]) > plan.config.shots]
            if len(usable) < 4:
                raise MasmError(
                    f"Training needs 4 classes with at least {plan.config.shots + 1} distinct "
                    f"texts each, two of them to validate on, and has {len(usable)}."
                )
            val = hold_out(usable, plan.seed)
            train = sorted(set(train) - set(val))
        return cls(data.only(train), data.only(val), plan.config, report)

    def without(self, unknown: Container[str]) -> Self:
        """Drop the training texts in which the encoder knows no word."""
        by_class = self.train.by_class.items()
        train = LabelledTexts(
            {name: [t for t in own if t not in unknown] for name, own in by_class}
        )
        if not (dropped := len(self.train.texts) - len(train.texts)):
            return self
        self._report(f"Training texts left out because they have no known word: {dropped:,}")
        return type(self)(train, self.val, self._config, self._report)

    def val_sample(self) -> LabelledTexts:
        """The first texts of each validation class, with the longest cut to excerpts."""
        each = max(2 * self.val_shape.texts_per_class, _VAL_TEXTS // len(self.val.classes))
        by_class = {name: texts[:each] for name, texts in self.val.by_class.items()}
        return LabelledTexts(by_class).within(_VAL_WINDOWS * self._config.window_bytes)
