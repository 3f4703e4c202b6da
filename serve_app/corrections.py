"""Texts with their right labels, a file each, so that replicas never write the same list."""

import hashlib
import json
import time
from concurrent.futures import ThreadPoolExecutor

from masm_ray.errors import MasmError
from masm_ray.storage import Location
from serve_app.schemas import Correction

FORMAT_VERSION = 2  # in which `label` may be a list


class Corrections:
    def __init__(self, folder: Location) -> None:
        self._folder = folder

    def add(self, name: str, correction: Correction) -> None:
        """A second correction of one text replaces the first."""
        file = f"{hashlib.sha256(correction.text.encode()).hexdigest()[:32]}.json"
        # An older server on the same store can then read all that it has a use for.
        version = 1 if isinstance(correction.label, str) else FORMAT_VERSION
        content = {"format_version": version, "time": time.time(), **correction.model_dump()}
        (self._folder / name / file).write_bytes(json.dumps(content).encode())

    def of(self, name: str) -> list[Correction]:
        stored = (self._folder / name).list_files()
        files = [file.location for file in stored if file.location.name.endswith(".json")]
        with ThreadPoolExecutor(16) as threads:
            found = [json.loads(content) for content in threads.map(Location.read_bytes, files)]
        if any(each["format_version"] > FORMAT_VERSION for each in found):
            raise MasmError(f"The corrections of {name} are from a newer masm-ray.")
        return [Correction(text=each["text"], label=each["label"]) for each in found]

    def delete(self, name: str) -> None:
        (self._folder / name).delete()
