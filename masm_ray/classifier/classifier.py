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
from masm_ray.text.terms import Texts, as_arrow, raw_bytes

if TYPE_CHECKING:
    from masm_ray.classifier.teacher import Teacher
    from masm_ray.model import Model

FORMAT_VERSION = 1
_LOGITS_AT_ONCE = 1 << 20
_STATUSES = pa.array(["ok", "rejected"])
_ANSWERERS = pa.array(["student", "teacher", None])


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

    def _answer(self, texts: pa.LargeStringArray, effort: Effort | str) -> pa.Table:
        logits, familiar = self._student.logits(texts)
        best, confidence, lead = choose(logits)
        rejected = np.isnan(familiar) | _too_long(texts)
        doubt = {"fast": -np.inf, "balanced": self._student.doubt, "thorough": np.inf}[effort]
        doubted = (sureness(lead, familiar) <= doubt) & ~rejected
        if doubted.any():
            logits = self.teacher.logits(texts.filter(doubted))
            best[doubted], confidence[doubted], _ = choose(logits)
        return pa.table(
            {
                "label": self._labels.take(pa.array(best, mask=rejected)),
                "confidence": pa.array(confidence, mask=rejected),
                "status": _STATUSES.take(rejected.view(np.int8)),
                "answered_by": _ANSWERERS.take(doubted + np.int8(2) * rejected),
            }
        )

    @property
    def teacher(self) -> "Teacher":
        """Built on first use: `fast` effort never imports torch."""
        with self._teacher_lock:
            if self._teacher is None:
                from masm_ray.classifier.teacher import Teacher

                self._teacher = Teacher.from_bundle(self._bundle)
            return self._teacher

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
