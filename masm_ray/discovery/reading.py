"""A sample of records, less their boilerplate, with the encoder's vectors."""

from collections.abc import Callable

import torch

from masm_ray.classifier import Classifier
from masm_ray.classifier.boilerplate import RepeatedPassages
from masm_ray.classifier.embedding_cache import EmbeddingCache
from masm_ray.classifier.examples import ExampleSet
from masm_ray.classifier.fitting import TaskEncoder
from masm_ray.config import FitConfig
from masm_ray.episodes.task import Encoded, Task
from masm_ray.model import Model
from masm_ray.text.excerpts import excerpts
from masm_ray.text.terms import as_arrow

# The LSA view reads all of a long record, and then counts for more than the dense one.
_BYTES_A_RECORD, _MIN_BYTES = 300, 50_000
# A passage is kept if it is about one class rather than the others. With one class, none is.
_ONE_CLASS = ExampleSet(["records"], [None], [])


def read_sample(sample: list[str], model: Model, report: Callable[[str], None]) -> Encoded:
    """The encoder reads excerpts of the longest records."""
    cache, texts = EmbeddingCache(model.encoder), sample
    if passages := RepeatedPassages.fit(sample, _ONE_CLASS, cache, FitConfig()):
        report("Many records share a long passage, such as a footer. It will be left out.")
        texts = passages.cut_from(as_arrow(sample)).to_pylist()
    budget = min(max(_BYTES_A_RECORD * len(texts), _MIN_BYTES), model.encoder.bytes_a_minute)
    return Encoded(as_arrow(texts), torch.from_numpy(cache.vectors_of(excerpts(texts, budget))))


def read_task(sample: list[str], classifier: Classifier) -> Task:
    """The classifier's examples and the sample, read as its fit read them, to share vectors."""
    model = classifier.teacher.model
    reader = TaskEncoder(model, classifier.cache_for(model), classifier.student.repeated_passages)
    return reader.task(classifier.examples, sample)
