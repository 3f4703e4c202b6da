"""The files of a decision log, to which any number of processes may add without a lock.

An entry is a numbered Parquet file of events, and is added by creating the next number if nobody
else has. So that the files stay few, an entry may take in those just before it, which are then
deleted. That frees their numbers, and a slow writer could take one in vain. So each entry lists the
random tokens of the latest ones, and a writer knows that its entry counts by finding its token.
"""

import json
import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import RLock
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from masm_ray.errors import MasmError
from masm_ray.results.folder import METADATA_KEY
from masm_ray.results.history import EVENT_SCHEMA, History
from masm_ray.results.parquet import DamagedPartError, open_part_in_place, read_part
from masm_ray.results.rules import RuleChange
from masm_ray.storage import Location, MissingFileError, StoredFile
from masm_ray.storage.backend import StoreUnreachableError
from masm_ray.tasks import REQUESTS_AT_ONCE, in_threads

FORMAT_VERSION = 1
STORED_EVENT_SCHEMA = pa.schema([*EVENT_SCHEMA, ("text", pa.large_string())])
# Not ".parquet", which a reader's search for results would find.
_NAME = re.compile(r"(\d{10})\.log")
_MOST_ENTRIES = 16  # with more, the next takes some in
_TOKENS_KEPT = 200


class Addition(NamedTuple):
    """What to add to the log. With `erase`, the earlier events that match are removed for good."""

    events: pa.Table = STORED_EVENT_SCHEMA.empty_table()
    changes: Sequence[RuleChange] = ()
    erase: pc.Expression | None = None


@dataclass(frozen=True)
class _Entry:
    """It stands for the entries from `since` to `number`. `follows` is the token before those."""

    location: Location
    number: int
    since: int
    follows: str | None
    tokens: list[str]
    events: pa.Table
    changes: list[RuleChange]


class LogFiles:
    def __init__(self, folder: Location) -> None:
        self._folder, self._lock = folder, RLock()
        self._loaded: dict[StoredFile, _Entry] = {}
        self._chain: list[_Entry] = []
        self._history = History()

    def read(self) -> History:
        """With nothing new in the log, it costs one listing."""
        with self._lock:
            # A listing is no snapshot, and may miss an entry that takes others in. So list twice.
            while (listed := self._list()) != list(self._loaded):
                with self._unless_overtaken(listed):
                    self._load(listed)
            return self._history

    def add(self, addition_to: Callable[[History], Addition | None]) -> Addition | None:
        """`addition_to` is called again whenever another writer got in first."""
        with self._lock:
            while addition := addition_to(self.read()):
                token = secrets.token_hex(8)
                with suppress(FileExistsError), self._unless_overtaken(list(self._loaded)):
                    self._write(addition, token)
                self.read()
                counts = self._chain and token in self._chain[-1].tokens
                kept = {entry.location for entry in self._chain}
                places = [file.location for file in self._loaded if file.location not in kept]
                list(in_threads(Location.delete, places, REQUESTS_AT_ONCE))
                if counts:
                    break
            return addition

    def texts(self) -> tuple[History, pa.ChunkedArray]:
        """The history, and the text of each of its events' records."""
        with self._lock:
            while True:
                history = self.read()
                with self._unless_overtaken(list(self._loaded)):
                    return history, self._events_of(self._chain)["text"]

    @contextmanager
    def _unless_overtaken(self, listed: list[StoredFile]) -> Iterator[None]:
        """A file that cannot be read is no fault if another writer has changed the files."""
        try:
            yield
        except StoreUnreachableError:
            raise
        except MasmError as error:
            if listed != self._list():
                return
            if isinstance(error, MissingFileError | DamagedPartError):
                raise MasmError(
                    f"The decisions in {self._folder} are damaged or incomplete: restore that "
                    "folder from a backup."
                ) from None
            raise

    def _list(self) -> list[StoredFile]:
        return [file for file in self._folder.list_files() if _NAME.fullmatch(file.location.name)]

    def _load(self, listed: list[StoredFile]) -> None:
        new = [file for file in listed if file not in self._loaded]
        known = self._loaded | dict(zip(new, in_threads(_entry, new, _MOST_ENTRIES), strict=True))
        loaded = {file: known[file] for file in listed}
        chain = list(_back_from_the_last({e.number: e for e in loaded.values()}))[::-1]
        if [entry.tokens[-1] for entry in chain] != [entry.tokens[-1] for entry in self._chain]:
            events = pa.concat_tables([EVENT_SCHEMA.empty_table(), *(e.events for e in chain)])
            changes = [change for entry in chain for change in entry.changes]
            self._history = History(chain[-1].number if chain else 0, events, changes)
        self._loaded, self._chain = loaded, chain

    def _write(self, addition: Addition, token: str) -> None:
        chain, number = self._chain, self._history.head + 1
        start = 0 if addition.erase is not None else _start_of_merge(chain)
        earlier = self._events_of(chain[start:])
        earlier = earlier if addition.erase is None else earlier.filter(~addition.erase)
        note = {
            "format_version": FORMAT_VERSION,
            "since": chain[start].since if chain[start:] else number,
            "follows": chain[start - 1].tokens[-1] if start else None,
            "tokens": [*(chain[-1].tokens if chain else []), token][-_TOKENS_KEPT:],
            "changes": [*(c for entry in chain[start:] for c in entry.changes), *addition.changes],
        }
        events = pa.concat_tables([earlier, addition.events])
        events = events.replace_schema_metadata({METADATA_KEY: json.dumps(note)})
        with (self._folder / f"{number:010d}.log").open_output(only_if_absent=True) as output:
            pq.write_table(events, output, compression="zstd", write_page_checksum=True)

    def _events_of(self, entries: list[_Entry]) -> pa.Table:
        def read(entry: _Entry) -> pa.Table:
            events = read_part(entry.location)
            if json.loads(events.schema.metadata[METADATA_KEY])["tokens"] != entry.tokens:
                raise MissingFileError(f"{entry.location} does not exist.")
            return events.cast(STORED_EVENT_SCHEMA)

        tables = in_threads(read, entries, _MOST_ENTRIES)
        return pa.concat_tables([STORED_EVENT_SCHEMA.empty_table(), *tables])


def _entry(file: StoredFile) -> _Entry:
    with open_part_in_place(file.location) as stored:
        note = json.loads(stored.schema_arrow.metadata[METADATA_KEY])
        if note["format_version"] > FORMAT_VERSION:
            raise MasmError(f"{file.location} is from a newer masm-ray: upgrade to use it.")
        events = stored.read(EVENT_SCHEMA.names, use_threads=False).cast(EVENT_SCHEMA)
    number, changes = int(file.location.name[:10]), [RuleChange(*c) for c in note["changes"]]
    links = note["since"], note["follows"], note["tokens"]
    return _Entry(file.location, number, *links, events, changes)


def _back_from_the_last(entries: dict[int, _Entry]) -> Iterator[_Entry]:
    number, token = max(entries, default=0), None
    while number:
        entry = entries.get(number)
        if entry is None or token not in (None, entry.tokens[-1]):
            raise MissingFileError(f"Entry {number} of the decisions does not exist.")
        yield entry
        number, token = entry.since - 1, entry.follows


def _start_of_merge(chain: list[_Entry]) -> int:
    """An entry is taken in once those after it are as large, so each is rewritten seldom."""
    if len(chain) < _MOST_ENTRIES:
        return len(chain)
    start = len(chain) - _MOST_ENTRIES // 2
    while start and len(chain[start - 1].events) <= sum(len(e.events) for e in chain[start:]):
        start -= 1
    return start
