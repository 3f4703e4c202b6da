"""Who is looking at which record, so that clerks on any host are shown different ones.

    _claims/<record>.<turn>.json    one clerk's claim, until a time
    _claims/skipped-<clerk>.json    the records that a clerk has passed over, oldest first

A claim is made by creating its file if it is absent. One that has lapsed is taken over by creating
the next turn's, so of two clerks only one can succeed. Claims are advice: the log of decisions
catches a clash even without them.
"""

import hashlib
import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from masm_ray.errors import MasmError
from masm_ray.storage import Location, MissingFileError, StoredFile
from masm_ray.tasks import REQUESTS_AT_ONCE, in_threads

FORMAT_VERSION = 1
CLAIM_SECONDS = 15 * 60
_SECONDS_UNTIL_DELETED = 24 * 3600
_MOST_SKIPPED = 500
_CLAIM_NAME = re.compile(r"(\w+)\.(\d+)\.json")


class Claim(NamedTuple):
    record: str
    turn: int
    clerk: str
    until: float


class Claims:
    def __init__(self, results: Location, clock: Callable[[], float] = time.time) -> None:
        self._folder, self._clock = results / "_claims", clock
        self._known: dict[StoredFile, Claim | None] = {}

    def read(self) -> dict[str, Claim]:
        """The latest claim on each record, even if it has lapsed."""
        files = [f for f in self._folder.list_files() if _CLAIM_NAME.fullmatch(f.location.name)]
        known = self._known
        new = [file for file in files if file not in known]
        known = known | dict(zip(new, in_threads(_claim_in, new, REQUESTS_AT_ONCE), strict=True))
        self._known = {file: known[file] for file in files}
        latest = {}
        for claim in sorted(filter(None, map(known.get, files))):
            if self._clock() > claim.until + _SECONDS_UNTIL_DELETED:
                self._file(claim.record, claim.turn).delete()
            else:
                latest[claim.record] = claim
        return latest

    def take(self, record: str, clerk: str, latest: Claim | None) -> bool:
        """Whether the clerk now has the record. `latest` is its claim from `read`, if any."""
        if latest and self._clock() < latest.until:
            return latest.clerk == clerk
        file = self._file(record, latest.turn + 1 if latest else 0)
        try:
            _write(file, only_if_absent=True, clerk=clerk, until=self._clock() + CLAIM_SECONDS)
        except FileExistsError:
            return _read(file).get("clerk") == clerk  # The clerk's own request, sent twice.
        return True

    def release(self, claim: Claim) -> None:
        for turn in range(claim.turn + 1):
            self._file(claim.record, turn).delete()

    def skipped(self, clerk: str) -> list[str]:
        return list(_read(self._skips_of(clerk)).get("records", ()))

    def skip(self, record: str, clerk: str) -> None:
        others = [other for other in self.skipped(clerk) if other != record]
        _write(self._skips_of(clerk), records=[*others, record][-_MOST_SKIPPED:])

    def _file(self, record: str, turn: int) -> Location:
        return self._folder / f"{record}.{turn}.json"

    def _skips_of(self, clerk: str) -> Location:
        return self._folder / f"skipped-{hashlib.sha256(clerk.encode()).hexdigest()[:16]}.json"


def _claim_in(file: StoredFile) -> Claim | None:
    record, turn, _ = file.location.name.split(".")
    fields = _read(file.location)
    return Claim(record, int(turn), fields["clerk"], fields["until"]) if fields else None


def _write(file: Location, only_if_absent: bool = False, **fields: object) -> None:
    content = json.dumps({"format_version": FORMAT_VERSION, **fields})
    file.write_bytes(content.encode(), only_if_absent)


def _read(file: Location) -> dict[str, Any]:
    """Empty if the file has gone, or is damaged: nothing of value is lost with it."""
    with suppress(MissingFileError, ValueError, KeyError, TypeError):
        fields: dict[str, Any] = json.loads(file.read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise MasmError(f"{file} is from a newer masm-ray: upgrade to use it.")
        return fields
    return {}
