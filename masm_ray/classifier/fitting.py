"""The stages of a fit, in order: teacher, calibrator, novelty detector, student, deferral."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc
import torch

from masm_ray.classifier.boilerplate import RepeatedPassages
from masm_ray.classifier.calibration import Top
from masm_ray.classifier.cross_validation import HeldOut, cross_validate
from masm_ray.classifier.deferral import DeferralPolicy
from masm_ray.classifier.distillation import distil
from masm_ray.classifier.embedding_cache import EmbeddingCache
from masm_ray.classifier.examples import ExampleSet
from masm_ray.classifier.match import Match, matched_top
from masm_ray.classifier.novelty import NoveltyDetector
from masm_ray.classifier.quality import Quality
from masm_ray.classifier.student import Student
from masm_ray.classifier.teacher import Teacher
from masm_ray.classifier.teacher_calibration import calibrate_teacher
from masm_ray.config import FitConfig
from masm_ray.episodes.names import ClassNames
from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import Scorer
from masm_ray.model import Model
from masm_ray.records import Origin
from masm_ray.text.terms import Array, as_arrow

_MIN_RECORDS_TO_ESTIMATE = 30


@dataclass(frozen=True)
class Stages:
    teacher: Teacher
    student: Student
    deferral: DeferralPolicy
    quality: Quality
    corpus_counts: list[int]  # how many records of the sample the teacher put in each class


@dataclass(frozen=True)
class TaskEncoder:
    """Encodes the texts of a fit, less the passages that are boilerplate in them."""

    model: Model
    cache: EmbeddingCache
    passages: RepeatedPassages | None = None

    def task(self, examples: ExampleSet, sample: list[str]) -> Task:
        model, texts = self.model, self._own(examples.texts)
        targets = torch.from_numpy(examples.targets())
        names = ClassNames(examples.class_texts, model.method.synonym_prototypes)
        synonym_weights = names.weights_from(texts, targets.argmax(1))
        return Task(
            examples=model.with_words(self.cache.encode_examples(texts)),
            targets=targets,
            weights=torch.from_numpy(examples.weights()),
            names=model.with_words(names.encode(model.encoder, synonym_weights)),
            unlabelled=model.with_words(self.cache.encode_corpus(self._own(sample))),
            origins=np.array([row.origin for row in examples.rows], str),
        )

    def records(self, texts: list[str]) -> Encoded:
        return self.cache.encode_examples(self._own(texts))

    def _own(self, texts: list[str]) -> list[str]:
        return self.passages.cut_from(as_arrow(texts)).to_pylist() if self.passages else texts


@torch.no_grad()
def fit_stages(
    encoder: TaskEncoder,
    examples: ExampleSet,
    sample: list[str],
    more_records: Callable[[], list[str]],
    config: FitConfig,
    report: Callable[[str], None],
) -> Stages:
    """`more_records` gives corpus records beyond the sample, if the student needs them."""
    task, method = encoder.task(examples, sample), encoder.model.method
    report("Fitting an accurate model (the teacher), then a fast copy of it (the student)")
    scorer, adapted = method.adapt_and_score(task, config)
    scores = adapted.numpy()
    real = np.flatnonzero(~task.is_from(Origin.INVENTED)).tolist()
    held_out = cross_validate(method, scorer, task, real, config)
    fresh = _testable_records(task, config)
    on_fresh = replace(task, unlabelled=task.unlabelled.take(torch.from_numpy(fresh)))
    teacher, top = _calibrated(encoder.model, scorer, on_fresh, scores[fresh], held_out, config)
    confidence = teacher.calibrator.confidence(top)
    accuracy = _corpus_accuracy(confidence, on_fresh.unlabelled, task, held_out)
    people = held_out.only(task.is_from(Origin.PERSON).numpy())
    quality = Quality.of(examples.classes, people, teacher.calibrator, accuracy)

    student, test = distil(teacher, task, scores, fresh, config)
    if test and test.regret.mean() >= config.more_records_from_loss and (more := more_records()):
        report(f"The teacher is labelling {len(more):,} more records for the student")
        records = encoder.records(more)
        larger = replace(task, unlabelled=Encoded.join(task.unlabelled, records))
        scores = np.vstack([scores, teacher.score(records)])
        student, test = distil(teacher, larger, scores, fresh, config)
    student = replace(student, repeated_passages=encoder.passages)

    counts = adapted.argmax(1).bincount(minlength=task.classes).tolist()
    return Stages(teacher, student, DeferralPolicy.fit(test, config), quality, counts)


def _testable_records(task: Task, config: FitConfig) -> Array:
    """The corpus's rows that can stand for new records. Its copies of examples are too easy."""
    fresh = task.fresh_rows()
    return fresh if len(fresh) >= config.min_corpus_records else np.arange(len(task.unlabelled))


def _calibrated(
    model: Model, scorer: Scorer, task: Task, scores: Array, held_out: HeldOut, config: FitConfig
) -> tuple[Teacher, Top]:
    """The teacher, and its answers to the corpus and then to the held-out examples."""
    novelty, records = NoveltyDetector.fit(scorer, task, config), len(scores)
    unseen = Encoded.join(task.unlabelled, task.examples.take(torch.from_numpy(held_out.rows)))
    scores = np.vstack([scores, held_out.scores])
    closeness = novelty.score(scorer, unseen).closeness
    match = Match.fit(scores, closeness, config)
    by_people = task.is_from(Origin.PERSON).numpy()
    people = held_out.only(by_people)
    on_people = matched_top(match, people.scores, closeness[records:][by_people[held_out.rows]])
    typical = scores if len(scores) else scorer.score(task.names).numpy()
    calibrator = calibrate_teacher(typical, people, on_people, task, config)
    return Teacher(model, scorer, calibrator, novelty, match), matched_top(match, scores, closeness)


def _corpus_accuracy(
    confidence: Array, corpus: Encoded, task: Task, held_out: HeldOut
) -> float | None:
    """The mean confidence in `corpus`, given that in each record and then each held-out example.

    The records that a model labelled are often the hard ones. So they count too, as they were
    scored when held out, though their labels do not.
    """
    by_model = task.examples.texts.filter(task.is_from(Origin.MODEL).numpy())
    in_corpus = pc.is_in(by_model, task.unlabelled.texts)
    was_asked = np.asarray(pc.is_in(task.examples.texts, by_model.filter(in_corpus)))
    scored = was_asked[held_out.rows]
    weights = np.concatenate(
        [
            ~np.asarray(pc.is_in(corpus.texts, by_model)),
            scored * was_asked.sum() / max(scored.sum(), 1),
        ]
    )
    enough = weights.sum() >= _MIN_RECORDS_TO_ESTIMATE
    return float(np.average(confidence, weights=weights)) if enough else None
