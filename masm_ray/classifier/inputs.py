"""Examples and classes in the forms that `fit` takes, checked and put in one form."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from masm_ray.classifier.examples import Example, ExampleSet, Label
from masm_ray.classifier.given_classes import (
    ListedClass,
    ShortNames,
    class_of_each,
    listed_classes,
)
from masm_ray.classifier.given_examples import GivenExample, as_label, given_examples
from masm_ray.errors import MasmError
from masm_ray.notices import give_notice
from masm_ray.records import Columns, Origin, label_key
from masm_ray.records.class_tree import AmbiguousNameError, ClassTree, without_ancestors
from masm_ray.records.files import Patterns
from masm_ray.records.label_cells import ANY_SEPARATOR, cell_key, find_names, written_list
from masm_ray.records.label_splitting import LONGEST_SHOWN
from masm_ray.records.label_survey import Labelling, LabelSurvey, same_text
from masm_ray.records.limits import MAX_TEXT_CHARACTERS

__all__ = ["MAX_CLASSES", "MAX_EXAMPLES", "Examples", "Labels", "as_label", "read_example_set"]

Examples = (
    Patterns
    | ExampleSet
    | Mapping[Any, Iterable[str]]
    | Iterable[tuple[str | None, Label | Iterable[Label]] | Example]
)
Labels = Patterns | Mapping[Any, str | None] | Iterable[Label]

MAX_CLASSES = 2_000
MAX_EXAMPLES = 100_000


def read_example_set(
    examples: Examples | None,
    labels: Labels | None,
    columns: Columns,
    multi_label: bool | None = None,
) -> ExampleSet:
    """The classes and their examples.

    By default the set is multi-label if an example has a list of several labels. With
    `multi_label=True`, a text may also get several from repeated rows, from several label columns
    or from separators in a cell. With False, a text with several is an example of each.
    An `ExampleSet` has been read already, and has its own classes and mode.
    """
    if isinstance(examples, ExampleSet):
        return replace(examples, origin_weights={})
    given = [] if examples is None else list(given_examples(examples, columns, bool(multi_label)))
    listed = [] if labels is None else list(listed_classes(labels, columns))
    # A sheet that `masm` wrote has no lists, so it follows the other examples.
    has_lists = multi_label is None and any(_has_several(x.text, x.whole.names) for x in given)
    labellings = [
        each.split if multi_label or (has_lists and each.is_filled_in) else each.whole
        for each in given
    ]
    rows = _labelled(given, labellings, listed)
    if (is_multi := multi_label) is None:
        is_multi = any(_has_several(row.text, row.labels) for row in rows)
    if multi_label is False:
        rows = list(_one_label_each(rows, given))
    else:
        rows = _merged(rows) if multi_label else rows
        rows = [row._replace(labels=without_ancestors(row.labels)) for row in rows]

    used = {label_key(str(label)) for row in rows for label in row.labels}
    listed = [each for each in listed if not each.is_parent or label_key(str(each.label)) in used]
    described = [each for each in listed if each.origin == Origin.PERSON]
    rows += _models_descriptions(listed)
    by_people = [label for row in rows if row.origin == Origin.PERSON for label in row.labels]
    by_models = [label for row in rows if row.origin != Origin.PERSON for label in row.labels]
    class_of = class_of_each(by_people, [each.label for each in described], by_models)
    classes = sorted(set(class_of.values()))
    descriptions = {
        class_of[each.label]: each.description for each in described if each.description
    }
    rows = [
        row._replace(labels=tuple(dict.fromkeys(class_of[label] for label in row.labels)))
        for row in rows
        if row.text.strip()  # a row with no text only names a class
    ]
    _check_sizes(classes, rows)
    if multi_label is None:
        _notice_several_labels(rows, classes, {class_of[each.label] for each in described})
    real = [each.by_group for each in given if each.text and each.origin != Origin.INVENTED]
    kind = {"multi_label": is_multi, "from_groups": 2 * sum(real) > len(real)}
    found = ExampleSet(classes, list(map(descriptions.get, classes)), [], {}, **kind)
    return found.with_rows(rows)


def _labelled(
    given: list[GivenExample], labellings: list[Labelling], listed: list[ListedClass]
) -> list[Example]:
    """One row for each given example, with its cells split and its short names made paths."""
    survey = LabelSurvey()
    if any(labelling.cells for labelling in labellings):
        for example, labelling in zip(given, labellings, strict=True):
            survey.add(example.text, labelling, example.place)
        survey.settle(ClassTree(str(each.label) for each in listed).names)
    written = list(map(survey.labels, labellings))
    names, rows = ShortNames(listed, (label for own in written for label in own)), []
    for example, own in zip(given, written, strict=True):
        if example.text.strip() and not own:
            raise MasmError(f"{example.place} has a text but no label.")
        try:
            paths = tuple(names.full(label, example.whole.parent) for label in own)
        except AmbiguousNameError as error:
            raise MasmError(f"{example.place} is ambiguous. {error}") from None
        rows.append(Example(example.text, paths, example.origin, example.weight or 1.0))
    names.notice_guesses()
    return rows


def _has_several(text: str, labels: tuple[Label, ...]) -> bool:
    if len(labels) < 2 or not text.strip():
        return False
    return len({label_key(str(label)) for label in without_ancestors(labels)}) > 1


def _one_label_each(rows: list[Example], given: list[GivenExample]) -> Iterator[Example]:
    for row, example in zip(rows, given, strict=True):
        weight = example.weight / len(row.labels) if example.weight else row.weight
        yield from (row._replace(labels=(label,), weight=weight) for label in row.labels)


def _merged(rows: list[Example]) -> list[Example]:
    """The rows of one text and origin as one example, in the place of the first."""
    merged: dict[object, Example] = {}
    for number, row in enumerate(rows):
        key = (same_text(row.text), row.origin) if row.text.strip() else number
        first = merged.setdefault(key, row)
        if first is not row:
            labels, weight = first.labels + row.labels, max(first.weight, row.weight)
            merged[key] = first._replace(labels=labels, weight=weight)
    return list(merged.values())


def _models_descriptions(classes: list[ListedClass]) -> Iterator[Example]:
    for label, text, origin, _ in classes:
        if origin != Origin.PERSON:
            yield Example.describing(label, text) if text else Example("", (label,), origin)


def _notice_several_labels(rows: list[Example], classes: list[Label], listed: set[Label]) -> None:
    """A sheet that seems to give texts several labels is not read so unless the user asks."""
    rows_of = defaultdict[str, set[tuple[Label, ...]]](set)
    for row in (each for each in rows if each.origin == Origin.PERSON):
        rows_of[same_text(row.text)].add(row.labels)
    advice = "If a record can have several labels, fit with --multi-label."
    if count := sum(len(labels) > 1 for labels in rows_of.values()):
        give_notice(f"Texts that are repeated with different labels: {count:,}. {advice}")
    keys = {cell_key(str(label)) for label in classes}
    unlisted = (str(label) for label in classes if label not in listed)
    for name in (name for name in unlisted if len(name) <= LONGEST_SHOWN):
        pieces = find_names(name, ANY_SEPARATOR, keys.__contains__, whole=False)
        if written_list(name) or (len(pieces) > 1 and all(piece.is_name for piece in pieces)):
            give_notice(f"The label '{name}' is read as one class. {advice}")
            return


def _check_sizes(classes: list[Label], rows: list[Example]) -> None:
    if len(classes) < 2:
        found = f"only one class, '{classes[0]}'" if classes else "none"
        raise MasmError(f"A classifier needs at least two classes, but the examples have {found}.")
    longest = max((len(row.text) for row in rows), default=0)
    for count, limit, what in (
        (len(classes), MAX_CLASSES, "classes"),
        (len(rows), MAX_EXAMPLES, "examples"),
        (longest, MAX_TEXT_CHARACTERS, "characters in one example"),
    ):
        if count > limit:
            raise MasmError(f"There are {count:,} {what}, and the limit is {limit:,}.")
