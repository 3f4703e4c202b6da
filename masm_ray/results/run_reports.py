"""The run reports that a results folder keeps. `masm_ray.reports` writes them."""

import html
import re

from masm_ray.results.snapshot import ResultsSnapshot
from masm_ray.storage import Location
from masm_ray.tasks import REQUESTS_AT_ONCE, in_threads

_REPORT_NAME = re.compile(r"\d{8}-[0-9a-f]{12}\.html")
# A report has all that it says of an input file in such an element.
_ABOUT_FILE = re.compile(r'<bdi data-file="([^"]*)">.*?</bdi>', re.DOTALL)


def report_of(results: Location, run: str) -> Location:
    return results / "_reports" / f"{run}.html"


def stored_reports(results: Location) -> list[Location]:
    places = (file.location for file in (results / "_reports").list_files())
    return [place for place in places if _REPORT_NAME.fullmatch(place.name)]


def erase_absent_files_from_reports(results: Location) -> None:
    """For `--prune`. A file's name may be that of a party to a sealed case."""
    manifest = ResultsSnapshot(results).manifest
    present = {*(entry.path for entry in manifest.inputs), *manifest.unreadable}

    def erase(report: Location) -> None:
        before = report.read_bytes().decode()
        after = _ABOUT_FILE.sub(lambda m: m[0] if html.unescape(m[1]) in present else "…", before)
        if after != before:
            report.write_bytes(after.encode())

    list(in_threads(erase, stored_reports(results), REQUESTS_AT_ONCE))
