"""The classes that `labels` lists, and the class that each label stands for."""

import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

from masm_ray.classifier.examples import Label
from masm_ray.classifier.given_examples import as_label, cell_text, items_in, origins_in
from masm_ray.classifier.texts import column_of, is_table
from masm_ray.errors import MasmError
from masm_ray.notices import give_notice
from masm_ray.records import Columns, Origin, label_key, read_labels
from masm_ray.records.class_tree import PARENT, ClassTree, full_paths, inner_nodes
from masm_ray.records.files import paths_in
from masm_ray.records.label_names import Speller
from masm_ray.text.class_names import class_path

_NAMES_SHOWN, _MISSPELT = 10, 0.75
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class ListedClass(NamedTuple):
    label: Label
    description: str | None
    origin: Origin = Origin.PERSON
    is_parent: bool = False  # It is a class only if an example has it for a label.


def listed_classes(given: Any, columns: Columns) -> Iterator[ListedClass]:
    if paths := paths_in(given):
        given = read_labels(paths, columns.encoding)
    if not is_table(given):
        described = given if isinstance(given, Mapping) else dict.fromkeys(given)
        yield from (ListedClass(as_label(label), text) for label, text in described.items())
        return
    labels = list(map(as_label, column_of(given, "label")))
    if any(parents := list(map(cell_text, column_of(given, PARENT, required=False)))):
        labels = list(full_paths(list(zip(map(str, labels), parents, strict=True))))
    inner = inner_nodes(map(str, labels))
    details = (column_of(given, name, required=False) for name in ("description", "synonyms"))
    for label, origin, *cells in zip(labels, origins_in(given), *details, strict=True):
        phrases = (", ".join(map(str, items_in(cell))) for cell in cells)
        text = " ".join(filter(None, phrases))
        yield ListedClass(label, text, origin, label_key(str(label)) in inner)


class ShortNames:
    """Finds the full path for a label that gives only the end of one."""

    def __init__(self, listed: list[ListedClass], used: Iterable[Label]) -> None:
        classes = [str(each.label) for each in listed if not each.is_parent]
        paths = [name for name in map(str, dict.fromkeys(used)) if len(class_path(name)) > 1]
        self._listed = ClassTree(classes)
        # A listed class that a path ends in is found in `_listed`, and so is never added twice.
        known = {label_key(name) for name in self._listed.names}
        self._used = ClassTree(path for path in paths if label_key(path) not in known)
        self._found: dict[tuple[Label, str | None], Label] = {}
        self._unlisted: dict[Label, str] = {}

    def full(self, label: Label, parent: str | None) -> Label:
        if (label, parent) not in self._found:
            name = str(label)
            path = self._listed.find(name, parent)
            if path is None and len(class_path(name)) == 1:
                path = self._used.find(name, parent)
                if path and label_key(path) != label_key(name):
                    self._unlisted[label] = path
            is_same = path is None or label_key(path) == label_key(name)
            self._found[label, parent] = label if is_same else str(path)
        return self._found[label, parent]

    def notice_guesses(self) -> None:
        """Without a list of classes, a short name could as well be a top-level class."""
        for label, path in list(self._unlisted.items())[:_NAMES_SHOWN]:
            give_notice(
                f"The label '{label}' is read as '{path}'. If it is a class of its own, list it "
                "with --labels."
            )


def class_of_each(
    used: list[Label], listed: list[Label], by_models: list[Label]
) -> dict[Label, Any]:
    """Each label's class. Labels that look alike are one class, spelled as the first of them."""
    spelled, names = Speller(), {}
    for label in dict.fromkeys(used + listed + by_models):
        if not label_key(str(label)):
            raise MasmError("An example or a class has an empty label.")
        names[label] = spelled(str(label))
    if used or listed:
        _check_models_classes({names[c] for c in used + listed}, {names[c] for c in by_models})
    # A file of descriptions may spell as text the labels that the examples give as integers.
    are_integers = all(isinstance(label, int) for label in used or listed or by_models)
    kind = int if are_integers and all(map(_INTEGER.fullmatch, names.values())) else str
    return {label: kind(name) for label, name in names.items()}


def _check_models_classes(known: set[str], by_models: set[str]) -> None:
    """A model that misspells a class would otherwise add a twin of it."""
    new = sorted(by_models - known)
    for name in new[:_NAMES_SHOWN]:
        if twins := get_close_matches(name, sorted(known - by_models), 1, _MISSPELT):
            raise MasmError(
                f"A model's texts are labelled '{name}', which is not a class, and none is "
                f"labelled '{twins[0]}'. Correct the label, or add the class with --labels."
            )
    if new:
        shown = ", ".join(f"'{name}'" for name in new[:_NAMES_SHOWN])
        give_notice(f"Only a model's texts name {len(new):,} of the classes, such as {shown}.")
