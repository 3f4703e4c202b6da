"""What an operator chooses, on the command line or in a Serve config file."""

import os

from pydantic import BaseModel, ConfigDict

from masm_ray.effort import Effort
from masm_ray.errors import MasmError
from masm_ray.llm import LLM
from masm_ray.storage import Location


class Settings(BaseModel):
    """A key is no setting, since Ray shows an application's arguments."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    classifier: str
    results: str
    api_key_file: str | None = None
    store_text: bool = False
    effort: Effort = Effort.BALANCED
    min_replicas: int = 1
    max_replicas: int = 8
    gpus_per_replica: float = 0
    scale_down_after: float = 300
    max_queued: int = 256
    llm: LLM | None = None  # for named classifiers

    def api_key(self) -> bytes | None:
        if self.api_key_file is None:
            return os.fsencode(os.environ.get("MASM_API_KEY", "")).strip() or None
        if key := Location.of(self.api_key_file).read_bytes().strip():
            return key
        raise MasmError(f"The API key file {self.api_key_file} is empty.")
