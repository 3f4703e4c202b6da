"""Parts of long texts. Bytes track a transformer's tokens in English and Chinese alike."""

from collections.abc import Sequence

import numpy as np

_STRETCH_BYTES = 1_000


def window(text: str, most_bytes: int, place: float = 0.0) -> str:
    """A stretch of the text, from its start (`place` 0) to its end (1)."""
    content = text.encode()
    start = round(place * max(len(content) - most_bytes, 0))
    return content[start : start + most_bytes].decode(errors="ignore")


def excerpts(texts: Sequence[str], total_bytes: int) -> list[str]:
    """The texts within a budget: the longest are cut to one size, as stretches from all over."""
    sizes = np.array([len(text.encode()) for text in texts])
    if sizes.sum() <= total_bytes:
        return list(texts)
    ascending = np.sort(sizes)
    left = total_bytes - (ascending.cumsum() - ascending)
    limit = int((left // np.arange(len(sizes), 0, -1)).max())
    places = np.linspace(0, 1, max(1, round(limit / _STRETCH_BYTES)))
    return [
        " ".join(window(text, limit // len(places) - 1, place) for place in places)
        if size > limit
        else text
        for text, size in zip(texts, sizes, strict=True)
    ]
