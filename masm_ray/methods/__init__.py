"""Few-shot methods, each a module or a package here, where it is found by its name."""

from collections.abc import Iterable
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

from masm_ray.errors import MasmError

if TYPE_CHECKING:
    from masm_ray.methods.base import Method

DEFAULT_METHOD = "adaptive"


def method_names() -> list[str]:
    names = {module.name for module in iter_modules(__path__)} - {"base", "parts"}
    return sorted(name.replace("_", "-") for name in names)


def method_class(name: str) -> type[Method]:
    if name not in method_names():
        raise MasmError(f"There is no method {name}; choose one of {', '.join(method_names())}.")
    found: type[Method] = import_module(f"{__name__}.{name.replace('-', '_')}").METHOD
    return found


def current_name(saved: str, weights: Iterable[str]) -> str:
    """Today's name of the method that was saved under this name, with weights of these names."""
    adapts_last_layer = any(name.rpartition(".")[2] == "last_layer" for name in weights)
    return "masm-last-layer" if saved in ("masm", "meta-sn") and adapts_last_layer else saved
