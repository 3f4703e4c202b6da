"""A clerk's corrections, one small file each, so that replicas never write the same list."""

import hashlib
import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from masm_ray.classifier.examples import Example, ExampleSet
from masm_ray.errors import MasmError
from masm_ray.records.label_survey import same_text
from masm_ray.storage import Location
from serve_app.schemas import Correction, NewClassifier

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


def corrected(
    fitted: ExampleSet, corrections: list[Correction], corpus: list[str]
) -> NewClassifier:
    """What a classifier was fitted on, and the corrections, which overrule an example."""
    # A multi-label fit would merge a look-alike's labels into the correction.
    key = same_text if fitted.multi_label else str
    changed = {key(correction.text) for correction in corrections}
    kept = [row for row in fitted.rows if key(row.text) not in changed]
    new = [Example(each.text, each.labels) for each in corrections]
    return NewClassifier.of(replace(fitted, rows=kept + new), corpus)
