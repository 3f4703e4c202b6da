"""From a labelled corpus to an untrained model and what it will be taught. It needs no Ray."""

from collections.abc import Callable, Mapping
from typing import Any

from masm_ray.encoders.words import WordEncoder
from masm_ray.episodes.labelled import LabelledTexts
from masm_ray.episodes.names import ClassNames
from masm_ray.methods import DEFAULT_METHOD
from masm_ray.model import Model
from masm_ray.records import Columns
from masm_ray.storage import Pattern
from masm_ray.text.class_names import describe_class
from masm_ray.training.checkpoint import Checkpoint, Point
from masm_ray.training.course import Course
from masm_ray.training.learner import Learner
from masm_ray.training.loop import run_loop
from masm_ray.training.plan import Plan, encoder_for
from masm_ray.training.preprocessing import Preprocessor
from masm_ray.training.syllabus import Syllabus


class Preparation:
    def __init__(
        self,
        data: Pattern,
        *,
        method: str = DEFAULT_METHOD,
        encoder: str | None = None,
        vectors: str | None = None,
        splits: Pattern | None = None,
        settings: Mapping[str, Any] | None = None,
        seed: int = 0,
        columns: Columns | None = None,
        report: Callable[[str], None] = lambda message: None,
    ) -> None:
        self._report = report
        self._data = LabelledTexts.read(data, splits, columns or Columns(), seed, report)
        samples = (self._data.spread_sample(), self._data.classes)
        encoder = encoder or encoder_for(method, vectors, *samples)
        self.plan = Plan.of(method, encoder, vectors, seed, settings)
        self.course = Course.split(self._data, splits, self.plan.recipe, seed, report)
        if "max_steps" not in (settings or {}):
            shape, texts = self.course.train_shape, self.course.train.texts
            self.plan = self.plan.shortened_for(shape, len(texts))

    def prepare(self) -> tuple[Model, Syllabus, Preprocessor]:
        plan, names = self.plan, list(map(describe_class, self._data.classes))
        synonyms = plan.method_options.get("synonym_prototypes", False)
        model = plan.build_model(self._data.texts, ClassNames(names, synonyms).phrases)
        self.course = self.course.readable_by(model.encoder, plan.recipe, self._report)
        model.trained_on = self.course.train.classes
        if model.method.reads_words and isinstance(model.encoder, WordEncoder):
            model.encoder.count_words(self.course.train.texts)
        preprocessor = Preprocessor.of(plan, self.course.train.texts, model.encoder)
        return model, Syllabus.of(plan, self.course, model.method), preprocessor

    def learner(self, device: Any = "cpu") -> Learner:
        model, syllabus, preprocessor = self.prepare()
        texts = self.course.train.texts
        tokens = preprocessor.tokens(model.encoder, range(len(texts)), texts)
        return Learner(model.to(device), syllabus, tokens)

    def train_here(self, device: Any = "cpu") -> tuple[Model, list[Point]]:
        """The best model and the validation curve, in this process and with no checkpoint."""
        learner, checkpoint = self.learner(device), Checkpoint({})
        run_loop(learner, checkpoint, keep=lambda checkpoint: None)
        learner.model.load_state_dict(checkpoint.best_weights, strict=False)
        return learner.model.for_inference(), checkpoint.curve
