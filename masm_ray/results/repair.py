"""Noticing that a folder of results has lost a manifest or a part. Nothing here writes."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from masm_ray.results.folder import NOTE, Listing, ResultFolder, generation_of
from masm_ray.results.ledger import Ledger
from masm_ray.results.manifest import InputEntry, LostManifestError, Manifest, PartEntry
from masm_ray.results.parquet import DamagedPartError, read_part
from masm_ray.results.schema import with_stored_columns


@dataclass(frozen=True)
class Holdings:
    """What the folder really holds: every part that `manifest` lists is there.

    `lost` parts have gone missing since the last run, and `restored` ones have come back. Those
    that are there but cannot be read are also in `damaged`.
    """

    manifest: Manifest
    rebuilt: bool = False
    lost: list[PartEntry] = field(default_factory=list)
    restored: list[PartEntry] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)

    @property
    def need_rewriting(self) -> bool:
        of_format_1 = any(part.size is None for part in self.manifest.parts)
        return bool(self.rebuilt or self.lost or self.restored or of_format_1)


def survey(folder: ResultFolder) -> Holdings | None:
    """None if no run has finished there."""
    while True:
        generation, listing = folder.generation(), folder.listing()
        try:
            manifest = folder.latest_manifest()
        except LostManifestError:
            manifest = None
        if folder.generation() == generation:  # or else a run committed while we looked
            break
    # Parts that are newer than the manifest, and of no unfinished run, had a manifest of their own.
    newest = max(map(generation_of, listing.finished_runs), default=0)
    if manifest and newest <= manifest.generation:
        return _checked(manifest, listing)
    return _rebuilt(folder, listing, max(newest, generation)) if newest or generation else None


def _checked(manifest: Manifest, listing: Listing) -> Holdings:
    def is_whole(part: PartEntry) -> bool:
        return part.name in listing.sizes and part.size in (None, listing.sizes[part.name])

    lost = [part for part in manifest.parts if not is_whole(part)]
    restored = list(filter(is_whole, manifest.lost_parts))
    incomplete = {path for part in lost for path in part.sources}
    held = replace(
        manifest,
        inputs=[replace(e, outdated=True) if e.path in incomplete else e for e in manifest.inputs],
        parts=[*filter(is_whole, manifest.parts), *restored],
        lost_parts=[part for part in manifest.lost_parts if not is_whole(part)],
    )
    damaged = [part.name for part in lost if part.name in listing.sizes]
    return Holdings(held, lost=lost, restored=restored, damaged=damaged)


def _rebuilt(folder: ResultFolder, listing: Listing, generation: int) -> Holdings:
    """The manifest that the parts imply. Inputs have no stamp in it, so each is read once."""
    ledger, parts, damaged = Ledger(), [], []
    version, settings = "", {}
    for name in listing.parts_of_finished_runs():
        try:
            part = read_part(folder.location / name)
            version, settings = json.loads(json.loads(part.schema.metadata[NOTE])["work"])
        except (DamagedPartError, TypeError, KeyError):
            damaged.append(name)
            continue
        size = listing.sizes[name] if "text_hash" in part.column_names else None
        sources = sorted(part["source_file"].unique().to_pylist())
        parts.append(PartEntry(name, len(part), sources, size))
        ledger.add(with_stored_columns(part))
    manifest = Manifest(generation, "", "", version, settings, _inputs(ledger, version), parts)
    lost = [PartEntry(name, 0, []) for name in damaged]
    return Holdings(manifest, rebuilt=True, lost=lost, damaged=damaged)


def _inputs(ledger: Ledger, classifier_version: str) -> list[InputEntry]:
    exports, rows = ledger.exports, ledger.rows
    counts = np.bincount(rows["export"], minlength=len(exports)).tolist()
    rejects = np.bincount(rows["export"][rows["rejected"]], minlength=len(exports)).tolist()
    by_run: dict[str, Counter[str]] = defaultdict(Counter)
    rejected = Counter[tuple[str, str]]()
    for export, count, rejected_count in zip(exports, counts, rejects, strict=True):
        by_run[export.path][export.run] += count
        rejected[export.path, export.run] += rejected_count
    entries = []
    for path, last in {e.path: e for e in sorted(exports, key=lambda e: e.run)}.items():
        read, bad = by_run[path][last.run], rejected[path, last.run]
        entries.append(
            InputEntry(
                *(path, 0, "", last.run, last.classifier_version, read, read - bad, bad),
                current=read,
                gone=by_run[path].total() - read,
                content=ledger.content(path, last.run) if last.has_text_hashes else None,
                outdated=last.classifier_version != classifier_version,
            )
        )
    return entries
