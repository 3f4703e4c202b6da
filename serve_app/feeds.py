"""Which results feed which named classifier, and what a refit takes from them.

An upload feeds the classifier that classified it. A nightly folder feeds the one that answered
there last, if the server has a version of it.
"""

from contextlib import suppress
from datetime import datetime
from random import Random

from fastapi import HTTPException

from masm_ray.classifier import Classifier
from masm_ray.records import sample_texts
from masm_ray.results.decisions import DecisionLog
from masm_ray.results.folder import ResultFolder
from masm_ray.results.inputs import columns_of
from masm_ray.results.manifest import LostManifestError, Manifest
from masm_ray.storage import Location
from masm_ray.tasks import REQUESTS_AT_ONCE, in_threads
from serve_app.errors import in_store
from serve_app.folders import Folder, Folders
from serve_app.lineage import Lineage, Lineages, owner
from serve_app.registry import Registry


class Feeds:
    def __init__(self, folders: Folders, registry: Registry, lineages: Lineages) -> None:
        self._folders, self._registry, self._lineages = folders, registry, lineages

    def of(self, name: str, lineage: Lineage) -> list[Folder]:
        """Oldest first, so that of two decisions on one text the later upload's counts."""
        nightly = [
            self._dated(folder, manifest, name)
            for folder in self._folders.nightly()
            if (manifest := self._manifest(folder)) and lineage.has(manifest.classifier_version)
        ]
        uploads = reversed(self._folders.uploads())
        return nightly + [folder for folder in uploads if _is_of(folder, name, lineage)]

    async def described(self, folder: Folder) -> Folder:
        """A nightly folder with the time of its last run, and the classifier that it feeds."""
        if folder.kind == "upload" or not (
            manifest := await in_store(lambda: self._manifest(folder))
        ):
            return folder
        live, version = await self._registry.versions(), manifest.classifier_version

        def fed() -> str | None:
            names = [name for name in live if live[name] == version] or list(live)[::-1]
            return next((n for n in names if self._lineages.of(n, live[n]).has(version)), None)

        return self._dated(folder, manifest, await in_store(fed))

    async def classifier_of(self, folder: Folder) -> Classifier | None:
        """The live version of the classifier that the folder feeds."""
        if (name := (await self.described(folder)).classifier) is None:
            return None
        try:
            live = await self._registry.get(name)
        except HTTPException as refusal:
            if refusal.status_code == 404:
                return None
            raise
        lineage = await in_store(lambda: self._lineages.of(name, live.version))
        return live if folder.kind == "nightly" or _is_of(folder, name, lineage) else None

    def log_of(self, folder: Folder) -> DecisionLog:
        return DecisionLog(self._folders.results(folder))

    def corpus(self, feeds: list[Folder], size: int) -> list[str]:
        """A sample of their inputs. What a small one lacks of its share, the larger ones give."""
        manifests = sorted(filter(None, map(self._manifest, feeds)), key=_records_in)
        texts: list[str] = []
        for done, manifest in enumerate(manifests):
            share = max((size - len(texts)) // (len(manifests) - done), 1)
            paths = [Location(entry.path) for entry in manifest.inputs if entry.current]
            paths = Random(0).sample(paths, min(len(paths), share))
            files = filter(None, in_threads(Location.as_file, paths, REQUESTS_AT_ONCE))
            if present := sorted(file.location for file in files):
                texts += sample_texts(present, columns_of(manifest), share, seed=0)
        return texts

    def _manifest(self, folder: Folder) -> Manifest | None:
        with suppress(LostManifestError):
            return ResultFolder(self._folders.results(folder)).latest_manifest()
        return None

    def _dated(self, folder: Folder, manifest: Manifest, classifier: str | None) -> Folder:
        made_at = datetime.fromisoformat(manifest.finished_at) if manifest.finished_at else None
        return folder.model_copy(update={"made_at": made_at, "classifier": classifier})


def _is_of(upload: Folder, name: str, lineage: Lineage) -> bool:
    return upload.lineage == lineage.id and owner(upload.classifier or "") == owner(name)


def _records_in(manifest: Manifest) -> int:
    return sum(entry.current for entry in manifest.inputs)
