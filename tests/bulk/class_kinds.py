"""Toy classifiers with several labels a record, with a hierarchy, and with both."""

from functools import cache
from itertools import combinations
from random import Random

from masm_ray import Classifier
from tests.toy import TOPICS, toy_model

A, B, C, D = TOPICS[:4]
# A spreadsheet would run the second parent as a formula, and JSON must escape it.
CIVIL, PENAL = "civil", '=penal "刑事"'
PATHS = {A: f"{CIVIL} > {A}", B: f"{CIVIL} > {B}", C: f"{PENAL} > {C}", D: f"{PENAL} > {D}"}


def about(*topics):
    return " ".join(f"{topic}{number}" for topic in topics for number in range(3))


def labelled(count, several, nested, seed=0):
    """(text, labels) pairs. With `several`, some have two labels."""
    rng, kinds = Random(seed), [(topic,) for topic in PATHS]
    kinds += combinations(PATHS, 2) if several else []
    for topics in kinds * count:
        words = [f"{topic}{rng.randrange(3)}" for topic in topics for _ in range(3)]
        text = " ".join([*words, f"filler{rng.randrange(40)}"])
        yield text, [PATHS[topic] if nested else topic for topic in topics]


@cache
def fitted(several=False, nested=False):
    corpus = [text for text, _ in labelled(40, several, nested, seed=1)]
    return Classifier.fit(list(labelled(5, several, nested)), corpus, model=toy_model())
