"""The sample of the unlabelled corpus that a fit learns from."""

from dataclasses import replace
from itertools import accumulate

import numpy as np

from masm_ray.classifier.texts import texts_in
from masm_ray.config import FitConfig
from masm_ray.notices import notices_sent_to
from masm_ray.records import Columns, sample_texts
from masm_ray.records.files import Patterns, paths_in
from masm_ray.records.limits import MAX_TEXT_CHARACTERS
from masm_ray.text.terms import Texts

type Corpus = Patterns | Texts


def rereadable(corpus: Corpus | None, columns: Columns) -> Corpus | None:
    """Paths or an array, since an iterator can be read only once."""
    return None if corpus is None else paths_in(corpus) or texts_in(corpus, columns)


def beyond_sample(
    sample: list[str], corpus: Corpus | None, columns: Columns, seed: int, config: FitConfig
) -> list[str]:
    """The records that a sample of `student_records` has besides those of `sample`."""
    # A few that were drawn may be blank. If more are missing, the corpus or the bytes ran out.
    if len(sample) < 0.9 * config.sample_records:
        return []
    larger, seen = replace(config, sample_records=config.student_records), set(sample)
    with notices_sent_to(lambda _: None):  # they were given on the first reading
        return [text for text in sample_corpus(corpus, columns, seed, larger) if text not in seen]


def sample_corpus(
    corpus: Corpus | None, columns: Columns, seed: int, config: FitConfig
) -> list[str]:
    """Distinct texts in random order, up to a count and a size. Long ones get more room."""
    if corpus is None:
        return []
    if paths := paths_in(corpus):
        sample = sample_texts(paths, columns, config.sample_records, seed)
    else:
        texts = texts_in(corpus, columns).unique()
        drawn = np.random.default_rng(seed).permutation(len(texts))[: config.sample_records]
        sample = texts.take(drawn).to_pylist()
        sample = [text for text in sample if text.strip() and len(text) <= MAX_TEXT_CHARACTERS]
    sizes = accumulate(len(text.encode()) for text in sample)
    return [
        text
        for count, (text, size) in enumerate(zip(sample, sizes, strict=True))
        if size <= config.sample_bytes * (4 if count < config.min_sample_records else 1)
    ]
