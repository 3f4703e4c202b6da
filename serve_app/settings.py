"""What an operator chooses, on the command line or in a Serve config file."""

import os
import re

from pydantic import BaseModel, ConfigDict, field_validator

from masm_ray.effort import Effort
from masm_ray.errors import MasmError
from masm_ray.llm import LLM
from masm_ray.storage import Location
from serve_app.clerks import is_clerks_name
from serve_app.guards import Keys
from serve_app.limits import NAME_PATTERN


class Settings(BaseModel):
    """A key is no setting, since Ray shows an application's arguments."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    classifier: str
    results: str
    api_key_file: str | None = None
    keys_file: str | None = None
    review: dict[str, str] = {}  # results folders of nightly runs, by name
    store_text: bool = False
    effort: Effort = Effort.BALANCED
    min_replicas: int = 1
    max_replicas: int = 8
    gpus_per_replica: float = 0
    scale_down_after: float = 300
    max_queued: int = 256
    llm: LLM | None = None  # for named classifiers

    @field_validator("review")
    @classmethod
    def _has_usable_names(cls, review: dict[str, str]) -> dict[str, str]:
        for name in review:
            if not re.fullmatch(NAME_PATTERN, name):
                raise MasmError(
                    f"'{name}' cannot name results to review: use up to 64 lower-case letters, "
                    "digits, Chinese characters, - and _."
                )
        return review

    def keys(self) -> Keys:
        """The API key, which has no name, and each clerk's own."""
        named = _named_keys(Location.of(self.keys_file)) if self.keys_file else {}
        key = self._api_key()
        if key in named:
            raise MasmError(f"{self.keys_file} gives the API key to {named[key]}: make another.")
        return {**named, key: None} if key else named

    def _api_key(self) -> bytes:
        if self.api_key_file is None:
            return os.fsencode(os.environ.get("MASM_API_KEY", "")).strip()
        if key := Location.of(self.api_key_file).read_bytes().strip():
            return key
        raise MasmError(f"The API key file {self.api_key_file} is empty.")


def _named_keys(file: Location) -> dict[bytes, str]:
    """From lines of `NAME = KEY`. No message quotes a line, since it may hold a key."""
    try:
        lines = file.read_bytes().decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise MasmError(f"The keys file {file} must be saved as UTF-8.") from None
    keys: dict[bytes, str] = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        name, _, key = map(str.strip, line.partition("="))
        # A browser can send only ASCII in a header.
        if not (is_clerks_name(name) and re.fullmatch(r"[!-~]+", key)) or key.startswith("="):
            raise MasmError(
                f"Line {number} of {file} must be NAME = KEY, with a key of ASCII letters, digits "
                "and punctuation."
            )
        if key.encode() in keys:
            raise MasmError(f"Line {number} of {file} repeats the key of an earlier line.")
        keys[key.encode()] = name
    if not keys:
        raise MasmError(f"The keys file {file} has no keys.")
    return keys
