"""The sheet from `masm discover`, in which a label on one row names that row's whole group."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from masm_ray.errors import MasmError
from masm_ray.records.label_names import is_dash, label_key
from masm_ray.records.origin import Origin
from masm_ray.records.source import name_key

GROUP, KEYWORDS = "group", "keywords"


def origin_in_group(named_by: Origin) -> Origin:
    """A person named the group, but the clustering chose its rows, and for being easy.

    So they teach as a model's labels do, and never measure accuracy.
    """
    return Origin.MODEL if named_by is Origin.PERSON else named_by


def is_group_sheet(header: Iterable[str]) -> bool:
    return {GROUP, KEYWORDS, "label", "text"} <= set(map(name_key, header))


def is_struck_out(labels: Sequence[object]) -> bool:
    return len(labels) == 1 and is_dash(labels[0])


class GroupNames[Row]:
    """For each group that has just one name, the first row that gives it."""

    def __init__(self, rows: Iterable[tuple[object, Sequence[object], Row]], sheet: str) -> None:
        """`rows` has each row's group, its labels and the row itself."""
        self._names: dict[str, dict[frozenset[str], Row]] = defaultdict(dict)
        for group, labels, row in rows:
            if labels and not is_struck_out(labels):
                name = frozenset(label_key(str(label)) for label in labels)
                self._names[_key(group)].setdefault(name, row)
        if not self._names:
            raise MasmError(
                f"{sheet} names none of its groups. Write a class in the label column, on any one "
                "row of each group to keep: suggested_label is never learned."
            )

    def naming(self, group: object) -> Row | None:
        names = self._names.get(_key(group), {}) if _key(group) else {}
        return next(iter(names.values())) if len(names) == 1 else None


def _key(group: object) -> str:
    return "" if group is None else label_key(str(group))
