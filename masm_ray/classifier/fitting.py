"""From examples and a corpus sample to the files of a classifier."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from masm_ray.classifier.distillation import distil
from masm_ray.classifier.features import Features
from masm_ray.classifier.inputs import Lesson
from masm_ray.classifier.teacher import Teacher
from masm_ray.episodes.names import ClassNames
from masm_ray.episodes.task import Task
from masm_ray.model import Model
from masm_ray.records import Columns
from masm_ray.storage.bundle import Bundle

Report = Callable[[str], None]


@torch.no_grad()
def fit_bundle(
    model: Model,
    lesson: Lesson,
    sample: list[str],
    features: Features,
    columns: Columns,
    report: Report,
) -> tuple[Bundle, Teacher]:
    model.method.check_classes(len(lesson.classes))
    report(
        f"Reading {len(lesson.texts):,} examples of {len(lesson.classes):,} classes"
        + (f" and {len(sample):,} corpus records" if sample else "")
    )
    task = task_of(model, lesson, sample, features)
    report("Fitting the teacher and its student")
    teacher, quality, logits = Teacher.fit(model, task, lesson.classes)
    student, teacher_share = distil(teacher, task, logits)
    report(f"At balanced effort, about {teacher_share:.1%} of new records will go to the teacher")
    counts = np.bincount(logits.argmax(1), minlength=task.classes)
    summary = {
        "classes": lesson.classes,
        "encoder": model.encoder.name,
        "method": model.method_name,
        "corpus_counts": counts.tolist(),
        "teacher_share": teacher_share,
        "quality": asdict(quality),
    }
    if columns.names:
        summary["columns"] = {"id": columns.id, "text": columns.text, "label": columns.label}
    files = {
        "summary.json": _as_json(summary),
        "examples.json": _as_json(asdict(lesson)),
        "features.safetensors": features.to_buffer(),
        "student.safetensors": student.to_buffer(),
    }
    return files | teacher.to_bundle(), teacher


def task_of(model: Model, lesson: Lesson, sample: list[str], features: Features) -> Task:
    labels = torch.tensor(lesson.labels, dtype=torch.long)
    names = ClassNames(lesson.descriptions, model.method.synonym_prototypes)
    encoded_names = names.encode(model.encoder, names.weights_from(lesson.texts, labels))
    return Task(
        examples=model.with_words(features.of_examples(lesson.texts)),
        labels=labels,
        names=model.with_words(encoded_names),
        unlabelled=model.with_words(features.of_corpus(sample)),
    )


def _as_json(content: dict[str, Any]) -> pa.Buffer:
    return pa.py_buffer(json.dumps(content, ensure_ascii=False, indent=1).encode())
