"""From examples and a corpus sample to the files of a classifier."""

import json
from collections.abc import Callable

import pyarrow as pa
import torch

from masm_ray.classifier.distillation import distil
from masm_ray.classifier.inputs import Lesson
from masm_ray.classifier.teacher import Teacher
from masm_ray.encoders.hub import ENGLISH_ENCODER, default_encoder
from masm_ray.episodes.names import ClassNames
from masm_ray.episodes.task import Encoded, Task
from masm_ray.errors import MasmError
from masm_ray.model import Model
from masm_ray.storage import Pattern
from masm_ray.storage.bundle import Bundle
from masm_ray.text.excerpts import excerpts
from masm_ray.text.terms import as_arrow

Report = Callable[[str], None]


def open_model(
    model: Model | Pattern | None,
    encoder: str | None,
    lesson: Lesson,
    sample: list[str],
    report: Report,
) -> Model:
    if model is not None and encoder is not None:
        raise MasmError("A model has its own encoder, so give a model or an encoder, not both.")
    if model is not None:
        opened = model if isinstance(model, Model) else Model.load(model)
        report(f"Using the {opened.method_name} model, on {opened.encoder.name}")
        return opened.for_inference()
    if encoder is None:
        encoder = default_encoder(lesson.texts, lesson.descriptions, sample)
        kind = "English" if encoder == ENGLISH_ENCODER else "multilingual"
        report(f"Using the {kind} encoder {encoder}")
    else:
        report(f"Using the encoder {encoder}")
    return Model.pretrained(encoder).for_inference()


@torch.no_grad()
def fit_bundle(
    model: Model, lesson: Lesson, sample: list[str], report: Report
) -> tuple[Bundle, Teacher]:
    report(
        f"Reading {len(lesson.texts):,} examples of {len(lesson.classes):,} classes"
        + (f" and {len(sample):,} corpus records" if sample else "")
    )
    labels = torch.tensor(lesson.labels, dtype=torch.long)
    names = ClassNames(lesson.descriptions, model.method.synonym_prototypes)
    affordable = excerpts(sample, model.encoder.bytes_a_minute)
    task = Task(
        examples=Encoded.by(model.encoder, lesson.texts),
        labels=labels,
        names=names.encode(model.encoder, names.weights_from(lesson.texts, labels)),
        unlabelled=Encoded(as_arrow(sample), model.encoder.embed(affordable)),
    )
    report("Fitting the teacher and its student")
    teacher = Teacher.fit(model, task)
    seen = Encoded.join(task.unlabelled, task.examples, task.names)
    student, teacher_share = distil(seen.texts, teacher.score(seen), len(sample))
    report(f"At balanced effort, about {teacher_share:.1%} of new records will go to the teacher")
    summary = {
        "classes": lesson.classes,
        "encoder": model.encoder.name,
        "method": model.method_name,
        "examples": len(lesson.texts),
        "corpus_sample": len(sample),
        "teacher_share": teacher_share,
    }
    files = {
        "summary.json": pa.py_buffer(json.dumps(summary, ensure_ascii=False, indent=2).encode()),
        "student.safetensors": student.to_buffer(),
    }
    return files | teacher.to_bundle(), teacher
