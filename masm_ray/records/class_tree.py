"""Nested classes: full paths from a `parent` column, and the class that a short name means."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from masm_ray.errors import MasmError
from masm_ray.records.label_names import Speller, is_dash, label_key, label_spelling
from masm_ray.text.class_names import PATH_SEPARATOR, ancestors, class_path

PARENT = "parent"
_CHOICES_SHOWN, _MAX_DEPTH = 10, 100
_Path = tuple[str, ...]


class AmbiguousNameError(MasmError):
    """A child's name that occurs under several parents."""


class ClassTree:
    """Some classes, and every inner node above them."""

    def __init__(self, names: Iterable[str]) -> None:
        self._nodes: dict[str, str] = {}
        self._classes: set[str] = set()
        for name in names:
            self._classes.add(label_key(name))
            self._nodes[label_key(name)] = name
            for node in ancestors(name):
                self._nodes.setdefault(label_key(node), node)
        self._ending_in: dict[str, list[str]] = defaultdict(list)
        for node in self._nodes.values():
            for ending in _endings(node)[1:]:
                self._ending_in[label_key(ending)].append(node)

    @property
    def names(self) -> list[str]:
        """Every way to write a node: its path, and each shorter end of that path."""
        return [ending for node in self._nodes.values() for ending in _endings(node)]

    def find(self, label: str, parent: str | None = None) -> str | None:
        """The full path of the node that `label` names, if any. `parent` chooses among several."""
        key = label_key(label)
        below = self._ending_in.get(key, [])
        if parent and (settled := _under(parent, below)):
            below = settled
        elif key in self._nodes:
            # `Other > Other` is the class that `Other` means, unless that is a class as well.
            namesake = label_key(f"{label}{PATH_SEPARATOR}{label}")
            is_child = key not in self._classes and namesake in self._classes
            return self._nodes[namesake if is_child else key]
        if len(below) > 1:
            raise AmbiguousNameError(
                f"The label '{label}' may mean {_choices(below)}. Write the full path, or name "
                "the parent in a parent column."
            )
        return below[0] if below else None


def inner_nodes(names: Iterable[str]) -> set[str]:
    """The `label_key` of every parent of these classes."""
    return {label_key(node) for name in names for node in ancestors(name)}


def without_ancestors[Name](labels: Iterable[Name]) -> tuple[Name, ...]:
    """The distinct labels, less any that another of them implies."""
    distinct = tuple(dict.fromkeys(labels))
    implied = inner_nodes(map(str, distinct)) if len(distinct) > 1 else None
    return tuple(x for x in distinct if label_key(str(x)) not in implied) if implied else distinct


def full_paths(rows: Sequence[tuple[str, str | None]]) -> list[str]:
    """Each (label, parent) as `A > B > C`. A parent may have a row of its own, or be a path."""
    paths, spelled = _Paths(rows), Speller()
    return [spelled(_checked_name(paths.of(row))) for row in range(len(rows))]


class _Paths:
    def __init__(self, rows: Sequence[tuple[str, str | None]]) -> None:
        self._labels = [class_path(label_spelling(label)) for label, _ in rows]
        self._parents = [
            class_path(label_spelling(p)) if p and not is_dash(p) else () for _, p in rows
        ]
        self._found: dict[int, _Path] = {}
        self._open: list[int] = []
        self._rows_of: dict[str, list[int]] = defaultdict(list)
        self._children: dict[str, set[str]] = defaultdict(set)
        for row, (label, parent) in enumerate(zip(self._labels, self._parents, strict=True)):
            if parent:
                self._children[label_key(parent[-1])].add(_key(label))
            if not self._is_named_like_parent(row):
                self._rows_of[label_key(label[-1])].append(row)

    def of(self, row: int) -> _Path:
        if row not in self._found:
            if row in self._open:
                raise self._cycle([*self._open[self._open.index(row) :], row])
            if len(self._open) > _MAX_DEPTH:
                raise MasmError(f"The classes are nested over the limit of {_MAX_DEPTH} levels.")
            self._open.append(row)
            self._found[row] = self._joined(row)
            self._open.pop()
        return self._found[row]

    def _joined(self, row: int) -> _Path:
        label, parent = self._labels[row], self._parents[row]
        if not parent:
            return label
        if self._is_named_like_parent(row):
            # Real taxonomies repeat a name on two levels, but then other rows show that parent.
            name = label_key(label[0])
            if len(parent) == 1 and name not in self._rows_of and len(self._children[name]) == 1:
                raise self._cycle([row, row])
        above = self._path_of_parent(parent)
        for own in (above, parent):
            if len(label) > len(own) and _key(label[: len(own)]) == _key(own):
                return above + label[len(own) :]  # The label is a path already.
        return above + label

    def _path_of_parent(self, parent: _Path) -> _Path:
        top, rest = parent[0], parent[1:]
        rows = self._rows_of.get(label_key(top), [])
        if not rows:
            return parent
        at_top = [row for row in rows if len(self._labels[row]) == 1 and not self._parents[row]]
        found = {_key(path): path for path in map(self.of, at_top[:1] or rows)}
        if len(found) > 1:
            choices = _choices([PATH_SEPARATOR.join(path) for path in found.values()])
            raise MasmError(
                f"The parent '{top}' may mean {choices}. Write its full path, or give it a row "
                "with no parent if it is at the top."
            )
        return found.popitem()[1] + rest

    def _is_named_like_parent(self, row: int) -> bool:
        return _key(self._labels[row]) == _key(self._parents[row][-1:])

    def _cycle(self, rows: list[int]) -> MasmError:
        chain = " is under ".join(f"'{self._labels[row][-1]}'" for row in rows)
        return MasmError(
            f"The parents form a cycle: {chain}. Leave the parent of a top-level class blank."
        )


def _checked_name(path: _Path) -> str:
    name = PATH_SEPARATOR.join(path)
    if class_path(name) != path:
        raise MasmError(
            f"'{name}' would be read as a comparison, not as a path. Reword the level that holds "
            "'<', starts with '=' or a currency sign, or ends in '-' or '='."
        )
    return name


def _under(parent: str, nodes: list[str]) -> list[str]:
    """The nodes directly below this parent, or else those further below it."""
    key = label_key(parent)
    for reach in (slice(-1, None), slice(None)):
        found = [
            node
            for node in nodes
            if any(key in map(label_key, _endings(above)) for above in ancestors(node)[reach])
        ]
        if found:
            return found
    return []


def _endings(name: str) -> list[str]:
    path = class_path(name)
    return [PATH_SEPARATOR.join(path[start:]) for start in range(len(path))]


def _key(path: _Path) -> str:
    return label_key(PATH_SEPARATOR.join(path))


def _choices(names: list[str]) -> str:
    shown = " or ".join(f"'{name}'" for name in sorted(names)[:_CHOICES_SHOWN])
    return shown + (" or others" if len(names) > _CHOICES_SHOWN else "")
