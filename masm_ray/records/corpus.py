"""An unlabelled corpus: its records, and a uniform sample of them."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.notices import give_notice
from masm_ray.records.columns import Columns
from masm_ray.records.files import Patterns, find_record_files
from masm_ray.records.reader import ReadAttempt, read_records


def read_corpus(patterns: Patterns, columns: Columns) -> Iterator[pa.Table]:
    """A file that cannot be read is skipped with a notice, unless no other has records."""
    errors: list[MasmError] = []
    found = False
    for file in find_record_files(patterns):
        attempt, has_records = ReadAttempt(read_records(file, columns)), False
        for block in attempt:
            has_records = True
            yield block
        for notice in attempt.notices:
            give_notice(notice)
        if attempt.error:
            errors.append(attempt.error)
        elif has_records:
            found = True
    if errors and not found:
        raise errors[0]
    for error in errors:
        give_notice(f"A file is left out of the sample: {error}")


def sample_texts(patterns: Patterns, columns: Columns, size: int, seed: int) -> list[str]:
    """Up to `size` distinct texts, in random order.

    This is reservoir sampling: each record gets a random key, and the lowest keys are kept. So the
    sample depends only on the texts and their order, not on formats, file boundaries or paths.
    """
    rng = np.random.default_rng(seed)
    keys: dict[str, float] = {}
    cutoff = 1.0 if size > 0 else 0.0
    for records in read_corpus(patterns, columns):
        texts = records["text"].drop_null()
        drawn = rng.random(len(texts))
        low = drawn < cutoff
        for text, key in zip(texts.filter(low).to_pylist(), drawn[low], strict=True):
            keys[text] = min(key, keys.get(text, 1.0))
        if len(keys) > size * 5 // 4:
            keys = {text: keys[text] for text in _lowest(keys, size)}
            cutoff = max(keys.values())
    return _lowest(keys, size)


def ids_of_texts(patterns: Patterns, columns: Columns, texts: Sequence[str]) -> dict[str, str]:
    """The id of the first record with each of these texts. Reading stops once all are found."""
    wanted, ids = pa.array(set(texts), pa.string()), dict[str, str]()
    for block in read_corpus(patterns, columns) if texts else ():
        found = block.filter(pc.is_in(block["text"], wanted))
        for text, own in zip(found["text"].to_pylist(), found["id"].to_pylist(), strict=True):
            ids.setdefault(text, own)
        if len(ids) == len(wanted):
            break
    return ids


def _lowest(keys: dict[str, float], size: int) -> list[str]:
    return sorted(keys, key=keys.__getitem__)[:size]
