"""The one object that Python, bulk runs and the endpoint all classify with."""

import json
from collections.abc import Callable
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.classifier.answers import Detail, Evidence, answer_columns
from masm_ray.classifier.inputs import Corpus, Examples, Labels, Lesson, read_lesson, sample_corpus
from masm_ray.classifier.quality import Quality
from masm_ray.classifier.reasons import Reasons
from masm_ray.classifier.student import Student, choose, sureness
from masm_ray.classifier.texts import texts_in
from masm_ray.effort import Effort
from masm_ray.errors import MasmError
from masm_ray.records import Columns
from masm_ray.records.limits import MAX_TEXT_CHARACTERS
from masm_ray.storage import Pattern
from masm_ray.storage.bundle import Bundle, bundle_version, load_bundle, save_bundle
from masm_ray.text.terms import Array, Texts, raw_bytes

if TYPE_CHECKING:
    from masm_ray.classifier.features import Features
    from masm_ray.classifier.teacher import Teacher
    from masm_ray.episodes.task import Encoded
    from masm_ray.model import Model

FORMAT_VERSION = 1
_LOGITS_AT_ONCE = 1 << 20


class Classifier:
    """A teacher and its distilled student, for one set of classes.

    >>> classifier = Classifier.fit({"rent": ["My landlord kept the deposit."], "wages": []})
    >>> classifier.predict(["My employer has not paid me since May."])["label"].to_pylist()
    ['wages']
    """

    def __init__(self, bundle: Bundle, version: str, teacher: "Teacher | None" = None) -> None:
        summary = json.loads(bundle["summary.json"].to_pybytes())
        self.version = version
        self.classes: list[str] = summary["classes"]
        self.encoder_name: str = summary["encoder"]
        self.quality = Quality(**summary["quality"])
        self.corpus_counts = dict(zip(self.classes, summary["corpus_counts"], strict=True))
        self.columns = Columns(**summary.get("columns", {}))
        self._bundle = bundle
        self._labels = pa.array(self.classes, pa.string())
        self._student = Student.from_buffer(bundle["student.safetensors"])
        self._teacher = teacher
        self._teacher_lock = Lock()

    @classmethod
    def fit(
        cls,
        examples: Examples | None = None,
        corpus: Corpus | None = None,
        labels: Labels | None = None,
        *,
        columns: Columns | None = None,
        encoder: str | None = None,
        model: "Model | Pattern | None" = None,
        seed: int = 0,
        reuse: "Classifier | None" = None,
        report: Callable[[str], None] | None = None,
    ) -> Self:
        """Learn the classes of `examples`. The same inputs and seed give the same classifier.

        Args:
            examples: a path, a mapping of each label to its texts, or (text, label) pairs.
            corpus: a path or texts, unlabelled, like those to classify. A sample is used.
            labels: a path, or a mapping of labels to descriptions. It may add classes.
            columns: which columns to read, in the files that have them. The classifier keeps these
                names, and looks for them in the records that it is given later.
            encoder: a sentence-transformers name or folder. By default the text decides.
            model: a trained model or its path, instead of `encoder`.
            seed: chooses the corpus sample.
            reuse: an earlier classifier. Texts that it has read are not encoded again.
            report: is told of each stage.
        """
        if seed < 0:
            raise MasmError(f"The seed must be 0 or more, not {seed}.")
        columns = (columns or Columns()).where_present()
        lesson = read_lesson(examples, labels, columns)
        sample = sample_corpus(corpus, columns, seed)
        from masm_ray.classifier.features import Features
        from masm_ray.classifier.fitting import fit_bundle
        from masm_ray.model import Model

        report = report or (lambda message: None)
        opened = Model.chosen(model, encoder, report, lesson.texts, lesson.descriptions, sample)
        features = reuse._features_for(opened) if reuse else Features(opened.encoder)
        bundle, teacher = fit_bundle(opened, lesson, sample, features, columns, report)
        return cls(bundle, bundle_version(bundle), teacher)

    def predict(
        self,
        texts: Texts,
        effort: Effort | str = Effort.BALANCED,
        top_k: int = 1,
        reasons: bool = False,
    ) -> pa.Table:
        """One row a text: `label`, `confidence`, `status`, `novelty` and `answered_by`.

        `texts` is a text, a sequence of them, or a table with a column of text.
        `top_k` adds `label_2`, `confidence_2` and so on. `reasons` adds `words` and
        `nearest_examples`. A text with no letter or digit, or over a million characters, is
        `rejected` and gets no label. No answer depends on the other texts.
        """
        if effort not in list(Effort):
            raise MasmError(f"The effort must be one of {', '.join(Effort)}, not '{effort}'.")
        detail = Detail(top_k, reasons)
        detail.check()
        array = texts_in(texts, self.columns)
        step = _LOGITS_AT_ONCE // len(self.classes)
        parts = (array[at : at + step] for at in range(0, max(len(array), 1), step))
        return pa.concat_tables(self._answer(part, effort, detail) for part in parts)

    def ask_student(
        self, texts: pa.LargeStringArray, effort: Effort | str, detail: Detail
    ) -> tuple[pa.Table, Array]:
        """The first half of `predict`: the student's answers, and which of them it doubts."""
        logits, newness, familiar = self._student.read(texts)
        choices, rejected = choose(logits), np.isnan(familiar) | _too_long(texts)
        doubt = {"fast": -np.inf, "balanced": self._student.doubt, "thorough": np.inf}[effort]
        doubted = (sureness(choices.lead, familiar) <= doubt) & ~rejected
        evidence = Evidence(logits, choices, newness, self._student.strangeness(familiar), rejected)
        return self._table(texts, evidence, "student", detail), doubted

    def ask_teacher(self, records: "Encoded", detail: Detail) -> pa.Table:
        """The second half, for doubted texts that the teacher's encoder has read."""
        logits, (newness, strangeness) = self.teacher.score(records), self.teacher.novelty(records)
        # The teacher can read new words, so they alone call for a review and no more.
        by_wording = self._student.strangeness(self._student.read(records.texts).familiar)
        strangeness = np.maximum(strangeness, by_wording.clip(max=-0.05))
        evidence = Evidence(
            logits, choose(logits), newness, strangeness, np.zeros(len(logits), bool)
        )
        return self._table(records.texts, evidence, "teacher", detail)

    def _answer(self, texts: pa.LargeStringArray, effort: Effort | str, detail: Detail) -> pa.Table:
        answers, doubted = self.ask_student(texts, effort, detail)
        if not doubted.any():
            return answers
        second = [self.ask_teacher(p, detail) for p in self.teacher.encode(texts.filter(doubted))]
        rows = np.where(doubted, len(texts) + doubted.cumsum() - 1, np.arange(len(texts)))
        return pa.concat_tables([answers, *second]).take(rows)

    def _table(
        self, texts: pa.LargeStringArray, evidence: Evidence, answerer: str, detail: Detail
    ) -> pa.Table:
        curve = self._student.curve if answerer == "student" else self.teacher.curve
        columns = answer_columns(evidence, self._labels, curve, answerer, detail.top_k)
        if detail.reasons:
            columns |= self._reasons.columns(texts, evidence.choices.best, evidence.rejected)
        return pa.table(columns)

    def suggest(
        self, corpus: Corpus, count: int, *, columns: Columns | None = None, seed: int = 0
    ) -> list[str]:
        """The records of a corpus most worth labelling next, best first.

        With the corpus and seed of `fit`, the encoder has nothing new to read.
        """
        from masm_ray.classifier.fitting import task_of
        from masm_ray.classifier.suggestion import suggest

        sample = sample_corpus(corpus, (columns or Columns()).or_else(self.columns), seed)
        model = self.teacher.model
        task = task_of(model, self.lesson, sample, self._features_for(model))
        return suggest(model.method, task, count)

    def _features_for(self, model: "Model") -> "Features":
        """With this classifier's vectors, if they are that model's."""
        from masm_ray.classifier.features import Features
        from masm_ray.classifier.teacher import model_files

        files = model_files(model)
        same = all(name in self._bundle and self._bundle[name] == files[name] for name in files)
        return Features(model.encoder, self._bundle["features.safetensors"] if same else None)

    @cached_property
    def lesson(self) -> Lesson:
        """The classes and examples that it was fitted on."""
        return Lesson(**json.loads(self._bundle["examples.json"].to_pybytes()))

    @cached_property
    def _reasons(self) -> Reasons:
        return Reasons(self._student, self.lesson)

    @property
    def teacher(self) -> "Teacher":
        """Built on first use: `fast` effort never imports torch."""
        with self._teacher_lock:
            if self._teacher is None:
                from masm_ray.classifier.teacher import Teacher, model_files

                self._teacher = Teacher.from_bundle(self._bundle)
                # Classifiers of one model then hold one copy of its files.
                self._bundle = self._bundle | model_files(self._teacher.model)
            return self._teacher

    @property
    def own_bytes(self) -> int:
        """The size of its files, less those of its model."""
        return sum(file.size for name, file in self._bundle.items() if "/" not in name)

    def save(self, where: Pattern) -> None:
        """Write a self-contained folder, local or on S3, replacing an earlier one atomically."""
        save_bundle(self._bundle, where, "classifier", FORMAT_VERSION)

    @classmethod
    def load(cls, where: Pattern) -> Self:
        return cls(*load_bundle(where, "classifier", FORMAT_VERSION))

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel to Ray's workers as buffers, which they share without a copy."""
        return type(self), (self._bundle, self.version)

    def __repr__(self) -> str:
        return f"<Classifier {self.version}: {len(self.classes)} classes>"


def _too_long(texts: pa.LargeStringArray) -> Any:
    # Bytes are free to count, and never fewer than characters.
    if np.diff(raw_bytes(texts)[1]).max(initial=0) <= MAX_TEXT_CHARACTERS:
        return False
    return pc.utf8_length(texts).to_numpy() > MAX_TEXT_CHARACTERS
