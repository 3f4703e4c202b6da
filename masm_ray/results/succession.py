"""A spare copy of what the manifest says about its classifiers, which the parts do not show.

Without it, a rebuilt manifest would undo `--from-now`, and filed records would be classified again.
"""

import json
from contextlib import suppress
from typing import Any

from masm_ray.results.manifest import Manifest
from masm_ray.storage import Location, MissingFileError

FORMAT_VERSION = 1
_FIELDS = ("classifier_version", "classifier_since", "previous_classifier", "kept_classifiers")


def note_succession(results: Location, manifest: Manifest) -> None:
    if manifest.previous_classifier:
        fields = {name: getattr(manifest, name) for name in _FIELDS}
        _file(results).write_bytes(
            json.dumps({"format_version": FORMAT_VERSION, **fields}).encode()
        )
    elif manifest.generation == 1:  # The folder may have been emptied of all but its classifiers.
        _file(results).delete()


def noted_succession(results: Location) -> dict[str, Any]:
    """The manifest's fields, or none if the classifier never changed or the copy is lost too."""
    with suppress(MissingFileError, ValueError, KeyError, TypeError):
        noted = json.loads(_file(results).read_bytes())
        if noted["format_version"] == FORMAT_VERSION:
            return {name: noted[name] for name in _FIELDS}
    return {}


def _file(results: Location) -> Location:
    return results / "_classifiers" / "in_use.json"
