"""A bounded sample of each class of a labelled corpus, in one pass."""

from collections import Counter, defaultdict
from collections.abc import Callable
from hashlib import blake2b

from masm_ray.errors import MasmError
from masm_ray.records.columns import Columns
from masm_ray.records.examples import labelled_by_people, labelled_rows
from masm_ray.storage import Location, Pattern

MAX_TEXTS_PER_CLASS = 2_000
MAX_CHARACTERS = 100_000_000
MAX_CLASSES = 20_000


def sample_history(
    pattern: Pattern, columns: Columns, seed: int, report: Callable[[str], None]
) -> dict[str, list[str]]:
    """Each class's distinct texts, in random order.

    Each class keeps the texts with the lowest hashes, so the order of rows plays no part.
    A text in several classes is left out, as it could be both a query and another class's support.
    So is a text that no person labelled, as any class may be used for validation or testing.
    """
    sample = _Sample()
    salt, rows, left_out = seed.to_bytes(8), 0, Counter[str]()
    for row in labelled_by_people(labelled_rows(pattern, columns, mark_entities=True), pattern):
        rows += 1
        if row.text and len(row.labels) == 1:
            digest = blake2b(row.text.encode(), digest_size=8, salt=salt).digest()
            sample.add(row.labels[0], digest, row.text)
        else:
            reason = "it has several labels" if row.labels else "it has no label"
            left_out[row.problem or reason] += 1
    by_class = sample.trimmed()
    classes_of = Counter(digest for texts in by_class.values() for digest in texts)
    if shared := sum(count for count in classes_of.values() if count > 1):
        left_out["its text is also in another class"] = shared
    for reason, count in left_out.most_common():
        report(f"Rows left out: {count:,}, because {reason}")
    kept = {
        label: [text for digest, text in texts.items() if classes_of[digest] == 1]
        for label, texts in by_class.items()
    }
    if not any(kept.values()):
        raise MasmError(f"{Location.of(pattern)} has no labelled texts.")
    report(f"Using {sum(map(len, kept.values())):,} distinct texts of {rows:,} rows")
    return kept


class _Sample:
    def __init__(self) -> None:
        self._by_class: dict[str, dict[bytes, str]] = defaultdict(dict)
        self._quota = MAX_TEXTS_PER_CLASS
        self._characters = 0

    def add(self, label: str, digest: bytes, text: str) -> None:
        texts = self._by_class[label]
        if len(self._by_class) > MAX_CLASSES:
            raise MasmError(f"There are over {MAX_CLASSES:,} classes: is the label column right?")
        if digest not in texts:
            texts[digest] = text
            self._characters += len(text)
        if len(texts) > 2 * self._quota:
            self._trim(label)
        if self._characters > 2 * MAX_CHARACTERS and self._quota > 2:
            self.trimmed()

    def trimmed(self) -> dict[str, dict[bytes, str]]:
        """Cut every class to the quota, and lower the quota until the whole sample fits."""
        while True:
            for label in self._by_class:
                self._trim(label)
            if self._characters <= MAX_CHARACTERS or self._quota <= 2:
                return self._by_class
            self._quota = self._quota * 3 // 4

    def _trim(self, label: str) -> None:
        ranked = sorted(self._by_class[label].items())
        self._characters -= sum(len(text) for _, text in ranked[self._quota :])
        self._by_class[label] = dict(ranked[: self._quota])
