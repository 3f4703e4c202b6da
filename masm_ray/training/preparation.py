"""From a labelled corpus to an untrained model and its training data. It needs no Ray."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from masm_ray.encoders.base import Encoder
from masm_ray.encoders.words import WordEncoder
from masm_ray.episodes.labelled import LabelledTexts
from masm_ray.episodes.names import ClassNames
from masm_ray.evaluation.episodic import EpisodicTest
from masm_ray.methods import DEFAULT_METHOD
from masm_ray.model import Model
from masm_ray.records import Columns
from masm_ray.storage import Pattern
from masm_ray.text.class_names import describe_class
from masm_ray.training.checkpoint import Checkpoint, Point
from masm_ray.training.class_split import ClassSplit
from masm_ray.training.learner import EpisodeSpec, Learner
from masm_ray.training.loop import run_loop
from masm_ray.training.plan import Plan, encoder_for
from masm_ray.training.preprocessing import Preprocessor


class Preparation:
    """Reads and checks the data and settings. The arguments are the options of `masm train`."""

    def __init__(
        self,
        data: Pattern | LabelledTexts,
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
        if not isinstance(data, LabelledTexts):
            data = LabelledTexts.read(data, splits, columns or Columns(), seed, report)
        self._data, self._report = data, report
        encoder = encoder or encoder_for(method, vectors, data.spread_sample(), data.classes)
        self.plan = Plan.of(method, encoder, vectors, seed, settings)
        self.split = ClassSplit.of(data, splits, self.plan, report)
        if "max_steps" not in (settings or {}):
            self.plan = self.plan.shortened_for(self.split.train_shape, len(self.split.train.texts))

    def prepare(self) -> tuple[Model, EpisodeSpec, Preprocessor]:
        plan, names = self.plan, list(map(describe_class, self._data.classes))
        synonyms = plan.method_options.get("synonym_prototypes", False)
        model = self._untrained(ClassNames(names, synonyms).phrases)
        encoder, texts = model.encoder, self.split.train.texts
        unknown = self._once("unknown", lambda: {t for t in texts if not encoder.recognises(t)})
        self.split = self.split.without(unknown)
        model.trained_on = self.split.train.classes
        if model.method.reads_words and isinstance(encoder, WordEncoder):
            encoder.count_words(self.split.train.texts)
        preprocessor = self._once(
            "preprocessor", lambda: self._preprocessor(encoder), self._augmentation
        )
        return model, self._episode_spec(model.method.synonym_prototypes), preprocessor

    def _episode_spec(self, synonyms: bool) -> EpisodeSpec:
        config, seed, split, train = self.plan.config, self.plan.seed, self.split, self.split.train
        names = ClassNames(list(map(describe_class, train.classes)), synonyms)
        weights = self._once(
            "names", lambda: names.weights_from(train.texts, train.labels), synonyms
        )
        episodes = config.validation_episodes
        validation = EpisodicTest(split.val_sample(), split.val_shape, episodes, seed, synonyms)
        return EpisodeSpec(config, seed, split.train_shape, train.sizes, names, weights, validation)

    def learner(self, device: Any = "cpu") -> Learner:
        model, spec, preprocessor = self.prepare()
        texts = self.split.train.texts
        tokens = self._once(
            "variants",
            lambda: preprocessor.tokens(model.encoder, range(len(texts)), texts),
            self._augmentation,
        )
        return Learner(model.to(device), spec, tokens)

    def train_here(self, device: Any = "cpu") -> tuple[Model, list[Point]]:
        return train_unsaved(self.learner(device))

    @property
    def _augmentation(self) -> Hashable:
        config = self.plan.config
        return config.window_bytes, config.synonym_replacement, config.min_count

    # A grid overrides the methods below, to share their work between its runs.

    def _untrained(self, names: Sequence[str]) -> Model:
        return self.plan.build_model(self._data.texts, names)

    def _preprocessor(self, encoder: Encoder) -> Preprocessor:
        return Preprocessor.of(self.plan, self.split.train.texts, encoder)

    def _once[Made](self, step: str, make: Callable[[], Made], *settings: Hashable) -> Made:
        """A step that depends only on the training texts, the vocabulary and these settings."""
        return make()


def train_unsaved(learner: Learner) -> tuple[Model, list[Point]]:
    """Train in this process, saving nothing. Return the best model and the learning curve."""
    checkpoint = Checkpoint({})
    run_loop(learner, checkpoint, save=lambda checkpoint: None)
    learner.model.load_state_dict(checkpoint.best_weights, strict=False)
    return learner.model.for_inference(), checkpoint.curve
