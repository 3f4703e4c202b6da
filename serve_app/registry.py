"""Named classifiers. They live in the store, so all replicas see the same ones."""

import asyncio
import time
from typing import NamedTuple

from cachetools import LRUCache
from fastapi import HTTPException

from masm_ray.classifier import Classifier
from masm_ray.errors import MasmError
from masm_ray.storage import Location
from masm_ray.storage.bundle import current_version, delete_bundle
from serve_app.errors import in_store
from serve_app.limits import MAX_NAMED_CLASSIFIERS

DEFAULT = "default"
# A replica trusts what it last saw for so long, and a change waits as long before it is
# acknowledged. So a request that follows the change always sees it.
_FRESH_SECONDS = 1.0
_MOST_LOADED = 32
_KIND = "classifier"


class _Sighting(NamedTuple):
    at: float
    classifier: asyncio.Future[Classifier | None]


class Registry:
    def __init__(self, folder: Location, default: Classifier) -> None:
        self._folder, self._default = folder, default
        self._seen = LRUCache[str, _Sighting](_MOST_LOADED)

    async def get(self, name: str) -> Classifier:
        if name == DEFAULT:
            return self._default
        sighting = self._seen.get(name)
        if sighting is None or time.monotonic() > sighting.at + _FRESH_SECONDS:
            look = asyncio.ensure_future(self._look(name, sighting))
            sighting = self._seen[name] = _Sighting(time.monotonic(), look)
        if (classifier := await asyncio.shield(sighting.classifier)) is None:
            raise HTTPException(404, f"There is no classifier named {name}.")
        return classifier

    async def versions(self) -> dict[str, str]:
        def read() -> dict[str, str]:
            versions = {name: current_version(self._folder / name, _KIND) for name in self._names()}
            return {name: version for name, version in versions.items() if version}

        return {DEFAULT: self._default.version} | await in_store(read)

    async def saved_version(self, name: str) -> str | None:
        """As the store has it now, and not as this replica last saw it."""
        return await in_store(lambda: current_version(self._folder / name, _KIND))

    async def load_version(self, name: str, version: str) -> Classifier:
        """The default's own version is the first of its refits."""
        if version == self._default.version:
            return self._default
        return await in_store(lambda: Classifier.load(self._folder / name, version))

    async def check_room(self, name: str) -> None:
        _check_changeable(name)
        names = await in_store(self._names)
        if name not in names and len(names) >= MAX_NAMED_CLASSIFIERS:
            raise MasmError(f"There are already {MAX_NAMED_CLASSIFIERS:,} named classifiers.")

    async def put(self, name: str, classifier: Classifier) -> None:
        await in_store(lambda: classifier.save(self._folder / name))
        await asyncio.sleep(_FRESH_SECONDS)

    async def delete(self, name: str) -> None:
        _check_changeable(name)
        if not await in_store((self._folder / name).exists):
            raise HTTPException(404, f"There is no classifier named {name}.")
        await in_store(lambda: delete_bundle(self._folder / name, _KIND))
        await asyncio.sleep(_FRESH_SECONDS)

    async def _look(self, name: str, earlier: _Sighting | None) -> Classifier | None:
        """It waits for the look before it, so that a slow load is done once."""
        known = None
        if earlier is not None:
            await asyncio.wait([earlier.classifier])
            known = None if earlier.classifier.exception() else earlier.classifier.result()
        return await in_store(lambda: _load(self._folder / name, known))

    def _names(self) -> list[str]:
        indexes = (
            f.location for f in self._folder.list_files() if f.location.name == f"{_KIND}.json"
        )
        return [index.parent.name for index in indexes if index.parent.parent == self._folder]


def _load(folder: Location, known: Classifier | None) -> Classifier | None:
    while (version := current_version(folder, _KIND)) is not None:
        if known is not None and known.version == version:
            return known
        try:
            return warmed_up(Classifier.load(folder))
        except MasmError:
            if current_version(folder, _KIND) == version:
                raise
    return None


def warmed_up(classifier: Classifier) -> Classifier:
    """With its teacher built and its loops compiled, so that no batch waits for either."""
    classifier.predict(["warm up"], "thorough")
    return classifier


def _check_changeable(name: str) -> None:
    if name == DEFAULT:
        raise HTTPException(409, "The default classifier is the one that the server started with.")
