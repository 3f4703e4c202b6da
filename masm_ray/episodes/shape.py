"""The size of an episode, and how it shrinks to fit a small data set."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil

from masm_ray.episodes.labelled import LabelledTexts
from masm_ray.errors import MasmError

_SHARE_OF_CLASSES_KEPT = 0.9


@dataclass(frozen=True)
class Shape:
    """`ways` classes, and how many texts of each are examples, queries and unlabelled."""

    ways: int
    shots: int
    queries: int
    unlabelled: int = 0

    @property
    def texts_per_class(self) -> int:
        return self.shots + self.queries + self.unlabelled


def fit_shape(
    wanted: Shape,
    data: LabelledTexts,
    purpose: str,
    report: Callable[[str], None],
    min_ways: int | None = None,
) -> tuple[Shape, LabelledTexts]:
    """Return the largest shape up to `wanted` that repeats no text, and the classes that fill it.

    Shots never shrink, and ways only down to `min_ways`. Queries shrink to suit small classes, but
    up to a tenth of the classes are dropped first. `purpose` is the subject of the messages.
    """
    sizes = sorted((size for size in data.sizes if size > wanted.shots), reverse=True)
    needed = min_ways or wanted.ways
    if len(sizes) < needed:
        raise MasmError(
            f"{purpose} needs {needed} classes with at least {wanted.shots + 1} distinct texts "
            f"each, and has {len(sizes)}."
        )
    ways = min(wanted.ways, len(sizes))
    spare = sizes[max(ways, ceil(_SHARE_OF_CLASSES_KEPT * len(sizes))) - 1] - wanted.shots
    shape = Shape(ways, wanted.shots, min(wanted.queries, spare))
    kept = data.only(
        name for name, texts in data.by_class.items() if len(texts) >= shape.texts_per_class
    )
    if small := sorted(set(data.classes) - set(kept.classes)):
        report(
            f"{purpose} leaves out classes with under {shape.texts_per_class} texts: "
            f"{len(small):,}, such as '{small[0]}'"
        )
    unlabelled = min(wanted.unlabelled, min(kept.sizes) - shape.texts_per_class)
    return replace(shape, unlabelled=unlabelled), kept
