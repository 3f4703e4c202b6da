"""Synonym replacement, to vary a training text."""

from collections.abc import Mapping, Sequence
from random import Random

from masm_ray.text.words import pieces_of

_REPLACED_SHARE = 0.1


def with_synonyms(text: str, synonyms: Mapping[str, Sequence[str]], rng: Random) -> str:
    """The text with about a tenth of the words that have a synonym replaced by one."""
    return "".join(
        rng.choice(others)
        if (others := synonyms.get(piece.lower())) and rng.random() < _REPLACED_SHARE
        else piece
        for piece in pieces_of(text)
    )
