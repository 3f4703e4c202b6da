"""The two halves of a fit: reading its files, and computing, which another host can do."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

from masm_ray.classifier.boilerplate import RepeatedPassages
from masm_ray.classifier.consultant import LanguageModel, with_writing
from masm_ray.classifier.examples import ExampleSet
from masm_ray.classifier.inputs import Examples, Labels, read_example_set
from masm_ray.classifier.sample import Corpus, beyond_sample, rereadable, sample_corpus
from masm_ray.classifier.stored import StoredClassifier
from masm_ray.config import FitConfig
from masm_ray.errors import MasmError
from masm_ray.records import Columns, Origin, label_key

if TYPE_CHECKING:
    from masm_ray.classifier.classifier import Classifier
    from masm_ray.classifier.teacher import Teacher
    from masm_ray.model import Model


@dataclass(frozen=True)
class FitInputs:
    """`more_records` reads the corpus again, if the student needs more than the sample."""

    examples: ExampleSet
    sample: list[str]
    more_records: Callable[[], list[str]]
    columns: Columns
    config: FitConfig

    @classmethod
    def read(
        cls,
        examples: Examples | None,
        corpus: Corpus | None,
        labels: Labels | None,
        multi_label: bool | None,
        columns: Columns | None,
        llm: LanguageModel | None,
        config: FitConfig | None,
        seed: int,
    ) -> Self:
        if seed < 0:
            raise MasmError(f"The seed must be 0 or more, not {seed}.")
        config = FitConfig.checked(asdict(config)) if config else FitConfig()
        columns = (columns or Columns()).where_present()
        labelled = read_example_set(examples, labels, columns, multi_label)
        corpus = rereadable(corpus, columns)
        sample = sample_corpus(corpus, columns, seed, config)
        if llm and llm.labels and not sample:
            raise MasmError("The language model is to label records, so give a corpus.")
        more = partial(beyond_sample, sample, corpus, columns, seed, config)
        return cls(labelled, sample, more, columns, config)

    def fit(
        self,
        choose_model: Callable[..., Model],
        llm: LanguageModel | None,
        reuse: Classifier | None,
        report: Callable[[str], None],
    ) -> tuple[StoredClassifier, Teacher]:
        """`choose_model` is given the samples of text that the encoder must be able to read."""
        from masm_ray.classifier.embedding_cache import EmbeddingCache
        from masm_ray.classifier.fitting import TaskEncoder, fit_stages
        from masm_ray.classifier.model_labels import with_labels_and_weights
        from masm_ray.text.language import main_language

        labelled, sample, config = self.examples, self.sample, self.config
        real = labelled.without(Origin.INVENTED)
        with llm.consult(report) if llm else nullcontext() as consultant:
            if consultant:
                labelled = with_writing(labelled, consultant, main_language(sample or real.texts))
            # A bad writer's slips into another language must not choose the encoder.
            texts = (real if sample or real.rows else labelled).texts
            model = choose_model(texts, labelled.class_texts, sample)
            model.method.check_classes(len(labelled.classes))
            _point_to_history(model, real, config, report)
            given = f"{len(labelled.rows):,} examples of {len(labelled.classes):,} classes"
            report(f"Reading {given}" + (f" and {len(sample):,} corpus records" if sample else ""))
            if labelled.multi_label:
                report("The classifier is multi-label: it gives a record every label that applies.")
            cache = reuse.cache_for(model) if reuse else EmbeddingCache(model.encoder)
            if passages := RepeatedPassages.fit(sample, real, cache, config):
                report("Many records share a long passage, such as a footer. It will be left out.")
            reader = TaskEncoder(model, cache, passages)
            labelled = with_labels_and_weights(
                labelled, reader, sample, consultant, llm.labels if llm else 0, config, report
            )
        stages = fit_stages(reader, labelled, sample, self.more_records, config, report)
        report(stages.deferral.describe(config))
        stored = StoredClassifier.of(stages, labelled, config, self.columns, cache.to_buffer())
        return stored, stages.teacher


def _point_to_history(
    model: Model, examples: ExampleSet, config: FitConfig, report: Callable[[str], None]
) -> None:
    """A model's own classes have a labelled history, which teaches far more as examples.

    Half of them are enough to go by, as training holds out up to half of a history's classes.
    """
    trained_on, classes = set(map(label_key, model.trained_on)), len(examples.classes)
    known = sum(label_key(str(label)) in trained_on for label in examples.classes)
    if 2 * known >= classes and len(examples.rows) < config.few_and_many[1] * classes:
        report(
            f"The model was trained on {known:,} of these {classes:,} classes. If its history has "
            "more examples of them, fitting on those usually gains more than --model: "
            "masm fit HISTORY --corpus RECORDS --out CLASSIFIER"
        )
