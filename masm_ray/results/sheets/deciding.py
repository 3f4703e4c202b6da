"""Taking back an export that people have filled in, and recording their decisions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.records import label_key
from masm_ray.records.label_cells import COMMAS, STRONG, written_list
from masm_ray.records.label_names import is_dash
from masm_ray.records.results_sheet import unescaped
from masm_ray.results.classes import (
    ClassNames,
    UnknownClassError,
    classes_of,
    is_multi_label,
    new_class_name,
)
from masm_ray.results.decisions import Decision, DecisionLog, checked_name
from masm_ray.results.format_1 import add_text_hashes
from masm_ray.results.identity import RECORD_NAME
from masm_ray.results.inputs import columns_of
from masm_ray.results.lookup import among, find_records
from masm_ray.results.reading import read_results
from masm_ray.results.sheets.rows import SheetRow, decided_rows
from masm_ray.results.snapshot import ResultsSnapshot
from masm_ray.results.sources import with_inputs
from masm_ray.storage import Location, Pattern

_FOUND = ["record", "id", "text_hash"]

type _Found = dict[str, Any]


class SheetOutcome(NamedTuple):
    """Of the sheet's `decisions`, those `recorded` were not there already.

    `lines_not_found` are of rows whose record is not in the results, which were left out.
    """

    decisions: int
    recorded: int
    new_classes: list[str]
    lines_not_found: list[int]


def decide_sheet(
    results: Location,
    sheet: Pattern,
    by: str,
    *,
    new_classes: bool = False,
    overrule: bool = False,
    encoding: str | None = None,
) -> SheetOutcome:
    """Record what is in the column `decision`: a class, or a dash for none. An error records none.

    A row is known by its `record`, or if that column was cut, by its id and text.
    """
    by, place = checked_name(by), Location.of(sheet)
    if (file := place.as_file()) is None:
        raise MasmError(f"There is no file {place}.")
    add_text_hashes(results)
    columns = replace(columns_of(ResultsSnapshot(results).manifest), encoding=encoding)
    rows, log = decided_rows(file, columns), DecisionLog(results)
    history = log.read()
    names = ClassNames(classes_of(results, history), history.rules)
    cells = _Cells(names, is_multi_label(results), new_classes)
    decisions, lines, not_found = dict[str, Decision](), dict[str, int](), []
    for row, found in zip(rows, _records_of(rows, results, place), strict=True):
        labels = cells.labels_of(row, place)
        if found is None:
            not_found.append(row.line)
            continue
        record, text = found["record"], row.text if row.text_hash == found["text_hash"] else None
        first = decisions.setdefault(record, Decision(record, found["id"], labels, text))
        if set(first.labels) != set(labels):
            raise MasmError(
                f"Lines {lines[record]} and {row.line} of {place} are one record, with two "
                "different decisions: keep one."
            )
        lines.setdefault(record, row.line)
    if not decisions:
        raise MasmError(
            f"None of the decided records of {place} is among the results in {results}."
        )
    recorded = log.decide(_with_texts(decisions, results), by, overrule)
    return SheetOutcome(len(decisions), recorded, sorted(cells.added.values()), not_found)


class _Cells:
    """The labels in each cell of the column. `added` has the new classes, by their keys."""

    def __init__(self, names: ClassNames, multi_label: bool, may_add: bool) -> None:
        self._names, self._multi_label, self._may_add = names, multi_label, may_add
        self._labels_in, self.added = cache(self._labels), dict[str, str]()

    def labels_of(self, row: SheetRow, sheet: Location) -> tuple[str, ...]:
        try:
            return self._labels_in(unescaped(row.decision))
        except UnknownClassError as error:
            raise UnknownClassError(
                f"Line {row.line} of {sheet}: {error} Nothing was recorded: mend it, or give "
                "--new-classes to add the class."
            ) from None
        except MasmError as error:
            raise MasmError(f"Line {row.line} of {sheet}: {error}") from None

    def _labels(self, cell: str) -> tuple[str, ...]:
        if is_dash(cell):
            return ()
        pieces = written_list(cell) if not self._names.knows(cell) else None
        labels = tuple(
            dict.fromkeys(map(self._class, self._split(cell) if pieces is None else pieces))
        )
        if len(labels) > 1 and not self._multi_label:
            raise MasmError("These results are single-label, so give one class.")
        return labels

    def _split(self, cell: str) -> list[str]:
        """A name may hold a separator. A comma parts only names that are known."""
        if self._names.knows(cell):
            return [cell]
        for separator in (*STRONG, *COMMAS):
            pieces = list(filter(str.strip, separator.split(cell)))
            if len(pieces) > 1 and (separator in STRONG or all(map(self._names.knows, pieces))):
                return [name for piece in pieces for name in self._split(piece)]
        return [cell.strip().rstrip(";；")]

    def _class(self, name: str) -> str:
        if self._may_add and not self._names.knows(name):
            return self.added.setdefault(label_key(name), new_class_name(name))
        return self._names.find(name)


def _records_of(
    rows: list[SheetRow], results: Location, sheet: Location
) -> Iterator[_Found | None]:
    for row in rows:
        if row.record and not re.fullmatch(RECORD_NAME, row.record):
            raise MasmError(f"Line {row.line} of {sheet} has a 'record' that was changed by hand.")
        if not (row.record or row.id or row.text):
            raise MasmError(f"Line {row.line} of {sheet} has no record, id or text to go by.")
    named = find_records(results, [row.record for row in rows if row.record], _FOUND)
    by_name = {found["record"]: found for found in named.to_pylist()}
    # The others have no name, or a text that is not their record's.
    doubtful = [r for r in rows if r.record not in by_name or _has_other_text(r, by_name[r.record])]
    by_id, by_text = _candidates(doubtful, results)
    for row in rows:
        if row.record:
            found = by_name.get(row.record)
            if found and _has_other_text(row, found) and row.text_hash in by_text:
                raise MasmError(
                    f"Line {row.line} of {sheet} has the text of another record: some columns "
                    "seem to have been sorted without the rest. Nothing was recorded."
                )
            yield found
            continue
        matches = by_id.get(row.id, {}) if row.id else by_text.get(row.text_hash, {})
        fitting = [found for found in matches.values() if not _has_other_text(row, found)]
        if len(fitting) > 1:
            raise MasmError(
                f"Line {row.line} of {sheet} could be any of {len(fitting):,} records: keep the "
                "column 'record' of the export."
            )
        yield fitting[0] if fitting else None


def _has_other_text(row: SheetRow, found: _Found) -> bool:
    return row.text_hash not in (None, found["text_hash"])


def _candidates(rows: list[SheetRow], results: Location) -> tuple[dict[Any, dict], dict[Any, dict]]:
    """The records with these rows' ids, and those with their texts, each by name."""
    by_id, by_text = defaultdict[Any, dict](dict), defaultdict[Any, dict](dict)
    if rows:
        ids = pa.array([row.id for row in rows if row.id and not row.record], pa.string())
        hashes = pa.array([row.text_hash for row in rows if row.text], pa.int64())
        wanted = pc.field("id").isin(ids) | pc.field("text_hash").isin(hashes)
        for found in read_results(results, _FOUND, wanted).to_pylist():
            by_id[found["id"]][found["record"]] = found
            by_text[found["text_hash"]][found["record"]] = found
    return by_id, by_text


def _with_texts(decisions: dict[str, Decision], results: Location) -> list[Decision]:
    """A spreadsheet may have cut or changed a text, and then the input has it."""
    texts: dict[str, str] = {}
    if lacking := [decision.record for decision in decisions.values() if decision.text is None]:
        for rows in with_inputs(results, among(lacking), columns=["record"]):
            found = rows.filter(rows["text"].is_valid())
            texts.update(zip(found["record"].to_pylist(), found["text"].to_pylist(), strict=True))
    return [each._replace(text=each.text or texts.get(each.record)) for each in decisions.values()]
