"""The one object that Python, bulk runs and the endpoint all classify with."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from threading import Lock
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.classifier.answers import Decider, Detail, with_integer_labels
from masm_ray.classifier.consultant import LanguageModel
from masm_ray.classifier.deferral import DeferralPolicy
from masm_ray.classifier.evidence import Evidence
from masm_ray.classifier.examples import ExampleSet, Label, text_key
from masm_ray.classifier.fit_inputs import FitInputs
from masm_ray.classifier.hierarchy import Hierarchy
from masm_ray.classifier.inputs import Examples, Labels
from masm_ray.classifier.quality import Quality
from masm_ray.classifier.reasons import Reasons
from masm_ray.classifier.sample import Corpus, sample_corpus
from masm_ray.classifier.stored import FORMAT_VERSION, VECTORS_FILE, StoredClassifier
from masm_ray.classifier.student import Student
from masm_ray.classifier.texts import column_of, is_table, texts_in
from masm_ray.config import FitConfig
from masm_ray.effort import Effort
from masm_ray.errors import MasmError
from masm_ray.records import Columns
from masm_ray.storage import Pattern
from masm_ray.storage.arrays import from_arrays
from masm_ray.storage.bundle import Bundle, bundle_version, load_bundle, save_bundle
from masm_ray.text.terms import Array, Texts, raw_bytes

if TYPE_CHECKING:
    from masm_ray.classifier.embedding_cache import EmbeddingCache
    from masm_ray.classifier.teacher import Teacher
    from masm_ray.episodes.task import Encoded
    from masm_ray.model import Model

_SCORES_AT_ONCE, _BYTES_AT_ONCE = 1 << 20, 1 << 24


class Classifier:
    """A slow, accurate model (the teacher) and a fast one distilled from it (the student).

    >>> classifier = Classifier.fit({"rent": ["My landlord kept the deposit."], "wages": []})
    >>> classifier.predict(["My employer has not paid me since May."])["label"].to_pylist()
    ['wages']
    """

    def __init__(self, files: Bundle, version: str, teacher: Teacher | None = None) -> None:
        self._stored = StoredClassifier(files)
        summary, arrays = self._stored.summary, self._stored.arrays("student")
        self.version = version
        self.classes: list[Label] = summary["classes"]
        self.class_names = list(map(str, self.classes))
        self.multi_label: bool = summary["multi_label"]
        self._hierarchy = Hierarchy(self.class_names) if summary["nested"] else None
        self.parents = self._hierarchy.parents if self._hierarchy else []
        self.encoder_name: str = summary["encoder"]
        self.config = self._stored.config()
        self.quality = Quality(**summary["quality"])
        self.corpus_counts = dict(zip(self.class_names, summary["corpus_counts"], strict=True))
        self.columns = Columns(**summary["columns"])
        self.student: Student = from_arrays(Student, arrays, "student")
        self.deferral: DeferralPolicy = from_arrays(DeferralPolicy, arrays, "deferral")
        self._labels = pa.array(self.class_names, pa.string())
        self._teacher, self._teacher_lock = teacher, Lock()

    @classmethod
    def fit(
        cls,
        examples: Examples | None = None,
        corpus: Corpus | None = None,
        labels: Labels | None = None,
        *,
        multi_label: bool | None = None,
        columns: Columns | None = None,
        encoder: str | None = None,
        model: Model | Pattern | None = None,
        llm: LanguageModel | None = None,
        config: FitConfig | None = None,
        seed: int = 0,
        reuse: Classifier | None = None,
        report: Callable[[str], None] | None = None,
    ) -> Self:
        """Learn the classes of `examples`. The same inputs and seed give the same classifier.

        Args:
            examples: a path, a table, a mapping of each label to its texts, or (text, label) pairs.
            corpus: a path, a table or texts, unlabelled, like those to classify. A sample is used.
            labels: a path, a table, or a mapping of labels to descriptions. It may add classes.
            multi_label: whether a record may have several labels. By default it may if an example
                has a list of several.
            columns: which columns to read, in the files that have them. The classifier keeps these
                names, and looks for them in the records that it is given later.
            encoder: a sentence-transformers name or folder. By default the text decides.
            model: a trained model or its path, instead of `encoder`.
            llm: an `LLM`, which writes about the classes and, if it is told to, labels records.
            config: the settings of each stage.
            seed: chooses the corpus sample.
            reuse: an earlier classifier. Texts that it has read are not encoded again.
            report: is called with a line of progress at each step.
        """
        inputs = FitInputs.read(examples, corpus, labels, multi_label, columns, llm, config, seed)
        from masm_ray.model import Model

        report = report or (lambda line: None)
        choose_model = partial(Model.chosen, model, encoder, report)
        stored, teacher = inputs.fit(choose_model, llm, reuse, report)
        return cls(stored.files, bundle_version(stored.files), teacher)

    def predict(
        self,
        texts: Texts,
        effort: Effort | str = Effort.BALANCED,
        top_k: int = 1,
        reasons: bool = False,
        parents: Texts | None = None,
    ) -> pa.Table:
        """One row a text: `label`, `confidence`, `status`, `novelty` and `answered_by`.

        `texts` is a text, a sequence of them, or a table with a column of text.
        `top_k` adds `label_2`, `confidence_2` and so on. `reasons` adds `words` and
        `nearest_examples`. A text with no letter or digit, or over a million characters, is
        `rejected` and gets no label. No answer depends on the other texts.

        A multi-label classifier adds `labels` and `label_confidences`, and one of nested classes
        adds `parent` and `parent_confidence`. `parents`, or else the table's `parent` column,
        keeps each answer under the parent that its record is known to have.
        """
        if self.parents and parents is None and is_table(texts):
            parents = column_of(texts, self.columns.parent_name, "parent", required=False)
        answers = self.answer(texts, effort, Detail(top_k, reasons), parents)
        return with_integer_labels(answers) if isinstance(self.classes[0], int) else answers

    def predict_proba(self, texts: Texts, effort: Effort | str = Effort.BALANCED) -> Array:
        """Each class's probability, as (texts, classes) in the order of `classes`.

        A row's largest value is `predict`'s confidence, at its label, unless the classes are
        nested. A row adds up to 1, unless the classifier is multi-label. A rejected text gets NaN.
        """
        batches = []
        for batch, _ in self._batches(texts, effort):
            evidence, deferred = self._student_evidence(batch, effort)
            batches.append(evidence.probabilities(self.config))
            if deferred.any():
                second = map(self._teacher_evidence, self._encode(batch.filter(deferred)))
                batches[-1][deferred] = np.vstack([e.probabilities(self.config) for e in second])
        return np.vstack(batches)

    def answer(
        self, texts: Texts, effort: Effort | str, detail: Detail, parents: Texts | None = None
    ) -> pa.Table:
        """`predict` with labels as strings, which is how results are stored and served."""
        detail.check()
        tables = []
        for batch, known in self._batches(texts, effort, parents):
            answers, deferred = self.ask_student(batch, effort, detail, known)
            if deferred.any():
                second, left = [], known and known.filter(deferred)
                for records in self._encode(batch.filter(deferred)):
                    second.append(self.ask_teacher(records, detail, left and left[: len(records)]))
                    left = left and left[len(records) :]
                rows = np.where(deferred, len(batch) + deferred.cumsum() - 1, np.arange(len(batch)))
                answers = pa.concat_tables([answers, *second]).take(rows)
            tables.append(answers)
        return pa.concat_tables(tables)

    def student_answers(
        self, texts: Texts, effort: Effort | str, detail: Detail, parents: Texts | None = None
    ) -> tuple[pa.Table, Array]:
        """`ask_student` for any number of texts."""
        batches = self._batches(texts, effort, parents)
        asked = [self.ask_student(batch, effort, detail, known) for batch, known in batches]
        return pa.concat_tables(t for t, _ in asked), np.concatenate([d for _, d in asked])

    def ask_student(
        self,
        texts: pa.LargeStringArray,
        effort: Effort | str,
        detail: Detail,
        parents: Texts | None = None,
    ) -> tuple[pa.Table, Array]:
        """The first half of `answer`: the student's answers, and which of them it defers."""
        evidence, deferred = self._student_evidence(texts, effort)
        return self._table(texts, evidence, detail, parents), deferred

    def ask_teacher(
        self, records: Encoded, detail: Detail, parents: Texts | None = None
    ) -> pa.Table:
        """The second half, for the deferred texts, encoded after `student.without_boilerplate`."""
        return self._table(records.texts, self._teacher_evidence(records), detail, parents)

    def unknown_parents(self, parents: Texts) -> Array:
        """Which of these name no parent of the classes. A blank one is not unknown."""
        names = texts_in(parents, Columns())
        return self._hierarchy.allowed(names)[1] if self._hierarchy else np.zeros(len(names), bool)

    def _encode(self, texts: pa.LargeStringArray) -> Iterator[Encoded]:
        return self.teacher.encode(self.student.without_boilerplate(texts))

    def _batches(
        self, texts: Texts, effort: Effort | str, parents: Texts | None = None
    ) -> Iterator[tuple[pa.LargeStringArray, pa.LargeStringArray | None]]:
        if effort not in list(Effort):
            raise MasmError(f"The effort must be one of {', '.join(Effort)}, not '{effort}'.")
        array, step = texts_in(texts, self.columns), _SCORES_AT_ONCE // len(self.classes)
        by_bytes = np.flatnonzero(np.diff(raw_bytes(array)[1][:-1] // _BYTES_AT_ONCE)) + 1
        starts = np.union1d(np.arange(0, max(len(array), 1), step), by_bytes).tolist()
        known = self._checked(parents, len(array))
        spans = (slice(*ends) for ends in pairwise([*starts, len(array)]))
        return ((array[span], known and known[span]) for span in spans)

    def _checked(self, parents: Texts | None, count: int) -> pa.LargeStringArray | None:
        if parents is None or not self._hierarchy:
            return None
        if len(names := texts_in(parents, Columns())) != count:
            raise MasmError(f"There are {count:,} texts, but {len(names):,} parents.")
        return names

    def _student_evidence(
        self, texts: pa.LargeStringArray, effort: Effort | str
    ) -> tuple[Evidence, Array]:
        evidence, coverage = self.student.evidence(texts)
        deferred = self.deferral.defers(evidence.margin(self.config), coverage, effort)
        return evidence, deferred & ~evidence.rejected

    def _teacher_evidence(self, records: Encoded) -> Evidence:
        evidence = self.teacher.evidence(records)
        # The teacher can read words that are new to the student, so they call only for a review.
        by_words = self.student.evidence(records.texts)[0].out_of_domain.clip(max=-0.05)
        return replace(evidence, out_of_domain=np.maximum(evidence.out_of_domain, by_words))

    def _table(
        self, texts: pa.LargeStringArray, evidence: Evidence, detail: Detail, parents: Texts | None
    ) -> pa.Table:
        decider = Decider(self._labels, self._hierarchy, self.config)
        columns = decider.answers(evidence, detail.top_k, self._checked(parents, len(texts)))
        if detail.reasons:
            own = self.student.without_boilerplate(texts)
            best = pc.index_in(columns["label"], self._labels).fill_null(0).to_numpy()
            columns |= self._reasons.columns(own, best, evidence.rejected)
        return pa.table(columns)

    def suggest(
        self, corpus: Corpus, count: int, *, columns: Columns | None = None, seed: int = 0
    ) -> list[str]:
        """The records of a corpus most worth labelling next, best first.

        With the corpus and seed of `fit`, the encoder has nothing new to read.
        """
        from masm_ray.classifier.fitting import TaskEncoder
        from masm_ray.classifier.suggestion import suggest

        columns, model = (columns or Columns()).or_else(self.columns), self.teacher.model
        sample, decided = sample_corpus(corpus, columns, seed, self.config), self._stored.decided()
        sample = [text for text in sample if text_key(text) not in decided]
        reader = TaskEncoder(model, self.cache_for(model), self.student.repeated_passages)
        rows = suggest(model.method, reader.task(self.examples, sample), count, self.config)
        return [sample[row] for row in rows]

    def cache_for(self, model: Model) -> EmbeddingCache:
        """With this classifier's vectors, if they are from that model's encoder."""
        from masm_ray.classifier.embedding_cache import EmbeddingCache

        same = model.has_encoder_of(self._stored.model_files)
        return EmbeddingCache(model.encoder, self._stored.files[VECTORS_FILE] if same else None)

    @cached_property
    def examples(self) -> ExampleSet:
        """The classes and examples that it was fitted on, less any decisions of a refit."""
        return self._stored.examples()

    @cached_property
    def given_examples(self) -> ExampleSet:
        """`examples` as they were before a refit applied decisions and changes of class."""
        return self._stored.given_examples()

    def has_learned(self, text: str) -> bool:
        """Whether it was shown this text with a label, as an example or a decision."""
        return text_key(text) in self._learned

    @cached_property
    def _learned(self) -> set[str]:
        return {*map(text_key, self.examples.texts), *self._stored.decided()}

    def as_refit(self, given: ExampleSet, decided: Iterable[str]) -> Self:
        """A version that answers alike, remembers `given`, and holds no `decided` text."""
        files = self._stored.as_refit(given, set(map(text_key, decided))).files
        return type(self)(files, bundle_version(files), self._teacher)

    @property
    def has_student(self) -> bool:
        """False if the corpus was too small to test one on, so that the teacher answers all."""
        return bool(self.deferral.threshold < np.inf)

    @cached_property
    def _reasons(self) -> Reasons:
        return Reasons(self.student, self.examples)

    @property
    def teacher(self) -> Teacher:
        """Built on first use: `fast` effort never imports torch."""
        with self._teacher_lock:
            if self._teacher is None:
                from masm_ray.classifier.teacher import Teacher
                from masm_ray.model import Model

                model = Model.shared(self._stored.model_files)
                self._teacher = Teacher.from_arrays(model, self._stored.arrays("teacher"))
                # Classifiers of one model then hold one copy of its files.
                self._stored = self._stored.with_model(model.to_bundle())
            return self._teacher

    @property
    def own_bytes(self) -> int:
        """The size of its files, less those of its model."""
        return sum(file.size for name, file in self._stored.files.items() if "/" not in name)

    def save(self, where: Pattern) -> None:
        """Write a self-contained folder, local or on S3, replacing an earlier one atomically."""
        save_bundle(self._stored.files, where, "classifier", self._stored.summary["format"])

    @classmethod
    def load(cls, where: Pattern, version: str | None = None) -> Self:
        """The folder's current version, or the one before it if `version` names that."""
        return cls(*load_bundle(where, "classifier", FORMAT_VERSION, version))

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel to Ray's workers as buffers, which they share without a copy."""
        return type(self), (self._stored.files, self.version)

    def __repr__(self) -> str:
        return f"<Classifier {self.version}: {len(self.classes)} classes>"
