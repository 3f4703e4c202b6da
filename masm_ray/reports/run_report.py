"""A bulk run as one HTML page, with no script and nothing to fetch. It holds no record text."""

import html
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Template

from masm_ray.bulk import Summary
from masm_ray.bulk.file_output import companion
from masm_ray.records import is_result_file
from masm_ray.results.schema import STATUS_MEANINGS
from masm_ray.storage import Location, MissingFileError

_MOST_CLASSES_SHOWN = 60
_COUNTS = re.compile(r'<meta name="class-counts" content="([^"]*)">')
_REPORT_NAME = re.compile(r"\d{8}-[0-9a-f]{12}\.html")


class Shift(NamedTuple):
    """The change in each class's share. `total` is the total variation distance."""

    title: str
    by_class: dict[str, float]
    total: float


def write_report(summary: Summary, corpus_counts: Mapping[str, int], out: Location) -> Location:
    """Write the run's page beside its results, and return its place."""
    if is_result_file(out):
        previous = place = companion(out, "report.html")
    else:
        place = out / "_reports" / f"{summary.run}.html"
        earlier = [
            f.location for f in place.parent.list_files() if _REPORT_NAME.fullmatch(f.location.name)
        ]
        previous = max(earlier, default=place)
    baselines = {"previous run": _counts_in(previous), "records used for fitting": corpus_counts}
    shifts = [
        shift_from(title, counts, summary.labels)
        for title, counts in baselines.items()
        if sum(counts.values()) and summary.labels
    ]
    classes = sorted({*corpus_counts, *summary.labels}, key=lambda c: (-summary.labels[c], c))
    source = (files(__package__) / "run_report.html").read_text("utf-8")
    page = Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        run=summary,
        statuses=STATUS_MEANINGS,
        counts=json.dumps(summary.labels),
        classes=classes[:_MOST_CLASSES_SHOWN],
        hidden=classes[_MOST_CLASSES_SHOWN:],
        shifts=shifts,
        widest=max([0.01, *(abs(change) for s in shifts for change in s.by_class.values())]),
    )
    place.write_bytes(page.encode())
    return place


def shift_from(title: str, before: Mapping[str, int], now: Mapping[str, int]) -> Shift:
    old, new = sum(before.values()), sum(now.values())
    changes = {name: now.get(name, 0) / new - before.get(name, 0) / old for name in {*before, *now}}
    return Shift(title, changes, sum(map(abs, changes.values())) / 2)


def _counts_in(report: Location) -> dict[str, int]:
    with suppress(MissingFileError, ValueError):
        if found := _COUNTS.search(report.read_bytes().decode()):
            return dict(json.loads(html.unescape(found[1])))
    return {}
