"""The stages of a fit, in order: teacher, calibrator, novelty detector, student, deferral."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc
import torch
from torch.nn.functional import normalize

from masm_ray.classifier.boilerplate import RepeatedPassages
from masm_ray.classifier.cross_validation import HeldOut, cross_validate
from masm_ray.classifier.deferral import DeferralPolicy
from masm_ray.classifier.distillation import distil
from masm_ray.classifier.embedding_cache import EmbeddingCache
from masm_ray.classifier.examples import ExampleSet
from masm_ray.classifier.match import Match, matched_top
from masm_ray.classifier.multi_label import LabelCalibrator, chosen_labels, micro_f1
from masm_ray.classifier.novelty import NoveltyDetector
from masm_ray.classifier.parent_calibration import ParentCalibrator
from masm_ray.classifier.quality import Quality
from masm_ray.classifier.student import Student
from masm_ray.classifier.teacher import Teacher
from masm_ray.classifier.teacher_calibration import calibrate_teacher
from masm_ray.config import FitConfig
from masm_ray.episodes.names import ClassNames
from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import Method, Scorer
from masm_ray.model import Model
from masm_ray.records import Origin
from masm_ray.text.class_names import class_path, describe_class
from masm_ray.text.terms import Array, as_arrow

_MIN_RECORDS_TO_ESTIMATE = 30
_PARENT_NAME_WEIGHT = 0.5
# Groups are found in the two views, so their typical records make those agree more than they are
# right. Chosen on the corpora of five tasks, with each group named after most of its rows.
_AGREEMENT_OF_GROUPS = 0.7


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

        def encoded(class_texts: list[str]) -> Encoded:
            names = ClassNames(class_texts, model.method.synonym_prototypes)
            return names.encode(model.encoder, names.weights_from(texts, targets.argmax(1)))

        names, families = encoded(examples.class_texts), None
        if examples.hierarchy:
            # In a whole path, a long parent would drown the few words that tell siblings apart.
            paths = [class_path(str(label)) for label in examples.classes]
            own = map(describe_class, (p[-1] for p in paths), examples.descriptions, strict=True)
            above = [describe_class(" ".join(path[:-1] or path)) for path in paths]
            vectors = encoded(list(own)).vectors + _PARENT_NAME_WEIGHT * encoded(above).vectors
            names = replace(names, vectors=normalize(vectors))
            families = torch.from_numpy(examples.hierarchy.families).long()
        return Task(
            examples=model.with_words(self.cache.encode_examples(texts)),
            targets=targets,
            weights=torch.from_numpy(examples.weights()),
            names=model.with_words(names),
            unlabelled=model.with_words(self.cache.encode_corpus(self._own(sample))),
            origins=np.array([row.origin for row in examples.rows], str),
            multi_label=examples.multi_label,
            families=families,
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
    if examples.from_groups:
        discounted = _AGREEMENT_OF_GROUPS * config.accuracy_per_agreement
        config = replace(config, accuracy_per_agreement=discounted)
    report("Fitting an accurate model (the teacher), then a fast copy of it (the student)")
    scorer, adapted = method.adapt_and_score(task, config)
    scores = adapted.numpy()
    held_out, unseen = as_if_unseen(method, scorer, task, scores, config)
    fresh = _testable_records(task, config)
    on_fresh = replace(task, unlabelled=task.unlabelled.take(torch.from_numpy(fresh)))
    teacher, accuracy, f1 = _calibrated(
        encoder.model, scorer, on_fresh, unseen[fresh], held_out, config
    )
    if hierarchy := examples.hierarchy:
        sharper = config.parent_sharpening * teacher.calibrator.inverse_temperature
        teacher = replace(teacher, parent_calibrator=ParentCalibrator(sharper))

    student, test = distil(teacher, task, scores, fresh, unseen[fresh], hierarchy, config)
    if test and test.regret.mean() >= config.more_records_from_loss and (more := more_records()):
        report(f"The teacher is labelling {len(more):,} more records for the student")
        records = encoder.records(more)
        larger = replace(task, unlabelled=Encoded.join(task.unlabelled, records))
        scores = np.vstack([scores, teacher.score(records)])
        student, test = distil(teacher, larger, scores, fresh, unseen[fresh], hierarchy, config)
    student = replace(student, repeated_passages=encoder.passages)

    quality = Quality.of(examples.classes, held_out, teacher.calibrator, accuracy, f1)
    counts = adapted.argmax(1).bincount(minlength=task.classes).tolist()
    if labels := teacher.label_calibrator:
        counts = chosen_labels(labels.probabilities(adapted.numpy()), config).sum(0).tolist()
    if not task.is_from(Origin.PERSON).all():
        # A language model lifts the teacher more than the student, which must not slow bulk runs.
        config = replace(config, tolerated_loss=config.tolerated_loss_with_llm)
    return Stages(teacher, student, DeferralPolicy.fit(test, config), quality, counts)


def as_if_unseen(
    method: Method, scorer: Scorer, task: Task, scores: Array, config: FitConfig
) -> tuple[HeldOut, Array]:
    """Held-out scores for people's examples, and for the corpus, given its `scores`.

    The records that a model labelled are the hard ones, so no test of the corpus can leave them
    out. They are scored with their labels hidden, and those labels are never taken for answers.
    """
    by_people, by_model = (task.is_from(each).numpy() for each in (Origin.PERSON, Origin.MODEL))
    place = pc.index_in(task.examples.texts, task.unlabelled.texts).fill_null(-1).to_numpy()
    asked = by_model & (place >= 0)
    testable = np.flatnonzero(by_people | asked).tolist()
    every = replace(config, held_out_examples=len(testable)) if asked.any() else config
    held_out, unseen = cross_validate(method, scorer, task, testable, every), scores.copy()
    records = held_out.only(asked)
    unseen[place[records.rows]] = records.scores
    return held_out.only(by_people), unseen


def without_model_labels(task: Task) -> Task:
    return task.with_examples((~task.is_from(Origin.MODEL)).nonzero()[:, 0])


def _testable_records(task: Task, config: FitConfig) -> Array:
    """The corpus's rows that can stand for new records. Its copies of examples are too easy."""
    fresh = without_model_labels(task).fresh_rows()
    return fresh if len(fresh) >= config.min_corpus_records else np.arange(len(task.unlabelled))


