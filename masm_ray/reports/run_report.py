"""A bulk run as one HTML page, with no script and nothing to fetch. It holds no record text."""

import html
import json
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Template

from masm_ray.bulk import Summary
from masm_ray.bulk.file_output import companion
from masm_ray.bulk.summary import rolled_up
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


class Breakdown(NamedTuple):
    """One table of the page: the classes, or their parents at one level. The largest come first."""

    anchor: str
    title: str
    counts: Counter[str]
    shown: list[str]
    hidden: int
    shifts: list[Shift]

    @property
    def widest_shift(self) -> float:
        return max([0.01, *(abs(change) for s in self.shifts for change in s.by_class.values())])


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
    counts = (summary.labels, _counts_in(previous), corpus_counts)
    breakdowns = [
        _breakdown(
            f"level-{level}",
            f"Level {level} of the hierarchy",
            *(rolled_up(each, level) for each in counts),
        )
        for level in range(1, summary.parent_levels + 1)
    ]
    source = (files(__package__) / "run_report.html").read_text("utf-8")
    page = Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        run=summary,
        statuses=STATUS_MEANINGS,
        counts=json.dumps(summary.labels),
        breakdowns=[*breakdowns, _breakdown("classes", "Classes", *counts)],
    )
    place.write_bytes(page.encode())
    return place


def _breakdown(
    anchor: str,
    title: str,
    now: Counter[str],
    previous: Mapping[str, int],
    corpus: Mapping[str, int],
) -> Breakdown:
    shifts = [
        shift_from(baseline, counts, now)
        for baseline, counts in {
            "previous run": previous,
            "records used for fitting": corpus,
        }.items()
        if sum(counts.values()) and now
    ]
    names = sorted({*corpus, *now}, key=lambda name: (-now[name], name))
    shown = names[:_MOST_CLASSES_SHOWN]
    return Breakdown(anchor, title, now, shown, len(names) - len(shown), shifts)


def shift_from(title: str, before: Mapping[str, int], now: Mapping[str, int]) -> Shift:
    old, new = sum(before.values()), sum(now.values())
    changes = {name: now.get(name, 0) / new - before.get(name, 0) / old for name in {*before, *now}}
    return Shift(title, changes, sum(map(abs, changes.values())) / 2)


def _counts_in(report: Location) -> dict[str, int]:
    with suppress(MissingFileError, ValueError):
        if found := _COUNTS.search(report.read_bytes().decode()):
            return dict(json.loads(html.unescape(found[1])))
    return {}
