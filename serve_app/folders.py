"""The results folders that clerks review: uploads, and the nightly ones that the operator names.

    listed/<id>.json   an upload's name and classifier
    <id>/inbox/        its file
    <id>/results/      its results and decisions, as `masm classify` would write them

An upload is listed before its file is stored and until that is gone, so no crash can leave its
text where nobody would find it.
"""

import json
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from threading import Lock
from typing import Literal, Self

from cachetools import LRUCache
from fastapi import HTTPException
from pydantic import BaseModel

from masm_ray.errors import MasmError
from masm_ray.results.review.queue import ReviewQueue
from masm_ray.storage import Location, MissingFileError
from masm_ray.tasks import REQUESTS_AT_ONCE, in_threads

FORMAT_VERSION = 1
_MOST_QUEUES = 16
_ABANDONED_AFTER = timedelta(hours=6)


class Folder(BaseModel):
    """`lineage` is that of the classifier, when it classified an upload."""

    id: str
    kind: Literal["upload", "nightly"]
    name: str
    classifier: str | None = None
    made_at: datetime | None = None
    made_by: str | None = None
    lineage: str | None = None
    is_ready: bool = True

    @classmethod
    def of_upload(cls, name: str, classifier: str, lineage: str, by: str | None) -> Self:
        return cls(
            id=f"u-{secrets.token_hex(8)}",
            kind="upload",
            name=name,
            classifier=classifier,
            made_at=datetime.now(UTC),
            made_by=by,
            lineage=lineage,
        )


class Folders:
    def __init__(self, uploads: Location, nightly: Mapping[str, str]) -> None:
        self._uploads = uploads
        self._nightly = {name: Location.of(folder) for name, folder in nightly.items()}
        self._queues, self._lock = LRUCache[str, ReviewQueue](_MOST_QUEUES), Lock()

    def nightly(self) -> list[Folder]:
        return list(map(self.get, self._nightly))

    def uploads(self) -> list[Folder]:
        """Newest first. Any that a lost replica left unfinished is deleted on the way."""
        names = (file.location.name for file in (self._uploads / "listed").list_files())
        ids = [name.removesuffix(".json") for name in names if name.endswith(".json")]
        found = list(filter(None, in_threads(self._upload, ids, REQUESTS_AT_ONCE)))
        for folder in found:
            if not folder.is_ready and _age(folder) > _ABANDONED_AFTER:
                self.delete(folder)
        return sorted((folder for folder in found if folder.is_ready), key=_age)

    def get(self, id: str) -> Folder:
        if id in self._nightly:
            return Folder(id=id, kind="nightly", name=id)
        if (folder := self._upload(id)) and folder.is_ready:
            return folder
        self._forget(id)
        raise _no_such_results()

    def results(self, folder: Folder) -> Location:
        return self._nightly.get(folder.id) or self._uploads / folder.id / "results"

    def inbox(self, folder: Folder) -> Location:
        return self._uploads / folder.id / "inbox"

    def queue(self, folder: Folder) -> ReviewQueue:
        with self._lock:
            if folder.id not in self._queues:
                self._queues[folder.id] = ReviewQueue(self.results(folder))
            return self._queues[folder.id]

    @contextmanager
    def adding(self, folder: Folder) -> Iterator[None]:
        """Fill the new upload's inbox and results in the block. If that fails, nothing stays."""
        self._list(folder.model_copy(update={"is_ready": False}))
        try:
            yield
            self._list(folder)
        except BaseException:
            self.delete(folder)
            raise

    @contextmanager
    def writing_to(self, folder: Folder) -> Iterator[None]:
        """What the block writes is deleted again, if the upload was deleted meanwhile."""
        try:
            yield
        finally:
            if folder.kind == "upload" and not ((now := self._upload(folder.id)) and now.is_ready):
                self.delete(folder)
                raise _no_such_results()

    def delete(self, folder: Folder) -> None:
        if folder.kind != "upload":
            raise HTTPException(409, "Only uploads can be deleted here, not nightly results.")
        self._list(folder.model_copy(update={"is_ready": False, "made_at": None}))
        self._forget(folder.id)
        (self._uploads / folder.id).delete()
        self._entry(folder.id).delete()

    def _upload(self, id: str) -> Folder | None:
        with suppress(MissingFileError):
            fields = json.loads(self._entry(id).read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise MasmError(f"{self._entry(id)} is from a newer masm-ray: upgrade to use it.")
            return Folder(**fields)
        return None

    def _list(self, folder: Folder) -> None:
        fields = {"format_version": FORMAT_VERSION, **folder.model_dump(mode="json")}
        self._entry(folder.id).write_bytes(json.dumps(fields).encode())

    def _entry(self, id: str) -> Location:
        return self._uploads / "listed" / f"{id}.json"

    def _forget(self, id: str) -> None:
        with self._lock:
            self._queues.pop(id, None)


def _no_such_results() -> HTTPException:
    return HTTPException(404, "There are no such results. They may have been deleted.")


def _age(folder: Folder) -> timedelta:
    return datetime.now(UTC) - folder.made_at if folder.made_at else timedelta.max
