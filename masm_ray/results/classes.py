"""The classes of a folder of results, and renaming, merging and retiring them."""

import difflib
from collections.abc import Iterable, Sequence

import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.records.label_names import is_dash, label_key, label_spelling
from masm_ray.results.decisions import DecisionLog
from masm_ray.results.history import History
from masm_ray.results.reading import stream_answers
from masm_ray.results.rules import Rules
from masm_ray.results.snapshot import ResultsSnapshot
from masm_ray.storage import Location
from masm_ray.text.class_names import PATH_SEPARATOR, ancestors, class_path

LONGEST_CLASS_NAME = 300


class UnknownClassError(MasmError):
    pass


def classes_of(results: Location, history: History) -> dict[str, str | None]:
    """Today's classes with their descriptions: the classifier's, and any that people added."""
    return classes_today(classifiers_classes(results), history)


def classifiers_classes(results: Location) -> dict[str, str | None]:
    return ResultsSnapshot(results).manifest.classes or dict.fromkeys(_answered(results))


def classes_today(given: dict[str, str | None], history: History) -> dict[str, str | None]:
    classes = dict.fromkeys(pc.unique(pc.list_flatten(history.current["labels"])).to_pylist())
    # Of two that were merged, the one that kept its name keeps its description.
    for name in sorted(given, key=lambda name: name not in history.rules.renamed):
        if today := history.rules.class_name(name):
            classes[today] = given[name] or classes.get(today)
    return dict(sorted(classes.items()))


def is_multi_label(results: Location) -> bool:
    snapshot = ResultsSnapshot(results)
    if snapshot.manifest.classes:
        return snapshot.manifest.multi_label
    return "labels" in snapshot.select(None, None).columns


class ClassNames:
    """Finds the class that a person means, whatever the case and spacing, or a former name."""

    def __init__(self, classes: Iterable[str], rules: Rules) -> None:
        self.classes, self._rules = list(classes), rules
        names = (*rules.renamed, *self.classes)
        ends = [label_key(class_path(name)[-1]) for name in self.classes]
        self._by_key = {
            end: name for end, name in zip(ends, self.classes, strict=True) if ends.count(end) == 1
        } | {label_key(name): name for name in names}

    def knows(self, name: str) -> bool:
        return label_key(name) in self._by_key

    def find(self, name: str) -> str:
        """`Lease` will do for `Contract > Lease`, if no other class ends so."""
        if (known := self._by_key.get(label_key(name))) is None:
            raise self._unknown(label_spelling(name)[:LONGEST_CLASS_NAME])
        if (today := self._rules.class_name(known)) is None:
            raise MasmError(
                f"The class '{known}' is retired: masm classes --restore brings it back."
            )
        return today

    def under(self, name: str) -> list[str]:
        """The classes that have this parent, and any of this name."""
        paths = {each: map(label_key, (*ancestors(each), each)) for each in self.classes}
        return [each for each in paths if label_key(name) in paths[each]] or [self.find(name)]

    def _unknown(self, name: str) -> UnknownClassError:
        if close := difflib.get_close_matches(label_key(name), self._by_key, n=1):
            like = self._by_key[close[0]]
            return UnknownClassError(f"There is no class '{name}', but there is '{like}'.")
        return UnknownClassError(f"There is no class '{name}'.")


def new_class_name(name: str) -> str:
    name = PATH_SEPARATOR.join(class_path(label_spelling(name)))
    if is_dash(name) or len(name) > LONGEST_CLASS_NAME:
        raise MasmError(
            f"A class needs a name of at most {LONGEST_CLASS_NAME} characters, and not just a dash."
        )
    return name


def rename_classes(
    log: DecisionLog, classes: Iterable[str], old: str, new: str | None, by: str
) -> dict[str, str | None]:
    """Rename a class or merge it into another, or with no `new` name retire it.

    A parent stands for all the classes under it. Returns each changed class's new name.
    """
    changes = class_changes(log.read().rules, list(classes), old, new)
    for name, target in changes.items():
        log.rename_class(name, target, by)
    return changes


def class_changes(
    rules: Rules, classes: list[str], old: str, new: str | None
) -> dict[str, str | None]:
    """What `rename_classes` would do."""
    changes = dict(_changes(ClassNames(classes, rules), old, new and new_class_name(new)))
    for name, target in changes.items():
        if target in rules.renamed and rules.renamed[target] != name:
            raise MasmError(
                f"'{target}' is the name of a former class: choose another, or bring that one back "
                "with masm classes --restore."
            )
    if len({changes.get(name, name) for name in classes} - {None}) < min(2, len(classes)):
        raise MasmError("At least two classes must be left.")
    return changes


def restore_class(log: DecisionLog, name: str, by: str) -> str:
    """Undo the renaming, merging or retiring of this class. Returns its name as it was spelled."""
    former = {label_key(each): each for each in log.read().rules.renamed}
    if (known := former.get(label_key(name))) is None:
        raise MasmError(f"No class named '{name}' has been renamed, merged or retired.")
    log.rename_class(known, known, by)
    return known


def _changes(names: ClassNames, old: str, new: str | None) -> Sequence[tuple[str, str | None]]:
    changes = []
    for name in names.under(old):
        is_parent = label_key(old) in map(label_key, ancestors(name))
        rest = class_path(name)[len(class_path(old)) :] if is_parent else ()
        target = new and PATH_SEPARATOR.join((new, *rest))
        others = {label_key(other): other for other in names.classes if other != name}
        changes.append((name, target and others.get(label_key(target), target)))
    return changes


def _answered(results: Location) -> set[str]:
    """Manifests before format 4 do not list the classes."""
    tables = stream_answers(results, ["label"])
    return {name for rows in tables for name in pc.unique(rows["label"]).drop_null().to_pylist()}
