"""A model that a process lends to its Ray tasks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from cachetools import LRUCache

from masm_ray.cluster.callbacks import Callbacks
from masm_ray.model import Model
from masm_ray.storage.bundle import Bundle

_opened = LRUCache[str, Model](2)  # an endpoint has an English and a multilingual one


@dataclass(frozen=True)
class LentModel:
    """Its files are sent only to a worker process that has not lately had them."""

    version: str
    fetch: Callable[[], Bundle]

    @classmethod
    def of(cls, model: Model, callbacks: Callbacks) -> Self:
        return cls(model.version, callbacks.stub(model.to_bundle))

    def open(self) -> Model:
        if self.version not in _opened:
            _opened[self.version] = Model.shared(self.fetch())
        return _opened[self.version]
