"""Why a record got its class: the words that weighed most, and the nearest labelled examples."""

from collections import Counter
from functools import cached_property
from itertools import chain
from math import log
from typing import Any

import numpy as np
import pyarrow as pa

from masm_ray.classifier.examples import Example, ExampleSet, Label
from masm_ray.classifier.student import Student
from masm_ray.records import Origin
from masm_ray.text.terms import Array, as_arrow
from masm_ray.text.words import FUNCTION_WORDS, split_words

_WORDS, _EXAMPLES, _EXAMPLE_CHARACTERS = 5, 3, 300
_RECORDS_AT_ONCE = 256
_MARKS = {Origin.PERSON: "", Origin.MODEL: "[model-labelled] ", Origin.INVENTED: "[invented] "}
_EXAMPLE = pa.struct({"label": pa.string(), "text": pa.string()})


class Reasons:
    """Both come from the student's lexicon, so they cost no pass of the encoder."""

    def __init__(self, student: Student, examples: ExampleSet) -> None:
        self._student, self._examples = student, examples
        self._rows_of: list[list[int]] = [[] for _ in examples.classes]
        for row, example in enumerate(examples.rows):
            for label in example.labels:
                self._rows_of[examples.class_numbers[label]].append(row)

    def columns(
        self, texts: pa.LargeStringArray, best: Array, rejected: Array
    ) -> dict[str, pa.Array]:
        words, examples = [], []
        for start in range(0, len(texts), _RECORDS_AT_ONCE):
            span = slice(start, start + _RECORDS_AT_ONCE)
            words += self._words(texts[span].to_pylist(), best[span])
            examples += self._nearest(texts[span], best[span])
        return {
            "words": pa.array(words, pa.list_(pa.string()), mask=rejected),
            "nearest_examples": pa.array(examples, pa.list_(_EXAMPLE), mask=rejected),
        }

    def _words(self, texts: list[str], best: Array) -> list[list[str]]:
        """A word weighs what its own terms add to the class's score."""
        counts = [Counter(w for w in split_words(t) if w not in FUNCTION_WORDS) for t in texts]
        place = {word: at for at, word in enumerate(dict.fromkeys(chain(*counts)))}
        lexicon = self._student.lexicon
        terms = lexicon.vectors(as_arrow(list(place)))
        terms.data = lexicon.idf[terms.indices]
        classes, columns = np.unique(best, return_inverse=True)
        pulls = terms @ self._student.class_weights[:, classes]
        found = []
        for count, column in zip(counts, columns, strict=True):
            weights = {word: (1 + log(n)) * pulls[place[word], column] for word, n in count.items()}
            ranked = sorted(weights, key=weights.__getitem__, reverse=True)
            found.append([word for word in ranked[:_WORDS] if weights[word] > 0])
        return found

    def _nearest(self, texts: pa.LargeStringArray, best: Array) -> list[list[tuple[str, str]]]:
        """By TF-IDF cosine. The first is always the nearest of the record's own class."""
        similarities = (self._student.lexicon.vectors(texts) @ self._example_terms).toarray()
        found = []
        for similarity, label in zip(similarities, best, strict=True):
            if own := self._rows_of[label]:
                similarity[own[similarity[own].argmax()]] = np.inf
            nearest = np.argsort(-similarity, kind="stable")[:_EXAMPLES]
            rows = (self._examples.rows[at] for at in nearest[similarity[nearest] > 0])
            name = self._examples.classes[label]
            found.append([(str(_label_shown(row, name)), _shown(row)) for row in rows])
        return found

    @cached_property
    def _example_terms(self) -> Any:
        return self._student.lexicon.vectors(as_arrow(self._examples.texts)).T.tocsr()


def _label_shown(example: Example, answer: Label) -> Label:
    return answer if answer in example.labels else example.labels[0]


def _shown(example: Example) -> str:
    """The mark is part of the text, so that no view of the results can lose it."""
    return _MARKS[example.origin] + example.text[:_EXAMPLE_CHARACTERS]
