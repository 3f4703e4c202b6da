"""Local and S3 paths behind one type, with retries and atomic writes."""

from masm_ray.storage.backend import MissingFileError
from masm_ray.storage.location import Location, StoredFile
from masm_ray.storage.search import Pattern, find_files, search_root

__all__ = ["Location", "MissingFileError", "Pattern", "StoredFile", "find_files", "search_root"]
