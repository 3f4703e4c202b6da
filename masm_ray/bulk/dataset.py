"""A folder of results, which changes from one whole run to the next in a single step.

    part-<run>-00000.parquet       the results, and the only names that Parquet readers pick up
    _rejects/part-<run>-00000.csv  that part's rejected records, if it has any
    _manifests/00000001.json       one a generation; the highest says which parts count
    _staging/part-<run>-00000.tmp  parts of a run that has not finished

A run is named `<generation>-<random>` after the manifest that it means to write, and commits by
creating that manifest if nobody else has. That needs no lock, and it tells rubbish from work in
progress: once a generation exists, no other run of that or an earlier one can ever commit.
"""

import re
import secrets
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq

from masm_ray.bulk.journal import Journal
from masm_ray.bulk.manifest import Manifest, PartEntry
from masm_ray.bulk.parquet import read_part
from masm_ray.bulk.rows import RESULT_SCHEMA
from masm_ray.errors import MasmError
from masm_ray.records import open_result_file
from masm_ray.storage import Location, Pattern

MANIFEST_PATH = re.compile(r"_manifests/(\d{8})\.json")
PART_PATH = re.compile(
    r"(?P<folder>_staging/|_rejects/)?(?P<stem>part-(?P<run>\d{8}-[0-9a-f]{12})-\d+)\.\w+"
)
HIDDEN = ("_", ".")


def new_run(generation: int) -> str:
    return f"{generation:08d}-{secrets.token_hex(6)}"


def generation_of(run: str) -> int:
    return int(run.partition("-")[0])


class ResultFolder:
    def __init__(self, location: Location) -> None:
        self.location = location

    def check_writable(self) -> None:
        """Refuse a place that holds something other than results that we understand."""
        if self.latest_manifest():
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

    def latest_manifest(self) -> Manifest | None:
        generation = self.generation()
        manifest = Manifest.load(self._manifest(generation)) if generation else None
        while manifest and manifest.superseded:
            manifest = Manifest.load(self._manifest(manifest.generation + 1))
        return manifest

    def stage(self, name: str, results: pa.Table, rejects: pa.Table) -> None:
        with self._staged(name).open_output() as output:
            pq.write_table(results, output, compression="zstd")
        if len(rejects):
            with open_result_file(
                self.location / "_rejects" / name.replace(".parquet", ".csv")
            ) as file:
                file.write(rejects)

    def unfinished_parts(self) -> list[Location]:
        """Of runs that died, or are still going, since the last commit."""
        committed = self.generation()
        return [
            self.location / part[0]
            for part in self._parts()
            if generation_of(part["run"]) > committed and part["folder"] != "_rejects/"
        ]

    def commit(self, manifest: Manifest, staged: list[PartEntry]) -> None:
        """Raises `FileExistsError` if another run has taken the generation."""
        moved = []
        try:
            for part in staged:
                self._staged(part.name).move_to(self.location / part.name)
                moved.append(part.name)
            file = self._manifest(manifest.generation)
            file.write_bytes(manifest.to_bytes(), only_if_absent=True)
        except BaseException:
            # Hide them from plain readers again. On S3, a write that failed may yet land.
            if self.location.is_local and self.generation() < manifest.generation:
                for name in moved:
                    (self.location / name).move_to(self._staged(name))
            raise
        self.sweep(manifest)

    def discard_if_overtaken(self, run: str) -> bool:
        latest, generation = self.latest_manifest(), generation_of(run)
        if latest is None or latest.generation < generation:
            return False
        self.sweep(latest)
        return Manifest.load(self._manifest(generation)).run != run

    def sweep(self, manifest: Manifest) -> None:
        """Remove what this manifest has made obsolete, and nothing that we did not write."""
        current = {part.name.removesuffix(".parquet") for part in manifest.parts}
        for part in self._parts():
            obsolete = part["stem"] not in current or part["folder"] == "_staging/"
            if obsolete and generation_of(part["run"]) <= manifest.generation:
                (self.location / part[0]).delete()
        # An old manifest must stay, or a slow run could take its generation again.
        previous = self._manifest(manifest.generation - 1)
        if previous.as_file() and not (old := Manifest.load(previous)).superseded:
            previous.write_bytes(replace(old, inputs=[], parts=[], superseded=True).to_bytes())

    def _parts(self) -> list[re.Match[str]]:
        return [match for path in self._paths() if (match := PART_PATH.fullmatch(path))]

    def _paths(self, subfolder: str | None = None) -> list[str]:
        folder = self.location / subfolder if subfolder else self.location
        return [file.location.relative_to(self.location) for file in folder.list_files()]

    def _manifest(self, generation: int) -> Location:
        return self.location / "_manifests" / f"{generation:08d}.json"

    def _staged(self, name: str) -> Location:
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
        except (MasmError, OSError):
            if folder.generation() == manifest.generation:
                raise
            continue  # a newer run replaced the parts while we read them
        results = pa.concat_tables([RESULT_SCHEMA.empty_table(), *parts], promote_options="default")
        return results.sort_by([("source_file", "ascending"), ("source_row", "ascending")])
    raise MasmError(f"{folder.location} is not a folder of results from a finished run.")
