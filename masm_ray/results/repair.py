"""Checking a results folder against its manifest, and rebuilding a lost one. It only reads."""

import json
from collections import Counter
from dataclasses import dataclass, field, replace

from masm_ray.results.folder import METADATA_KEY, Listing, ResultFolder
from masm_ray.results.ledger import as_content, describe_part
from masm_ray.results.manifest import InputEntry, LostManifestError, Manifest, PartEntry, Piece
from masm_ray.results.parquet import DamagedPartError, read_part
from masm_ray.results.parts import Reading
from masm_ray.results.schema import with_stored_columns
from masm_ray.results.succession import noted_succession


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
        unindexed = any(part.first_piece is None for part in self.manifest.parts)
        return bool(self.rebuilt or self.lost or unindexed)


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

    lost = [_unindexed(part) for part in manifest.parts if not is_whole(part)]
    restored = list(filter(is_whole, manifest.lost_parts))
    incomplete = {path for part in lost for path in part.sources}
    checked = replace(
        manifest,
        inputs=[replace(e, outdated=True) if e.path in incomplete else e for e in manifest.inputs],
        parts=[*filter(is_whole, manifest.parts), *restored],
        lost_parts=[part for part in manifest.lost_parts if not is_whole(part)],
    )
    segments = (segment for level in manifest.index for segment in level.segments)
    if any(listing.sizes.get(segment.name) != segment.size for segment in segments):
        checked = replace(checked, index=[], parts=list(map(_unindexed, checked.parts)))
    damaged = [part.name for part in lost if part.name in listing.sizes]
    return FolderState(checked, listing, lost=lost, restored=restored, damaged=damaged)


def _unindexed(part: PartEntry) -> PartEntry:
    return replace(part, first_piece=None)


def _rebuilt(folder: ResultFolder, listing: Listing, generation: int) -> FolderState:
    """Rebuild the manifest from the parts. It has no stamps, so the next run hashes each input."""
    parts, damaged, digests = [], [], Counter[Reading]()
    version, settings = "", {}
    for name in listing.finished_parts:
        try:
            rows = read_part(folder.location / name)
            version, settings = json.loads(json.loads(rows.schema.metadata[METADATA_KEY])["work"])
        except DamagedPartError, TypeError, KeyError:
            damaged.append(name)
            continue
        part, own = describe_part(name, with_stored_columns(rows))
        is_sized = "text_hash" in rows.column_names
        parts.append(replace(part, size=listing.sizes[name] if is_sized else None))
        digests.update(own)
    manifest = Manifest(generation, "", "", version, settings, parts=parts)
    manifest = replace(manifest, **noted_succession(folder.location)) if parts else manifest
    pieces = [piece for part in parts for piece in part.pieces]
    in_force = {manifest.classifier_version, *manifest.kept_classifiers}
    manifest = replace(manifest, inputs=_inputs(pieces, digests, in_force))
    lost = [PartEntry(name, 0, []) for name in damaged]
    return FolderState(manifest, listing, rebuilt=generation > 0, lost=lost, damaged=damaged)


def _inputs(pieces: list[Piece], digests: Counter[Reading], in_force: set[str]) -> list[InputEntry]:
    by_file, by_run, rejects = Counter[str](), Counter[Reading](), Counter[Reading]()
    for snapshot, rows, rejected, _ in pieces:
        by_file[snapshot.path] += rows
        by_run[snapshot.reading] += rows
        rejects[snapshot.reading] += rejected
    snapshots = sorted((piece.snapshot for piece in pieces), key=lambda snapshot: snapshot.run)
    entries = []
    for path, last in {snapshot.path: snapshot for snapshot in snapshots}.items():
        read, rejected = by_run[last.reading], rejects[last.reading]
        entries.append(
            InputEntry(
                *(path, 0, "", last.run, last.classifier_version, read, read - rejected, rejected),
                current=read,
                gone=by_file[path] - read,
                content=as_content(digests[last.reading]) if last.has_text_hashes else None,
                outdated=last.classifier_version not in in_force,
            )
        )
    return entries
