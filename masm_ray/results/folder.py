"""A results folder. Each run commits in one atomic step, so readers never see half a run.

    part-<run>-00000.parquet       the results, and the only names that Parquet readers pick up
    _rejects/part-<run>-00000.csv  that part's rejected records, if it has any
    _manifests/00000001.json       one for each commit; the highest lists the valid parts
    _staging/part-<run>-00000.tmp  parts of a run that has not finished
    _staging/part-<run>-0.open     says that the run is moving its parts up, and has not committed
    _damaged/                      parts that could not be read

A generation is the number of a commit. A run is named `<generation>-<random>`, and commits by
creating that generation's manifest if no other run has. This needs no lock. Once a generation
exists, no other run of it or of an earlier one can commit, so it is safe to delete their files.
"""

import re
import secrets
from contextlib import suppress

import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.records import open_result_file
from masm_ray.results.journal import Journal
from masm_ray.results.manifest import LostManifestError, Manifest, PartEntry
from masm_ray.results.parquet import write_part
from masm_ray.results.schema import rejects_of
from masm_ray.storage import Location

MANIFEST_PATH = re.compile(r"_manifests/(\d{8})\.json")
PART_PATH = re.compile(
    r"(?P<folder>_staging/|_rejects/)?(?P<stem>part-(?P<run>\d{8}-[0-9a-f]{12})-\d+)\.\w+"
)
METADATA_KEY = b"masm"  # in a part's Parquet metadata
_SELDOM_REPEATED = {
    *("id", "confidence", "parent_confidence", "novelty"),
    *("source_row", "source_line", "text_hash"),
}
_LABELS_PATH = "labels.list.element"  # Parquet's name for the items of `labels`


def new_run(generation: int) -> str:
    return f"{generation:08d}-{secrets.token_hex(6)}"


def generation_of(run: str) -> int:
    return int(run.partition("-")[0])


class Listing:
    """The files in a results folder, whatever its manifests say, with their sizes by path."""

    def __init__(self, sizes: dict[str, int]) -> None:
        self.sizes = sizes
        self.parts = list(filter(None, map(PART_PATH.fullmatch, sizes)))
        unfinished = {part["run"] for part in self.parts if part["folder"] == "_staging/"}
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
        size = write_part(self.staged(name), results, **options)
        if len(rejects := rejects_of(results)):
            with open_result_file(self.rejects / name.replace(".parquet", ".csv")) as file:
                file.write(rejects)
        return size

    def unfinished_parts(self, generation: int) -> list[tuple[str, Location]]:
        """The parts of dead or still running runs of this generation, each with its run's name."""
        # Such a run always has a file in _staging, which is much quicker to list than the folder.
        parts = self.listing().parts if self.listing("_staging").parts else []
        return [
            (part["run"], self.location / part[0])
            for part in parts
            if generation_of(part["run"]) >= generation and part["folder"] != "_rejects/"
        ]

    def commit(self, manifest: Manifest, staged: list[PartEntry]) -> None:
        """Publish the staged parts. Raises `FileExistsError` if another run committed first."""
        moved = []
        try:
            if staged:  # Without this marker, a crash here would look like a lost manifest.
                (self.location / "_staging" / f"part-{manifest.run}-0.open").write_bytes(b"")
            for part in staged:
                self.staged(part.name).move_to(self.location / part.name)
                moved.append(part.name)
            file = self._manifest(manifest.generation)
            file.write_bytes(manifest.to_bytes(), only_if_absent=True)
        except BaseException:
            # Hide them from plain readers again. On S3, a write that failed may yet land.
            if self.location.is_local and self.generation() < manifest.generation:
                for name in moved:
                    (self.location / name).move_to(self.staged(name))
            raise
        self.delete_obsolete(manifest, self.listing())

    def discard_if_overtaken(self, run: str) -> bool:
        """If another run committed this run's generation, delete its files and return True."""
        generation = generation_of(run)
        if self.generation() < generation or not (latest := self.latest_manifest()):
            return False
        self.delete_obsolete(latest, self.listing())
        return Manifest.load(self._manifest(generation)).run != run

    def delete_obsolete(self, manifest: Manifest, listing: Listing) -> None:
        """Remove what this manifest has made obsolete, and nothing that we did not write."""
        current = {
            part.name.removesuffix(".parquet") for part in (*manifest.parts, *manifest.lost_parts)
        }
        for part in listing.parts:
            obsolete = part["stem"] not in current or part["folder"] == "_staging/"
            if obsolete and generation_of(part["run"]) <= manifest.generation:
                (self.location / part[0]).delete()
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

    def staged(self, name: str) -> Location:
        return self.location / "_staging" / name.replace(".parquet", ".tmp")
