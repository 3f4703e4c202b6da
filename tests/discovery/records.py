"""Toy records whose topics show without labels, unlike those of `toy_rows`."""

from collections import Counter
from random import Random

from tests.toy import FILLERS, TOPICS


def topical(*sizes, seed=0):
    """Each text's topic, with so many texts of each of the first topics."""
    rng, labels = Random(seed), {}
    for topic, size in zip(TOPICS, sizes, strict=False):
        for _ in range(size):
            words = [topic, *(f"{topic}{rng.randrange(3)}" for _ in range(3))]
            labels[" ".join(words + rng.sample(FILLERS, 3))] = topic
    return labels


def topics_of(found, labels):
    """For each group, how many of its records are of each topic."""
    counts = {group.number: Counter() for group in found.groups}
    for text, number in zip(found.texts, found.group_numbers, strict=True):
        if number:
            counts[number][labels[text]] += 1
    return list(counts.values())
