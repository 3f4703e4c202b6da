"""Few-shot classification of disputes, legal questions and judicial records."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from masm_ray.effort import Effort
from masm_ray.errors import MasmError

if TYPE_CHECKING:
    from masm_ray.classifier import Classifier
    from masm_ray.config import FitConfig
    from masm_ray.discovery import discover
    from masm_ray.llm import LLM
    from masm_ray.records.columns import Columns
    from masm_ray.results import read_results, stream_results

__all__ = [
    "LLM",
    "Classifier",
    "Columns",
    "Effort",
    "FitConfig",
    "MasmError",
    "discover",
    "read_results",
    "stream_results",
]

# Imported on first use, so that `masm --help` loads no numerical library.
_HOMES = {
    "Classifier": "classifier",
    "Columns": "records.columns",
    "FitConfig": "config",
    "LLM": "llm",
    "discover": "discovery",
    "read_results": "results",
    "stream_results": "results",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
