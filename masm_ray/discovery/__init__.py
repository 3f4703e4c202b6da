"""Finding classes in unlabelled records. Start at `pipeline.py`."""

from masm_ray.discovery.pipeline import discover
from masm_ray.discovery.result import Discovery, Group

__all__ = ["Discovery", "Group", "discover"]
