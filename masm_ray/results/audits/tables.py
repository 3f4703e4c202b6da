"""From a census and a sample to the rows of a report's tables of counts."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from masm_ray.results.audits.census import Census, Labels, Row
from masm_ray.results.audits.counts import Tally, corrected_counts
from masm_ray.results.audits.report import ClassCount, GroupCounts
from masm_ray.results.audits.shares import Estimate
from masm_ray.text.terms import Array


class CountTables:
    """`known` are classes to list even if no record has them."""

    def __init__(self, census: Census, sampled: Sequence[Row], known: Iterable[str]) -> None:
        # People's decisions on rows that no sample stands for are counted as they are.
        exact = [row for row in census.rows if row.true and not row.is_auditable]
        seen = [row for row in census.rows if row.is_auditable]
        labels = {*known, *(label for _, label in census.predicted)}
        self._classes = _numbered(labels.union(*(row.now for row in (*exact, *seen))))
        self._groups = _numbered({*census.records, *(row.group for row in exact)})

        records = np.array([census.records[group] for group in self._groups], int)[:, None]
        predicted = self._zeros()
        for (group, label), count in census.predicted.items():
            predicted[self._groups[group], self._classes[label]] = count
        whole = self._tally(seen)._replace(records=records, predicted=predicted)
        certain, sample = self._tally(exact), self._tally(sampled)
        changed = self._count(seen, lambda r: r.now) - self._count(seen, lambda r: r.predicted)
        raw = predicted + changed + certain.true
        self.multi_label = bool(
            predicted.sum() > records.sum() or any(len(row.now) > 1 for row in census.rows)
        )

        by_class = by_group = None
        if sampled:
            rest = Tally(*(all - own for all, own in zip(whole, sample, strict=True)))
            by_class, by_group = corrected_counts(sample, rest, self.multi_label)
            by_class = Estimate(*(ends + certain.pooled().true for ends in by_class))
            by_group = Estimate(*(ends + certain.true for ends in by_group))
        self.classes = self._rows(raw.sum(0, keepdims=True), by_class, 0)
        sizes = (records + certain.records).ravel().tolist()
        self.groups = [
            GroupCounts(name, sizes[at], self._rows(raw, by_group, at))
            for name, at in self._groups.items()
        ]

    def _zeros(self) -> Array:
        return np.zeros((len(self._groups), len(self._classes)), int)

    def _count(self, rows: Sequence[Row], labels_of: Callable[[Row], Labels | None]) -> Array:
        counts = self._zeros()
        for row in rows:
            for label in self._classes.keys() & (labels_of(row) or ()):
                counts[self._groups[row.group], self._classes[label]] += 1
        return counts

    def _tally(self, rows: Sequence[Row]) -> Tally:
        groups = np.array([self._groups[row.group] for row in rows], int)
        is_decided = np.array([bool(row.true) for row in rows], bool)
        return Tally(
            np.bincount(groups, minlength=len(self._groups))[:, None],
            np.bincount(groups[is_decided], minlength=len(self._groups))[:, None],
            self._count(rows, lambda row: row.predicted),
            self._count(rows, lambda row: row.true),
            self._count(rows, lambda row: row.true and row.true & row.predicted),
        )

    def _rows(self, raw: Array, estimates: Estimate[Array] | None, group: int) -> list[ClassCount]:
        """The largest class first."""
        columns = [raw[group]]
        if estimates:
            value, low, high = (ends[group].round(3) for ends in estimates)
            columns += [_whole_numbers(value), np.floor(low), np.ceil(high)]
        counts = np.array(columns, int).T.tolist()
        rows = [ClassCount(name, *own) for name, own in zip(self._classes, counts, strict=True)]
        return sorted(rows, key=lambda row: (-(row.estimate or 0), -row.raw))


def _numbered(names: set[str | None]) -> dict[str | None, int]:
    in_order = sorted(names, key=lambda name: (name is None, name))
    return {name: number for number, name in enumerate(in_order)}


def _whole_numbers(counts: Array) -> Array:
    """Rounded so that they keep their sum, by the largest remainders."""
    whole = np.floor(counts)
    whole[np.argsort(whole - counts, kind="stable")[: round((counts - whole).sum())]] += 1
    return whole