def _calibrated(
    model: Model, scorer: Scorer, task: Task, scores: Array, held_out: HeldOut, config: FitConfig
) -> tuple[Teacher, float | None, float | None]:
    """The teacher, its accuracy on the corpus if there is enough of one, and any micro-F1."""
    novelty, records = NoveltyDetector.fit(scorer, task, config), len(scores)
    unseen = Encoded.join(task.unlabelled, task.examples.take(torch.from_numpy(held_out.rows)))
    scores, closeness = (
        np.vstack([scores, held_out.scores]),
        novelty.score(scorer, unseen).closeness,
    )
    match = Match.fit(scores, closeness, config)
    on_corpus = matched_top(match, scores[:records], closeness[:records])
    on_examples = matched_top(match, held_out.scores, closeness[records:])
    typical = scores if len(scores) else scorer.score(task.names).numpy()
    top = on_examples if len(held_out) else on_corpus
    calibrator = calibrate_teacher(typical, held_out, top, task, config)
    enough = records >= _MIN_RECORDS_TO_ESTIMATE and len(held_out)
    accuracy = float(calibrator.confidence(on_corpus).mean()) if enough else None
    labels, f1 = None, None
    if task.multi_label:
        labels, guessed = LabelCalibrator.of_teacher(
            task, typical, held_out, calibrator.ceiling, config
        )
        if len(held_out):
            f1 = micro_f1(chosen_labels(guessed, config), held_out.targets > 0)
    return Teacher(model, scorer, calibrator, novelty, match, labels), accuracy, f1
