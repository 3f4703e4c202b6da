"""Replies that were paid for, one small file each, so that several fits can share a folder."""

import hashlib
import json
from typing import Any

from masm_ray.errors import MasmError
from masm_ray.storage import Location, MissingFileError

FORMAT_VERSION = 1


class KeptReplies:
    """A request is known only by its hash, so the folder holds no record's text."""

    def __init__(self, folder: Location) -> None:
        self._folder = folder

    def check_writable(self) -> None:
        (self._folder / "_trial").write_bytes(b"")

    def get(self, request: object) -> dict[str, Any] | None:
        file = self._file(request)
        try:
            kept: dict[str, Any] = json.loads(file.read_bytes())
            version = kept["format_version"]
        except MissingFileError, ValueError, LookupError, TypeError:
            return None  # a damaged file is asked for again, and replaced
        if version != FORMAT_VERSION:
            raise MasmError(f"The reply {file} is from a newer masm-ray.")
        return kept

    def put(self, request: object, **content: Any) -> None:
        kept = {"format_version": FORMAT_VERSION, **content}
        self._file(request).write_bytes(json.dumps(kept).encode())

    def _file(self, request: object) -> Location:
        name = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()[:32]
        return self._folder / f"{name}.json"
