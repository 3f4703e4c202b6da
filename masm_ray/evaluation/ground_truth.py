"""The records of a labelled file, with their labels spelled as a classifier spells them."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from masm_ray.errors import MasmError
from masm_ray.notices import divert_notices
from masm_ray.records import Columns, Origin
from masm_ray.records.class_tree import AmbiguousNameError, ClassTree, without_ancestors
from masm_ray.records.examples import labelled_by_people, labelled_rows
from masm_ray.records.label_names import Speller
from masm_ray.records.label_survey import Labelling, LabelSurvey, same_text
from masm_ray.records.labelled_row import LabelledRow
from masm_ray.storage import Pattern


class LabelledRecord(NamedTuple):
    """A row that cannot be scored has no text or no labels."""

    text: str | None
    labels: tuple[str, ...]
    parent: str | None = None
    id: str | None = None


def labelled_records(
    data: Pattern, columns: Columns, classes: list[str], multi_label: bool, with_ids: bool = False
) -> Iterator[LabelledRecord]:
    """Stream the rows that people labelled.

    With `multi_label` the file is read twice, first to learn where its cells are to be split and
    which texts it repeats. A repeated text is then one record with all its labels.
    """
    tree, spelled, survey = ClassTree(classes), Speller(), LabelSurvey()
    for name in classes:
        spelled(name)  # A class that the classifier lacks may share a parent with one that it has.

    def rows() -> Iterator[LabelledRow]:
        options = {"multi_label": multi_label, "needs_parent": bool(columns.parent)}
        return labelled_rows(data, columns, with_ids=with_ids, with_audits=True, **options)

    @lru_cache(maxsize=10_000)
    def classes_in(labelling: Labelling) -> list[str]:
        labels = map(str, survey.labels(labelling))
        return [spelled(tree.find(label, labelling.parent) or label) for label in labels]

    if multi_label:
        _survey(survey, divert_notices(rows()), tree.names)
    repeated = survey.repeated()
    for row in labelled_by_people(rows(), data):
        if not (row.text and row.labels):
            yield LabelledRecord(row.text, ())
            continue
        labellings = [Labelling.of(row, split=multi_label)]
        if repeated and (key := hash(same_text(row.text))) in repeated:
            labellings, repeated[key] = repeated[key], []  # Its later rows then add nothing.
        try:
            labels = without_ancestors(label for own in labellings for label in classes_in(own))
        except AmbiguousNameError as error:
            raise MasmError(f"{row.place} is ambiguous. {error}") from None
        if labellings:
            id = (row.id or f"{row.source.name}:{row.line}") if with_ids else None
            yield LabelledRecord(row.text, labels, row.parent if columns.parent else None, id)


def _survey(survey: LabelSurvey, rows: Iterable[LabelledRow], known: list[str]) -> None:
    for row in rows:
        if row.origin is Origin.PERSON and row.text and row.labels:
            survey.add(row.text, Labelling.of(row, split=True), row.place)
    # The classifier misses a label that it does not know, however that label is split.
    survey.settle(known, strict=False)
