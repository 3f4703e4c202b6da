"""Which files a run has to classify, given what the results already hold."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Self

from masm_ray.bulk.permissions import Permissions
from masm_ray.errors import MasmError
from masm_ray.records import Columns, read_records
from masm_ray.records.compression import unpacked_name
from masm_ray.records.formats import is_document
from masm_ray.records.reader import ReadAttempt
from masm_ray.results.ledger import content_of
from masm_ray.results.manifest import InputEntry, source_path
from masm_ray.results.repair import FolderState
from masm_ray.storage import Location, StoredFile, search_root


class ClassifierChangedError(MasmError):
    exit_status = 4

    @classmethod
    def about(cls, difference: str, is_the_classifier: bool = True) -> Self:
        if is_the_classifier:
            return cls(
                f"The results in --out were made with {difference}: give --from-now to keep them, "
                "--reclassify to replace them, or choose another --out."
            )
        return cls(
            f"The results in --out were made with {difference}: give --reclassify to replace "
            "them, or choose another --out."
        )


class Changes:
    """Compares the input files with the manifest. `todo` has the files to classify, by path.

    `entries` are the manifest's inputs, with their paths and stamps brought up to date. `moved`
    maps old paths to new ones. `unchanged` files hold what their entries say. An entry that is not
    among `files` is `missing` if its file is gone, and is otherwise left alone.
    """

    def __init__(
        self,
        state: FolderState,
        records: Location,
        files: Sequence[StoredFile],
        permissions: Permissions,
    ) -> None:
        self.state, self.earlier = state, state.manifest
        self.generation = self.earlier.generation + 1  # of the manifest that the run will write
        self.is_first_run = self.generation == 1
        self.permissions = permissions
        self.reclassify, self.from_now = permissions.reclassify, permissions.from_now
        self.prune, self.force = permissions.prune, permissions.force
        self.files = {source_path(file): file for file in files}
        self.entries = {entry.path: entry for entry in self.earlier.inputs}
        self.moved: dict[str, str] = {}
        self.unchanged: set[str] = set()
        self._restamped = False
        unlisted = sorted(self.entries.keys() - self.files.keys())
        self.missing = _missing(unlisted, records)
        self._follow_links([path for path in unlisted if path not in self.missing])
        for path, file in self.files.items():
            entry = self.entries.get(path)
            if entry and entry.describes(file):
                self._note_unchanged(entry, path)
        self.todo = self._files_to_classify()

    @property
    def originals(self) -> set[str]:
        """The files whose stored rows need no change. Copies of other files are not among them."""
        entries = (self.entries[path] for path in self.unchanged if not self.reclassify)
        return {entry.path for entry in entries if not (entry.outdated or entry.is_copy)}

    @property
    def need_a_commit(self) -> bool:
        gone = self.missing or self.earlier.lost_parts or any(e.gone for e in self.entries.values())
        bookkeeping = self._restamped or self.moved or self.earlier.unreadable
        asked = self.reclassify or (self.prune and gone)
        return bool(self.todo or self.state.needs_rewriting or bookkeeping or asked)

    def recognise_by_content(self, columns: Columns, with_parents: bool) -> None:
        """Take out of `todo` the files that were only touched, moved or compressed.

        It hashes only files whose size or name resembles an entry's. One that it misses is
        classified, and its rows then replace those of the same records.
        """
        content = cache(partial(_content_if_readable, columns=columns, with_parents=with_parents))
        hashed: dict[tuple[object, ...], dict[str | None, InputEntry]] = defaultdict(dict)
        unhashed = {}
        for path, entry in self.entries.items():
            if path in self.files or entry.outdated or entry.is_copy:
                continue
            if entry.content is None:  # of format 1, so its name, size and time must do
                unhashed[Location(path).name, entry.size, _modified(entry)] = entry
                continue
            for key in _lookup_keys(Location(path), entry.size, repacked=False):
                hashed[key][entry.content] = entry
        for path, file in self.todo.items():
            if own := self.entries.get(path):
                # A rebuilt manifest has no sizes.
                may_be_same = own.content and own.size in (0, file.size)
                is_due = self.reclassify or own.outdated or path in self.unchanged
                if may_be_same and not is_due and content(file) == own.content:
                    self._note_unchanged(own, path)
                continue
            same = unhashed.get((file.location.name, file.size, _modified(file)))
            for key in _lookup_keys(file.location, file.size, repacked=True):
                same = same or (hashed[key].get(content(file)) if key in hashed else None)
            if same and same.path not in self.moved:
                self._note_unchanged(self._move(same, path), path)
        self.todo = self._files_to_classify()

    def difference(self, classifier_version: str, settings: dict[str, object]) -> str | None:
        """What the results were made with, if it was not this classifier with these settings."""
        if not (version := self.earlier.classifier_version):
            return None
        if version != classifier_version and not self.from_now:
            return f"classifier {version}, not {classifier_version}"
        for name in settings | self.earlier.settings:
            if self.earlier.settings.get(name) != settings.get(name):
                return f"another --{name.replace('_', '-')}"
        return None

    def kept_classifiers(self, classifier_version: str) -> list[str]:
        """The others whose answers stay after a run of this classifier, even in a changed file."""
        earlier = [*self.earlier.kept_classifiers, self.earlier.classifier_version]
        return [] if self.reclassify else [v for v in earlier if v not in ("", classifier_version)]

    def _files_to_classify(self) -> dict[str, StoredFile]:
        """A copy of another file is among them once its original has changed or gone."""
        originals = self.originals
        contents = {self.entries[path].content for path in originals}
        entries = (self.entries[path] for path in self.unchanged)
        done = originals | {e.path for e in entries if e.is_copy and e.content in contents}
        return {path: file for path, file in self.files.items() if path not in done}

    def _follow_links(self, unlisted: list[str]) -> None:
        """A file that is reached by another path is the same file, whether or not it changed."""
        if by_target := {Location(path).resolved(): self.entries[path] for path in unlisted}:
            for path in sorted(self.files.keys() - self.entries.keys()):
                if entry := by_target.pop(self.files[path].location.resolved(), None):
                    self._move(entry, path)

    def _move(self, entry: InputEntry, path: str) -> InputEntry:
        del self.entries[entry.path]
        self.missing.discard(entry.path)
        self.moved[entry.path] = path
        self.entries[path] = replace(entry, path=path)
        return self.entries[path]

    def _note_unchanged(self, entry: InputEntry, path: str) -> None:
        file = self.files[path]
        if (entry.size, entry.stamp) != (file.size, file.stamp):
            self.entries[path] = replace(entry, size=file.size, stamp=file.stamp)
            self._restamped = True
        self.unchanged.add(path)


def _missing(paths: list[str], records: Location) -> set[str]:
    """An inbox that is emptied every night costs one listing, not a request for each old file."""
    if not paths:
        return set()
    root = search_root(records)
    inside = {path for path in paths if Location(path).is_inside(root) and not root.is_local}
    listed = {source_path(file) for file in root.list_files()} if inside else set()
    others = [path for path in paths if path not in inside]
    return (inside - listed) | {path for path in others if Location(path).as_file() is None}


def _content_if_readable(file: StoredFile, columns: Columns, with_parents: bool) -> str | None:
    read = ReadAttempt(read_records(file, columns, with_parents=with_parents))
    content = content_of(read)
    return None if read.error else content


def _lookup_keys(location: Location, size: int, repacked: bool) -> list[tuple[object, ...]]:
    """Keys that a file keeps when it is moved, compressed or decompressed.

    With `repacked`, the key by name is that of the file's other form: `a.csv` for `a.csv.gz`.
    """
    name = unpacked_name(location.name)
    if is_document(location):
        return [(location.name, size)]
    return [(size,), (name, "packed" if (name != location.name) != repacked else "plain")]


def _modified(file: StoredFile | InputEntry) -> str:
    return file.stamp.partition(" ")[0]
