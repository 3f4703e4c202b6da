"""An encoder with a method."""

from masm_ray.model.model import Model

__all__ = ["Model"]
