"""A bulk run as one HTML page, with no script and nothing to fetch. It holds no record text."""

import html
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Template

from masm_ray.bulk import Summary
from masm_ray.bulk.file_output import companion
from masm_ray.bulk.summary import rolled_up
from masm_ray.records import is_result_file
from masm_ray.reports.shift import Shift, shift_between
from masm_ray.results.run_reports import report_of, stored_reports
from masm_ray.results.schema import STATUS_MEANINGS
from masm_ray.storage import Location, MissingFileError
from masm_ray.translation import translated
from masm_ray.translation.catalogue import CATALOGUE, CHINESE

_MOST_CLASSES_SHOWN = 60
_COUNTS = re.compile(r'<meta name="class-counts" content="([^"]*)">')
_CHINESE_CHARACTER = re.compile("[\u4e00-\u9fff]")


class Breakdown(NamedTuple):
    """One table of the page: the classes, or their parents at one `level`. The largest come first.

    `shifts` are those from the `previous` run and from the `corpus`, where there is one.
    """

    level: int | None
    counts: Counter[str]
    shown: list[str]
    hidden: int
    shifts: dict[str, Shift]

    @property
    def widest_shift(self) -> float:
        changes = (change for shift in self.shifts.values() for change in shift.by_class.values())
        return max([0.01, *map(abs, changes)])


def write_report(summary: Summary, corpus_counts: Mapping[str, int], out: Location) -> Location:
    """Write the run's page beside its results, and return its place."""
    if is_result_file(out):
        previous = place = companion(out, "report.html")
    else:
        place = report_of(out, summary.run)
        previous = max(stored_reports(out), default=place)
    counts = (summary.labels, _counts_in(previous, summary.classifier_version), corpus_counts)
    breakdowns = [
        _breakdown(level, *(rolled_up(each, level) for each in counts))
        for level in range(1, summary.parent_levels + 1)
    ]
    source = (files(__package__) / "run_report.html").read_text("utf-8")
    page = Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        run=summary,
        finished=datetime.now().astimezone(),
        opens_in_chinese=_are_mostly_chinese(corpus_counts),
        in_chinese=partial(translated, language=CHINESE),
        chinese_words=CATALOGUE["words"],
        statuses=STATUS_MEANINGS,
        counts=json.dumps(summary.labels),
        breakdowns=[*breakdowns, _breakdown(None, *counts)],
    )
    place.write_bytes(page.encode())
    return place


def _breakdown(
    level: int | None, now: Counter[str], previous: Mapping[str, int], corpus: Mapping[str, int]
) -> Breakdown:
    shifts = {
        baseline: shift_between(counts, now)
        for baseline, counts in {"previous": previous, "corpus": corpus}.items()
        if sum(counts.values()) and now
    }
    shifted = {name for shift in shifts.values() for name in shift.by_class}
    names = sorted({*corpus, *now, *shifted}, key=lambda name: (-now[name], name))
    shown = [name for at, name in enumerate(names) if at < _MOST_CLASSES_SHOWN or name in shifted]
    return Breakdown(level, now, shown, len(names) - len(shown), shifts)


def _counts_in(report: Location, classifier_version: str) -> dict[str, int]:
    """None from another classifier, whose counts would differ though the records did not."""
    with suppress(MissingFileError, ValueError):
        page = report.read_bytes().decode()
        if f"classifier {classifier_version}" in page and (found := _COUNTS.search(page)):
            return dict(json.loads(html.unescape(found[1])))
    return {}


def _are_mostly_chinese(names: Iterable[str]) -> bool:
    found = Counter(bool(_CHINESE_CHARACTER.search(name)) for name in names)
    return found[True] > found[False]
