"""A results folder. Each run commits in one atomic step, so readers never see half a run.

    part-<run>-00000.parquet       the results, and the only names that Parquet readers pick up
    _rejects/part-<run>-00000.csv  that part's rejected records, if it has any
    _manifests/00000001.json       one for each commit; the highest lists the valid parts
    _index/part-<run>-<n>.keys     the segments of the record index
    _staging/part-<run>-<n>.new    parts of a run that has not finished
    _staging/part-<run>-0.open     says that the run is moving its parts up, and has not committed
    _damaged/                      parts that could not be read
    _decisions/0000000001.log      the history of decisions, which `log` describes

A generation is the number of a commit. A run is named `<generation>-<random>`, and commits by
creating that generation's manifest if no other run has. This needs no lock. Once a generation
exists, no other run of it or of an earlier one can commit, so it is safe to delete their files.
But an amendment leaves their staged parts, so that a run which it overtakes loses no work.
"""

import re
import secrets
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.records import open_result_file
from masm_ray.results.journal import Journal
from masm_ray.results.manifest import LostManifestError, Manifest, PartEntry
from masm_ray.results.parquet import write_part
from masm_ray.results.schema import rejects_of
from masm_ray.storage import Location
from masm_ray.tasks import REQUESTS_AT_ONCE, in_threads

MANIFEST_PATH = re.compile(r"_manifests/(\d{8})\.json")
PART_PATH = re.compile(
    r"(?P<folder>_staging/|_rejects/|_index/)?(?P<stem>part-(?P<run>\d{8}-[0-9a-f]{12})-\d+)\.\w+"
)
METADATA_KEY = b"masm"  # in a part's Parquet metadata
_SELDOM_REPEATED = {
    *("id", "confidence", "parent_confidence", "novelty"),
    *("source_row", "source_line", "text_hash"),
}
_LABELS_PATH = "labels.list.element"  # Parquet's name for the items of `labels`


def new_run(generation: int) -> str:
    return f"{generation:08d}-{secrets.token_hex(6)}"


def unique_stem(run: str) -> str:
    """For a file that a task writes. A task that runs twice must not replace its first file."""
    return f"part-{run}-{secrets.randbelow(10**18):018d}"


def generation_of(run: str) -> int:
    return int(run.partition("-")[0])


class Listing:
    """The files in a results folder, whatever its manifests say, with their sizes by path."""

    def __init__(self, sizes: dict[str, int]) -> None:
        self.sizes = sizes
        self.parts = list(filter(None, map(PART_PATH.fullmatch, sizes)))
        # A worker that was cut off may stage a part after its run's commit, so that proves nothing.
        marks = (p for p in self.parts if p["folder"] == "_staging/" and not p[0].endswith(".new"))
        unfinished = {mark["run"] for mark in marks}
        finished = [p for p in self.parts if not p["folder"] and p["run"] not in unfinished]
        self.finished_parts = sorted(part[0] for part in finished)
        self.newest_generation = max((generation_of(part["run"]) for part in finished), default=0)


