"""Checking a results folder against its manifest, and rebuilding a lost one. It only reads."""

import json
from dataclasses import dataclass, field, replace

import numpy as np

from masm_ray.results.folder import METADATA_KEY, Listing, ResultFolder
from masm_ray.results.ledger import Ledger
from masm_ray.results.manifest import InputEntry, LostManifestError, Manifest, PartEntry
from masm_ray.results.parquet import DamagedPartError, read_part
from masm_ray.results.schema import with_stored_columns


@dataclass(frozen=True)
class FolderState:
    """What a results folder really holds: every part that `manifest` lists is there.

    `lost` parts have gone missing since the last run, and `restored` ones have come back. Those
    that are there but cannot be read are also in `damaged`.
    """

    manifest: Manifest
    listing: Listing
    rebuilt: bool = False
    lost: list[PartEntry] = field(default_factory=list)
    restored: list[PartEntry] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)

    @property
    def needs_rewriting(self) -> bool:
        of_format_1 = any(part.size is None for part in self.manifest.parts)
        return bool(self.rebuilt or self.lost or self.restored or of_format_1)


NO_RESULTS = FolderState(Manifest(0, "", "", "", {}), Listing({}))


def inspect_folder(folder: ResultFolder) -> FolderState:
    """Until a run has finished there, the state has an empty manifest of generation 0."""
    while True:
        generation, listing = folder.generation(), folder.listing()
        try:
            manifest = folder.latest_manifest()
        except LostManifestError:
            manifest = None
        if folder.generation() == generation:  # or else a run committed while we looked
            break
    # If a finished run is newer than the manifest, then that run's manifest has been lost.
    if manifest and listing.newest_generation <= manifest.generation:
        return _checked(manifest, listing)
    return _rebuilt(folder, listing, max(listing.newest_generation, generation))


def _checked(manifest: Manifest, listing: Listing) -> FolderState:
    def is_whole(part: PartEntry) -> bool:
        return part.name in listing.sizes and part.size in (None, listing.sizes[part.name])

    lost = [part for part in manifest.parts if not is_whole(part)]
    restored = list(filter(is_whole, manifest.lost_parts))
    incomplete = {path for part in lost for path in part.sources}
    checked = replace(
        manifest,
        inputs=[replace(e, outdated=True) if e.path in incomplete else e for e in manifest.inputs],
        parts=[*filter(is_whole, manifest.parts), *restored],
        lost_parts=[part for part in manifest.lost_parts if not is_whole(part)],
    )
    damaged = [part.name for part in lost if part.name in listing.sizes]
    return FolderState(checked, listing, lost=lost, restored=restored, damaged=damaged)


def _rebuilt(folder: ResultFolder, listing: Listing, generation: int) -> FolderState:
    """Rebuild the manifest from the parts. It has no stamps, so the next run hashes each input."""
    ledger, parts, damaged = Ledger(), [], []
    version, settings = "", {}
    for name in listing.finished_parts:
        try:
            part = read_part(folder.location / name)
            version, settings = json.loads(json.loads(part.schema.metadata[METADATA_KEY])["work"])
        except DamagedPartError, TypeError, KeyError:
            damaged.append(name)
            continue
        size = listing.sizes[name] if "text_hash" in part.column_names else None
        sources = sorted(part["source_file"].unique().to_pylist())
        parts.append(PartEntry(name, len(part), sources, size))
        ledger.add(with_stored_columns(part))
    manifest = Manifest(generation, "", "", version, settings, _inputs(ledger, version), parts)
    lost = [PartEntry(name, 0, []) for name in damaged]
    return FolderState(manifest, listing, rebuilt=generation > 0, lost=lost, damaged=damaged)


def _inputs(ledger: Ledger, classifier_version: str) -> list[InputEntry]:
    every_row = np.ones(len(ledger.rows), bool)
    by_file, by_run = ledger.count(every_row, "path"), ledger.count(every_row, "path", "run")
    rejects = ledger.count(ledger.rows["rejected"], "path", "run")
    entries = []
    for path, last in {s.path: s for s in sorted(ledger.snapshots, key=lambda s: s.run)}.items():
        read, rejected = by_run[path, last.run], rejects[path, last.run]
        entries.append(
            InputEntry(
                *(path, 0, "", last.run, last.classifier_version, read, read - rejected, rejected),
                current=read,
                gone=by_file[path] - read,
                content=ledger.content(path, last.run) if last.has_text_hashes else None,
                outdated=last.classifier_version != classifier_version,
            )
        )
    return entries
