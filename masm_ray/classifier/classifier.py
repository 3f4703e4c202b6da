"""The one object that Python, bulk runs and the endpoint all classify with."""

import json
from collections.abc import Callable
from threading import Lock
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.classifier.inputs import Corpus, Examples, Labels, read_lesson, sample_corpus
from masm_ray.classifier.student import Student, choose, sureness
from masm_ray.effort import Effort
from masm_ray.errors import MasmError
from masm_ray.records import Columns
from masm_ray.records.limits import MAX_TEXT_CHARACTERS
from masm_ray.storage import Pattern
from masm_ray.storage.bundle import Bundle, bundle_version, load_bundle, save_bundle
from masm_ray.text.terms import Array, Texts, as_arrow, raw_bytes

if TYPE_CHECKING:
    from masm_ray.classifier.teacher import Teacher
    from masm_ray.episodes.task import Encoded
    from masm_ray.model import Model

FORMAT_VERSION = 1
_LOGITS_AT_ONCE = 1 << 20
_STATUSES = pa.array(["ok", "rejected"])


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
        self._bundle = bundle
        self._labels = pa.array(self.classes, pa.string())
        self._student = Student.from_buffer(bundle["student.safetensors"])
        self._teacher = teacher
        self._teacher_lock = Lock()

    @classmethod
    def fit(
        cls,
        examples: Examples,
        corpus: Corpus | None = None,
        labels: Labels | None = None,
        *,
        columns: Columns | None = None,
        encoder: str | None = None,
        model: "Model | Pattern | None" = None,
        seed: int = 0,
        report: Callable[[str], None] | None = None,
    ) -> Self:
        """Learn the classes of `examples`. The same inputs and seed give the same classifier.

        Args:
            examples: a path, a mapping of each label to its texts, or (text, label) pairs.
            corpus: a path or texts, unlabelled, like those to classify. A sample is used.
            labels: a path, or a mapping of labels to descriptions. It may add classes.
            columns: which columns of the files to read.
            encoder: a sentence-transformers name or folder. By default the text decides.
            model: a trained model or its path, instead of `encoder`.
            seed: chooses the corpus sample.
            report: is told of each stage.
        """
        if seed < 0:
            raise MasmError(f"The seed must be 0 or more, not {seed}.")
        lesson = read_lesson(examples, labels, columns or Columns())
        sample = sample_corpus(corpus, columns or Columns(), seed)
        from masm_ray.classifier.fitting import fit_bundle, open_model

        report = report or (lambda message: None)
        opened = open_model(model, encoder, lesson, sample, report)
        bundle, teacher = fit_bundle(opened, lesson, sample, report)
        return cls(bundle, bundle_version(bundle), teacher)

    def predict(self, texts: Texts, effort: Effort | str = Effort.BALANCED) -> pa.Table:
        """One row a text: `label`, `confidence`, `status` and `answered_by`.

        A text with no letter or digit, or over a million characters, is `rejected` and gets no
        label. No answer depends on the other texts.
        """
        if effort not in list(Effort):
            raise MasmError(f"The effort must be one of {', '.join(Effort)}, not '{effort}'.")
        array = as_arrow([texts] if isinstance(texts, str) else texts)
        step = _LOGITS_AT_ONCE // len(self.classes)
        starts = range(0, max(len(array), 1), step)
        return pa.concat_tables(self._answer(array[at : at + step], effort) for at in starts)

    def ask_student(
        self, texts: pa.LargeStringArray, effort: Effort | str
    ) -> tuple[pa.Table, Array]:
        """The first half of `predict`: the student's answers, and which of them it doubts."""
        logits, familiar = self._student.logits(texts)
        best, confidence, lead = choose(logits)
        rejected = np.isnan(familiar) | _too_long(texts)
        doubt = {"fast": -np.inf, "balanced": self._student.doubt, "thorough": np.inf}[effort]
        doubted = (sureness(lead, familiar) <= doubt) & ~rejected
        return self._table(best, confidence, rejected, "student"), doubted

    def ask_teacher(self, records: "Encoded") -> pa.Table:
        """The second half, for doubted texts that the teacher's encoder has read."""
        best, confidence, _ = choose(self.teacher.score(records))
        return self._table(best, confidence, np.zeros(len(best), bool), "teacher")

    def _answer(self, texts: pa.LargeStringArray, effort: Effort | str) -> pa.Table:
        answers, doubted = self.ask_student(texts, effort)
        if not doubted.any():
            return answers
        second = map(self.ask_teacher, self.teacher.encode(texts.filter(doubted)))
        rows = np.where(doubted, len(texts) + doubted.cumsum() - 1, np.arange(len(texts)))
        return pa.concat_tables([answers, *second]).take(rows)

    def _table(self, best: Array, confidence: Array, rejected: Array, answerer: str) -> pa.Table:
        return pa.table(
            {
                "label": self._labels.take(pa.array(best, mask=rejected)),
                "confidence": pa.array(confidence, mask=rejected),
                "status": _STATUSES.take(rejected.view(np.int8)),
                "answered_by": pa.array([answerer, None]).take(rejected.view(np.int8)),
            }
        )

    @property
    def teacher(self) -> "Teacher":
        """Built on first use: `fast` effort never imports torch."""
        with self._teacher_lock:
            if self._teacher is None:
                from masm_ray.classifier.teacher import Teacher

                self._teacher = Teacher.from_bundle(self._bundle)
                # Classifiers of one model then hold one copy of its files.
                self._bundle = self._bundle | self._teacher.model_files()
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
