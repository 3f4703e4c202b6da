"""The stages of a fit, in order: teacher, calibrator, novelty detector, student, deferral."""

from dataclasses import dataclass

import torch

from masm_ray.classifier.cross_validation import cross_validate
from masm_ray.classifier.deferral import DeferralPolicy
from masm_ray.classifier.distillation import distil
from masm_ray.classifier.embedding_cache import EmbeddingCache
from masm_ray.classifier.examples import ExampleSet
from masm_ray.classifier.forecast import calibrate_teacher
from masm_ray.classifier.novelty import NoveltyDetector
from masm_ray.classifier.quality import Quality
from masm_ray.classifier.student import Student
from masm_ray.classifier.teacher import Teacher
from masm_ray.config import FitConfig
from masm_ray.episodes.names import ClassNames
from masm_ray.episodes.task import Task
from masm_ray.model import Model


@dataclass(frozen=True)
class Stages:
    teacher: Teacher
    student: Student
    deferral: DeferralPolicy
    quality: Quality
    corpus_counts: list[int]  # how many records of the sample the teacher put in each class


@torch.no_grad()
def fit_stages(model: Model, task: Task, examples: ExampleSet, config: FitConfig) -> Stages:
    scorer, corpus_scores = model.method.adapt_and_score(task, config)
    held_out = cross_validate(model.method, scorer, task, examples.labelled_by_people, config)
    calibrator = calibrate_teacher(scorer, task, corpus_scores.numpy(), held_out, config)
    novelty = NoveltyDetector.fit(scorer, task, config)
    teacher = Teacher(model, scorer, calibrator, novelty)
    student, test = distil(teacher, task, corpus_scores.numpy(), config)
    deferral = DeferralPolicy.fit(test, config)

    quality = Quality.of(examples.classes, held_out, calibrator)
    counts = corpus_scores.argmax(1).bincount(minlength=task.classes).tolist()
    return Stages(teacher, student, deferral, quality, counts)


def encode_task(
    model: Model, examples: ExampleSet, sample: list[str], cache: EmbeddingCache
) -> Task:
    targets = torch.from_numpy(examples.targets())
    names = ClassNames(examples.class_texts, model.method.synonym_prototypes)
    synonym_weights = names.weights_from(examples.texts, targets.argmax(1))
    return Task(
        examples=model.with_words(cache.encode_examples(examples.texts)),
        targets=targets,
        weights=torch.tensor([example.weight for example in examples.rows], dtype=torch.float32),
        names=model.with_words(names.encode(model.encoder, synonym_weights)),
        unlabelled=model.with_words(cache.encode_corpus(sample)),
    )
