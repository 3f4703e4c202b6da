"""The columns that hold a record's labels, where it may have several."""

import re
from collections.abc import Sequence

import pyarrow as pa

from masm_ray.records.cells import column_as_text, is_list, value_as_text
from masm_ray.records.label_names import label_spelling
from masm_ray.records.source import name_key

_Labels = tuple[list[str], tuple[str, ...]]
# `label_2`, `label 2`, `label (2)`, `罪名二`, and `label.1`, as pandas renames a repeated header.
_NUMBERED = re.compile(
    r"(.+?)(?:[\s_.#-]*[(（]?(\d{1,2}|[一二三四五六七八九十])[)）]?)?", re.DOTALL
)


def label_columns(header: Sequence[str], label_name: str) -> list[int]:
    """The indices of the label column, and of its repeated, numbered and plural forms."""
    own, keys = name_key(label_name), list(map(name_key, header))
    stem = _stem_and_number(own)[0]
    plural = f"{stem[:-1]}ies" if stem.endswith("y") else f"{stem}s"
    found = []
    for index, key in enumerate(keys):
        other, number = _stem_and_number(key)
        # In a result file, `label_2` is the runner-up, which does not apply.
        is_runner_up = f"confidence_{number}" in keys
        if key in (own, plural) or (other == stem and not is_runner_up):
            found.append(index)
    return sorted(found, key=lambda index: keys[index] != own)


def labels_and_cells(columns: list[pa.ChunkedArray], rows: int) -> list[_Labels]:
    """For each row, its distinct labels, and the cells of text among them as they were typed."""
    labels, cells = [list[str]() for _ in range(rows)], [tuple[str, ...]()] * rows
    for column in columns:
        if is_list(column):
            for own, items in zip(labels, column.to_pylist(), strict=True):
                own += (label_spelling(value_as_text(item) or "") for item in items or ())
            continue
        for row, cell in enumerate(column_as_text(column).to_pylist()):
            if cell and (label := label_spelling(cell)):
                labels[row].append(label)
                cells[row] += (cell,)
    distinct = (list(dict.fromkeys(filter(None, own))) for own in labels)
    return list(zip(distinct, cells, strict=True))


def _stem_and_number(key: str) -> tuple[str, str | None]:
    match = _NUMBERED.fullmatch(key)
    return (match[1], match[2]) if match else (key, None)
