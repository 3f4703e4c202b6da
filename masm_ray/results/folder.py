"""A folder of results, which changes from one whole run to the next in a single step.

    part-<run>-00000.parquet       the results, and the only names that Parquet readers pick up
    _rejects/part-<run>-00000.csv  that part's rejected records, if it has any
    _manifests/00000001.json       one a generation; the highest says which parts count
    _staging/part-<run>-00000.tmp  parts of a run that has not finished
    _staging/part-<run>-0.open     says that the run is moving its parts up, and has not committed
    _damaged/                      parts that could not be read

A run is named `<generation>-<random>` after the manifest that it means to write, and commits by
creating that manifest if nobody else has. That needs no lock, and it tells rubbish from work in
progress: once a generation exists, no other run of that or an earlier one can ever commit.
"""

import re
import secrets
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

from masm_ray.errors import MasmError
from masm_ray.records import open_result_file
from masm_ray.results.journal import Journal
from masm_ray.results.manifest import LostManifestError, Manifest, PartEntry
from masm_ray.results.parquet import read_part
from masm_ray.results.schema import with_stored_columns
from masm_ray.storage import Location, MissingFileError, Pattern

MANIFEST_PATH = re.compile(r"_manifests/(\d{8})\.json")
PART_PATH = re.compile(
    r"(?P<folder>_staging/|_rejects/)?(?P<stem>part-(?P<run>\d{8}-[0-9a-f]{12})-\d+)\.\w+"
)
NOTE = b"masm"  # the key of our metadata in a part
HIDDEN = ("_", ".")
_SELDOM_REPEATED = {"id", "confidence", "novelty", "source_row", "source_line", "text_hash"}


def new_run(generation: int) -> str:
    return f"{generation:08d}-{secrets.token_hex(6)}"


def generation_of(run: str) -> int:
    return int(run.partition("-")[0])


class Listing:
    """The parts in a folder, whatever its manifests say."""

    def __init__(self, sizes: dict[str, int]) -> None:
        self.sizes = sizes
        parts = list(filter(None, map(PART_PATH.fullmatch, sizes)))
        unfinished = {part["run"] for part in parts if part["folder"] == "_staging/"}
        self._finished = [p for p in parts if not p["folder"] and p["run"] not in unfinished]
        self.finished_runs = {part["run"] for part in self._finished}

    def parts_of_finished_runs(self) -> list[str]:
        return sorted(part[0] for part in self._finished)


class ResultFolder:
    def __init__(self, location: Location) -> None:
        self.location = location

    def check_writable(self) -> None:
        """Refuse a place that holds something other than results that we understand."""
        if self.generation() or self.listing().finished_runs:
            return
        if Journal(self.location).exists() or any(
            not (path.startswith(HIDDEN) or PART_PATH.fullmatch(path)) for path in self._paths()
        ):
            raise MasmError(
                f"{self.location} already holds files that are not a run's results: "
                "choose a new or empty folder for --out."
            )

    def generation(self) -> int:
        """How many runs have been committed."""
        matches = map(MANIFEST_PATH.fullmatch, self._paths("_manifests"))
        return max((int(match[1]) for match in matches if match), default=0)

    def listing(self) -> Listing:
        files = self.location.list_files()
        return Listing({file.location.relative_to(self.location): file.size for file in files})

    def latest_manifest(self) -> Manifest | None:
        generation = self.generation()
        manifest = Manifest.load(self._manifest(generation)) if generation else None
        while manifest and manifest.superseded:
            manifest = Manifest.load(self._manifest(manifest.generation + 1))
        return manifest

    def stage(self, name: str, results: pa.Table, rejects: pa.Table) -> int:
        """Returns the part's size."""
        content = pa.BufferOutputStream()
        repetitive = [name for name in results.column_names if name not in _SELDOM_REPEATED]
        pq.write_table(
            results,
            content,
            compression="zstd",
            use_dictionary=repetitive,
            write_page_checksum=True,
        )
        data = content.getvalue()
        with self.staged(name).open_output() as output:
            output.write(data)
        if len(rejects):
            with open_result_file(
                self.location / "_rejects" / name.replace(".parquet", ".csv")
            ) as file:
                file.write(rejects)
        return len(data)

    def unfinished_parts(self, generation: int) -> list[tuple[str, Location]]:
        """With their runs, which aimed at this generation and died or are still going."""
        return [
            (part["run"], self.location / part[0])
            for part in self._parts()
            if generation_of(part["run"]) >= generation and part["folder"] != "_rejects/"
        ]

    def commit(self, manifest: Manifest, staged: list[PartEntry]) -> None:
        """Raises `FileExistsError` if another run has taken the generation."""
        moved = []
        try:
            if staged:  # Or after a crash its parts would look like those of a lost manifest.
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
        self.sweep(manifest)

    def discard_if_overtaken(self, run: str) -> bool:
        generation = generation_of(run)
        if self.generation() < generation or not (latest := self.latest_manifest()):
            return False
        self.sweep(latest)
        return Manifest.load(self._manifest(generation)).run != run

    def sweep(self, manifest: Manifest) -> None:
        """Remove what this manifest has made obsolete, and nothing that we did not write."""
        current = {
            part.name.removesuffix(".parquet") for part in (*manifest.parts, *manifest.lost_parts)
        }
        for part in self._parts():
            obsolete = part["stem"] not in current or part["folder"] == "_staging/"
            if obsolete and generation_of(part["run"]) <= manifest.generation:
                (self.location / part[0]).delete()
        # An old manifest must stay, or a slow run could take its generation again.
        previous = self._manifest(manifest.generation - 1)
        with suppress(LostManifestError):
            if not (old := Manifest.load(previous)).superseded:
                previous.write_bytes(old.emptied().to_bytes())

    def set_aside(self, names: list[str]) -> None:
        """Out of the way of plain readers, since a person may yet get something out of them."""
        for name in names:
            (self.location / name).move_to(self.location / "_damaged" / name)

    def _parts(self) -> list[re.Match[str]]:
        return [match for path in self._paths() if (match := PART_PATH.fullmatch(path))]

    def _paths(self, subfolder: str | None = None) -> list[str]:
        folder = self.location / subfolder if subfolder else self.location
        return [file.location.relative_to(self.location) for file in folder.list_files()]

    def _manifest(self, generation: int) -> Location:
        return self.location / "_manifests" / f"{generation:08d}.json"

    def staged(self, name: str) -> Location:
        return self.location / "_staging" / name.replace(".parquet", ".tmp")


def read_results(where: Pattern) -> pa.Table:
    """The results in a folder, local or on S3, as of the last complete run, in input order.

    It is safe to call while another run writes there: it never returns a part of a run. For
    the endpoint's folder it gives every answer once, in order of time.
    """
    if (journal := Journal(Location.of(where))).exists():
        return journal.read()
    folder = ResultFolder(Location.of(where))
    while manifest := folder.latest_manifest():
        try:
            parts = [read_part(folder.location / part.name) for part in manifest.parts]
        except (MasmError, OSError) as error:
            if folder.generation() != manifest.generation:
                continue  # a newer run replaced the parts while we read them
            if isinstance(error, MissingFileError):
                raise MasmError(
                    f"{error} Restore it, or run masm classify to repair what the inputs allow."
                ) from None
            raise
        order = [(name, "ascending") for name in ("source_file", "run", "source_row")]
        return with_stored_columns(*parts).sort_by(order)
    if folder.listing().finished_runs:
        raise LostManifestError(
            f"{folder.location} has lost its manifests: run masm classify to rebuild them."
        )
    raise MasmError(f"{folder.location} is not a folder of results from a finished run.")
