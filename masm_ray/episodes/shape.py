"""The size of an episode, fitted to the texts that there are."""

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
    fewest_ways: int | None = None,
) -> tuple[Shape, LabelledTexts]:
    """The largest shape up to `wanted` that needs no text twice, and the classes that fill it.

    Shots never shrink, nor do ways unless `fewest_ways` allows it. Queries shrink for small
    classes, but the very smallest are left out rather than let them starve the rest.
    """
    sizes = sorted((size for size in data.sizes if size > wanted.shots), reverse=True)
    needed = fewest_ways or wanted.ways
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
