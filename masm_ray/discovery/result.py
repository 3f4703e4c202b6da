"""What `discover` finds, and the sheet on which a person names it."""

from dataclasses import dataclass, field

import pyarrow as pa

from masm_ray.records import open_result_file
from masm_ray.records.sheet import SUGGESTION, check_new_sheet
from masm_ray.storage import Pattern

_SHEET = pa.schema(
    {
        "group": pa.int64(),
        "label": pa.string(),
        SUGGESTION: pa.string(),
        "size": pa.int64(),
        "share": pa.float64(),
        "keywords": pa.string(),
        "id": pa.string(),
        "text": pa.string(),
    }
)


@dataclass(frozen=True)
class TypicalRecord:
    id: str | None
    text: str = field(repr=False)


@dataclass(frozen=True)
class Group:
    """`size` counts its records in the sample, and `share` is that over the sample's size."""

    number: int
    size: int
    share: float
    keywords: list[str] = field(repr=False)
    typical: list[TypicalRecord] = field(repr=False)
    suggested_label: str | None = None


@dataclass(frozen=True, repr=False)
class Discovery:
    """The groups, numbered from 1 with the largest first, and the sample that they are from.

    `group_numbers` has the group of each of `texts`, or None if the classifier has a class for it.
    """

    groups: list[Group]
    texts: list[str]
    group_numbers: list[int | None]

    def sheet(self) -> pa.Table:
        """One row a typical record. `label` is blank, so no guess is taken for a person's word."""
        rows = [
            {
                "group": group.number,
                SUGGESTION: group.suggested_label,
                "size": group.size,
                "share": round(group.share, 4),
                "keywords": ", ".join(group.keywords),
                "id": record.id,
                "text": record.text,
            }
            for group in self.groups
            for record in group.typical
        ]
        return pa.Table.from_pylist(rows, _SHEET)

    def write_sheet(self, out: Pattern) -> None:
        """Write a new .xlsx, .csv, .jsonl or .parquet file, to fill in for `Classifier.fit`."""
        check_new_sheet(out)
        with open_result_file(out) as file:
            file.write(self.sheet())

    def __repr__(self) -> str:
        return f"<Discovery: {len(self.groups)} groups in {len(self.texts):,} records>"
