"""What a trained model gains for a user's classifier, and whether to use it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from masm_ray.encoders.hub import default_encoder
from masm_ray.encoders.words import WordEncoder
from masm_ray.episodes.labelled import LabelledTexts
from masm_ray.errors import MasmError
from masm_ray.evaluation.metrics import Estimate
from masm_ray.model import Model
from masm_ray.training.classifier_test import ClassifierTest, mean_of

SHOTS = 5


class Baseline(NamedTuple):
    """What the user has without training. `how` completes "fit ..."."""

    model: Model
    how: str

    @classmethod
    def for_model(
        cls, model: Model, encoder: str, texts: LabelledTexts, report: Callable[[str], None]
    ) -> Self:
        """`encoder` is the one that training started from.

        A transformer is compared with itself, or training would get the credit for choosing it.
        Word vectors are compared with the default encoder if that can be had, else with their mean.
        """
        default = default_encoder(texts.spread_sample(), texts.classes)
        words = model.encoder if isinstance(model.encoder, WordEncoder) else None
        if not words and encoder != default:
            return cls(Model.pretrained(encoder), f"with --encoder {encoder} and no --model")
        try:
            return cls(Model.pretrained(default), "without --model")
        except MasmError:
            if not words:
                raise
        report(f"{default} cannot be downloaded, so the model is compared with mean word vectors")
        mean = Model(words.averaging("the mean word vector"))
        return cls(mean, "with a model from --encoder mean --max-steps 0")


@dataclass(frozen=True)
class Gain:
    """Accuracies of a classifier with `shots` examples a class, and their paired `difference`.

    `on_history` is that of the untrained one with `history_shots` examples a class.
    """

    classes: int
    texts: int
    shots: int
    untrained: float
    trained: float
    difference: Estimate
    history_shots: int
    on_history: float
    baseline: str
    baseline_how: str

    @classmethod
    def measure(
        cls, test: ClassifierTest, model: Model, baseline: Baseline, shots: int = SHOTS
    ) -> Self:
        """The models are put in inference mode."""
        ours, theirs = (test.reader(each.for_inference()) for each in (model, baseline.model))
        trained, untrained = test.answers(ours, shots), test.answers(theirs, shots)
        return cls(
            classes=len(test.sample.classes),
            texts=len(test.sample.texts),
            shots=test.examples_a_class(shots),
            untrained=mean_of(untrained).mean,
            trained=mean_of(trained).mean,
            difference=mean_of(trained - untrained),
            history_shots=test.examples_a_class(None),
            on_history=mean_of(test.answers(theirs, None)).mean,
            baseline=baseline.model.encoder.name,
            baseline_how=baseline.how,
        )

    @property
    def interval(self) -> tuple[float, float]:
        mean, margin = self.difference
        return max(mean - margin, -1.0), min(mean + margin, 1.0)

    @property
    def verdict(self) -> Literal["better", "worse", "unclear"]:
        low, high = self.interval
        return "better" if low > 0 else "worse" if high < 0 else "unclear"

    def table(self) -> list[str]:
        rows = [(self.untrained, self.shots, f"untrained ({self.baseline})")]
        rows.append((self.trained, self.shots, "with this model"))
        if self.history_shots >= 2 * self.shots:  # or the row would show only noise
            rows.append((self.on_history, self.history_shots, "untrained, fitted on the history"))
        return [
            f"  {accuracy:6.1%}  {shots:>3,} example{'s' * (shots > 1)} a class, {which}"
            for accuracy, shots, which in rows
        ]

    def conclusion(self) -> str:
        low, high = (100 * end for end in self.interval)
        change = (
            f"{100 * self.difference.mean:+z.1f} points (95% interval {low:+z.1f} to {high:+z.1f})"
        )
        return {
            "better": f"Use the model for new classes: {change}.",
            "unclear": f"No measurable gain: {change}. You can fit {self.baseline_how}.",
            "worse": f"The model is worse: {change}. Fit {self.baseline_how}.",
        }[self.verdict]
