"""Reading records and examples from users' files, and writing result files.

Start at `reader.py`: it finds a file's reader in `formats/` and gives blocks of one schema.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from masm_ray.records.columns import Columns
from masm_ray.records.origin import Origin

if TYPE_CHECKING:
    from masm_ray.records.corpus import sample_texts
    from masm_ray.records.examples import read_examples
    from masm_ray.records.files import find_record_files, scan_record_files
    from masm_ray.records.label_names import label_key
    from masm_ray.records.labels_file import read_labels
    from masm_ray.records.reader import kept_columns, read_records
    from masm_ray.records.results import is_result_file, open_result_file

__all__ = [
    "Columns",
    "Origin",
    "find_record_files",
    "is_result_file",
    "kept_columns",
    "label_key",
    "open_result_file",
    "read_examples",
    "read_labels",
    "read_records",
    "sample_texts",
    "scan_record_files",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `Columns` alone does not load pyarrow."""
    if name in __all__:
        for part in ("files", "reader", "examples", "results", "corpus"):
            module = import_module(f"{__name__}.{part}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
