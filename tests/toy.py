"""A made-up corpus and word vectors, small enough to train on in a second."""

import json
from random import Random

import numpy as np
import torch
from torch.nn.functional import normalize

from masm_ray.encoders.word_vectors import WordVectors
from masm_ray.encoders.words import WordEncoder
from masm_ray.episodes.task import Encoded, Task
from masm_ray.model import Model

TOPICS = [f"topic{letter}" for letter in "abcdefghijklmnop"]
FILLERS = [f"filler{number}" for number in range(40)]


def toy_rows(each=30, seed=0):
    """Two words of a text tell its class. Loud fillers hide them until a model learns better."""
    rng = Random(seed)
    for topic in TOPICS:
        for _ in range(each):
            words = [f"{topic}{rng.randrange(3)}" for _ in range(2)]
            words += rng.choices(FILLERS, k=rng.randint(5, 9))
            rng.shuffle(words)
            yield {"text": " ".join(words), "label": topic}


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def toy_vectors():
    """Topic words live in the first 8 dimensions, and fillers in the last 8."""
    rng = np.random.default_rng(0)
    vectors = {word: [0] * 8 + list(1.5 * rng.standard_normal(8)) for word in FILLERS}
    for topic in TOPICS:
        centre = rng.standard_normal(8)
        for ending in ("", 0, 1, 2):
            vectors[f"{topic}{ending}"] = list(centre + 0.2 * rng.standard_normal(8)) + [0] * 8
    return vectors


def toy_model():
    """The default method over mean word vectors, which fits in a fraction of a second."""
    vectors = toy_vectors()
    matrix = np.array(list(vectors.values()), np.float32)
    return Model(WordEncoder("toy words", WordVectors(list(vectors), matrix), "mean"))


def toy_pairs(each, classes=4, seed=0):
    rows = toy_rows(each, seed)
    return [(row["text"], row["label"]) for row in rows if row["label"] in TOPICS[:classes]]


def write_vectors(path):
    lines = [" ".join(map(str, [word, *vector])) for word, vector in toy_vectors().items()]
    path.write_text(f"{len(lines)} 16\n" + "\n".join(lines) + "\n")
    return path


def points(*shape, seed=0):
    vectors = torch.randn(*shape, generator=torch.Generator().manual_seed(seed))
    return Encoded.textless(normalize(vectors, dim=-1))


def task_of(examples, labels, names, unlabelled=None):
    examples, names = (torch.as_tensor(rows, dtype=torch.float32) for rows in (examples, names))
    others = examples[..., :0, :] if unlabelled is None else torch.as_tensor(unlabelled).float()
    encoded = map(Encoded.textless, (examples, names, others))
    return Task.of(next(encoded), torch.as_tensor(labels), *encoded)
