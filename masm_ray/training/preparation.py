"""From a labelled corpus to an untrained model and its training data. It needs no Ray."""

from collections.abc import Callable, Mapping
from typing import Any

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
        model = plan.build_model(self._data.texts, ClassNames(names, synonyms).phrases)
        self.split = self.split.without_unknown_texts(model.encoder)
        train = self.split.train
        model.trained_on = train.classes
        if model.method.reads_words and isinstance(model.encoder, WordEncoder):
            model.encoder.count_words(train.texts)
        preprocessor = Preprocessor.of(plan, train.texts, model.encoder)
        return model, self._episode_spec(model.method.synonym_prototypes), preprocessor

    def _episode_spec(self, synonyms: bool) -> EpisodeSpec:
        config, seed, split, train = self.plan.config, self.plan.seed, self.split, self.split.train
        names = ClassNames(list(map(describe_class, train.classes)), synonyms)
        weights = names.weights_from(train.texts, train.labels)
        episodes = config.validation_episodes
        validation = EpisodicTest(split.val_sample(), split.val_shape, episodes, seed, synonyms)
        return EpisodeSpec(config, seed, split.train_shape, train.sizes, names, weights, validation)

    def learner(self, device: Any = "cpu") -> Learner:
        model, spec, preprocessor = self.prepare()
        texts = self.split.train.texts
        tokens = preprocessor.tokens(model.encoder, range(len(texts)), texts)
        return Learner(model.to(device), spec, tokens)

    def train_here(self, device: Any = "cpu") -> tuple[Model, list[Point]]:
        """Train in this process, saving nothing. Return the best model and the learning curve."""
        learner, checkpoint = self.learner(device), Checkpoint({})
        run_loop(learner, checkpoint, save=lambda checkpoint: None)
        learner.model.load_state_dict(checkpoint.best_weights, strict=False)
        return learner.model.for_inference(), checkpoint.curve
