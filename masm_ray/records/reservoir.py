"""Reservoir sampling: each record gets a random key, and the lowest keys are kept."""

import numpy as np
import pyarrow as pa


class Reservoir:
    """Up to `size` distinct texts. A text that recurs has the lowest of its keys."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._keys: dict[str, float] = {}
        self._cutoff = np.inf if size > 0 else 0.0

    def add(self, texts: pa.ChunkedArray, keys: np.ndarray) -> None:
        low = keys < self._cutoff
        for text, key in zip(texts.filter(low).to_pylist(), keys[low].tolist(), strict=True):
            self._keys[text] = min(key, self._keys.get(text, key))
        if len(self._keys) > self._size * 5 // 4:
            self._keys = self.lowest()
            self._cutoff = max(self._keys.values())

    def lowest(self) -> dict[str, float]:
        """The texts with their keys, lowest first."""
        keys = self._keys
        return {text: keys[text] for text in sorted(keys, key=keys.__getitem__)[: self._size]}