class ResultFolder:
    def __init__(self, location: Location) -> None:
        self.location, self.rejects = location, location / "_rejects"

    def check_has_no_other_files(self, listing: Listing) -> None:
        """Before a first run, refuse a folder that is in use for something else."""
        if Journal(self.location).exists() or not all(
            path.startswith(("_", ".")) or PART_PATH.fullmatch(path) for path in listing.sizes
        ):
            raise MasmError(
                f"{self.location} already holds files that are not a run's results: "
                "choose a new or empty folder for --out."
            )

    def generation(self) -> int:
        """How many runs have been committed."""
        matches = map(MANIFEST_PATH.fullmatch, self.listing("_manifests").sizes)
        return max((int(match[1]) for match in matches if match), default=0)

    def listing(self, subfolder: str | None = None) -> Listing:
        files = (self.location / subfolder if subfolder else self.location).list_files()
        return Listing({file.location.relative_to(self.location): file.size for file in files})

    def latest_manifest(self) -> Manifest | None:
        generation = self.generation()
        manifest = Manifest.load(self._manifest(generation)) if generation else None
        while manifest and manifest.superseded:
            manifest = Manifest.load(self._manifest(manifest.generation + 1))
        return manifest

    def stage(self, name: str, results: pa.Table) -> int:
        """Write a part where readers do not see it yet, and its rejects. Returns its size."""
        repetitive = [name for name in results.column_names if name not in _SELDOM_REPEATED]
        repetitive.append(_LABELS_PATH)
        options = {"compression": "zstd", "use_dictionary": repetitive, "write_page_checksum": True}
        size = write_part(self._staged(name), results, **options)
        if len(rejects := rejects_of(results)):
            with open_result_file(self._rejects_of(name)) as file:
                file.write(rejects)
        return size

    def unfinished_parts(self, generation: int) -> list[tuple[str, Location]]:
        """The parts of dead or still running runs that could yet count, each with its run."""
        # Such a run always has a file in _staging, which is much quicker to list than the folder.
        parts = self.listing().parts if self.listing("_staging").parts else []
        return [
            (part["run"], self.location / part[0])
            for part in parts
            if part[0].endswith(".new")
            or (part["folder"] is None and generation_of(part["run"]) >= generation)
        ]

    def commit(self, manifest: Manifest) -> Manifest:
        """Publish the run's staged parts, numbered in order. Returns the manifest as it is stored.

        Raises `FileExistsError` if another run committed first.
        """
        if self.generation() >= manifest.generation:  # Its parts then stay staged.
            raise FileExistsError(str(self._manifest(manifest.generation)))
        stem, moved = f"part-{manifest.run}-", list[PartEntry]()
        staged = [part for part in manifest.parts if part.name.startswith(stem)]
        names = {part.name: f"{stem}{number:05d}.parquet" for number, part in enumerate(staged)}
        parts = [replace(part, name=names.get(part.name, part.name)) for part in manifest.parts]
        manifest = replace(manifest, parts=parts)

        def publish(part: PartEntry) -> None:
            self._staged(part.name).move_to(self.location / names[part.name])
            moved.append(part)
            if any(piece.rejected for piece in part.pieces):
                self._rejects_of(part.name).move_to(self._rejects_of(names[part.name]))

        try:
            if staged:  # Without this marker, a crash here would look like a lost manifest.
                (self.location / "_staging" / f"{stem}0.open").write_bytes(b"")
            list(in_threads(publish, staged, REQUESTS_AT_ONCE))
            file = self._manifest(manifest.generation)
            file.write_bytes(manifest.to_bytes(), only_if_absent=True)
        except BaseException:
            # Hide them from plain readers again. On S3, a write that failed may yet land.
            if self.location.is_local and self.generation() < manifest.generation:
                for part in moved:
                    (self.location / names[part.name]).move_to(self._staged(part.name))
            raise
        self.delete_obsolete(manifest, self.listing())
        return manifest

    def discard_if_overtaken(self, run: str) -> Manifest | None:
        """If another committed this run's generation, delete what is obsolete and say which."""
        generation = generation_of(run)
        if self.generation() < generation or not (latest := self.latest_manifest()):
            return None
        self.delete_obsolete(latest, self.listing())
        winner = self.manifest_of(generation)
        return winner if winner.run != run else None

    def manifest_of(self, generation: int) -> Manifest:
        """Any but the latest is only a stub."""
        return Manifest.load(self._manifest(generation))

    def delete_obsolete(self, manifest: Manifest, listing: Listing) -> None:
        """Remove what this manifest has made obsolete, and nothing that we did not write."""
        parts = (*manifest.parts, *manifest.lost_parts)
        stems = {part.name.removesuffix(".parquet") for part in parts}
        segments = {segment.name for level in manifest.index for segment in level.segments}
        obsolete = [
            self.location / file[0]
            for file in listing.parts
            if generation_of(file["run"]) <= manifest.generation
            and (file["stem"] not in stems or file["folder"] == "_staging/")
            and file[0] not in segments
            and not (manifest.is_amendment and file[0].endswith(".new"))
        ]
        list(in_threads(Location.delete, obsolete, REQUESTS_AT_ONCE))
        # An old manifest must stay, or a slow run could take its generation again.
        previous = self._manifest(manifest.generation - 1)
        with suppress(LostManifestError):
            if not (old := Manifest.load(previous)).superseded:
                previous.write_bytes(old.emptied().to_bytes())

    def quarantine(self, names: list[str]) -> None:
        """Hide damaged parts from Parquet readers, but keep them for a person to recover."""
        for name in names:
            (self.location / name).move_to(self.location / "_damaged" / name)

    def _manifest(self, generation: int) -> Location:
        return self.location / "_manifests" / f"{generation:08d}.json"

    def place_of(self, name: str, run: str) -> Location:
        """Where a part is while `run` is under way."""
        return self._staged(name) if name.startswith(f"part-{run}-") else self.location / name

    def _staged(self, name: str) -> Location:
        return self.location / "_staging" / name.replace(".parquet", ".new")

    def _rejects_of(self, name: str) -> Location:
        return self.rejects / name.replace(".parquet", ".csv")
