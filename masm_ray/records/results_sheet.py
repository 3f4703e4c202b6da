"""A result file or an export, given back as labelled data. Its guesses are never labels."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from masm_ray.errors import MasmError
from masm_ray.notices import give_notice
from masm_ray.records.cells import column_as_text, is_list
from masm_ray.records.label_cells import written_list
from masm_ray.records.label_names import is_dash, label_spelling
from masm_ray.records.labelled_row import LabelledRow, zip_columns
from masm_ray.records.origin import LABELLED_BY, Origin
from masm_ray.records.reader import header_of, read_blocks, texts_and_problems
from masm_ray.records.source import Block, Source, name_key
from masm_ray.translation import HEADINGS, english_headings

type Cell = str | list[str] | None

# People cut columns, so any one of these sets marks a sheet. A user's own table has none of them.
_MARKS = (
    {"classifier_version"},
    {"record", "decision"},
    {"decided_by", "predicted_label"},
    *({"confidence", other} for other in ("status", "novelty", "answered_by", "decided_by")),
)
MARK_COLUMNS = sorted({name.replace("_", gap) for mark in _MARKS for name in mark for gap in "_ "})
_OUR_LABELS = re.compile(r"(predicted_)?labels?(_\d+)?|parent|decision")
_ESCAPE = re.compile(r"^'(?=\s*[=+\-@])")  # what keeps a spreadsheet from running a cell


def is_results_sheet(header: Iterable[str]) -> bool:
    names = set(english_names(header))
    return any(mark <= names for mark in _MARKS)


def english_names(header: Iterable[str]) -> list[str]:
    return english_headings([name_key(name).replace(" ", "_") for name in header])


class Decided(NamedTuple):
    """`cells` has the decision if it is as a person typed it, and so may hold several labels."""

    row: int
    labels: list[str]
    cells: tuple[str, ...]
    origin: Origin


@dataclass
class SheetDecisions:
    """Picks the decided rows of the sheet `name`, block by block.

    `label_name` counts only if it names a column of the input. An audit's rows judge a fit, so
    they are left out unless `with_audits` is set.
    """

    name: str
    label_name: str
    with_audits: bool = False
    _counts: Counter[str] = field(default_factory=Counter)

    def among(self, column: Callable[[str], Sequence[Cell]]) -> Iterator[Decided]:
        """`column` gives the cells under an English name, which are None if blank or absent."""
        own = english_names([self.label_name])[0]
        names = ("decision", "decided_by", "labels", "label", "audit", LABELLED_BY)
        columns = map(column, (*names, "decision" if _OUR_LABELS.fullmatch(own) else own))
        for row, cells in enumerate(zip(*columns, strict=True)):
            typed, by, labels, label, audit, labelled_by, inputs = cells
            origin = Origin.of(labelled_by)
            if by and not typed:
                origin = Origin.of(str(by).partition(":")[0])
                typed = _as_list(labels) or _as_list(label) or "-"
            cell = typed or inputs or ""
            found = [unescaped(each) for each in ([cell] if isinstance(cell, str) else cell)]
            if not cell:
                kind = "undecided"
            elif audit and not self.with_audits:
                kind = "audited"
            else:
                kind = "none" if all(map(is_dash, found)) else "taken"
            self._counts[kind] += 1
            if kind == "taken":
                as_typed = tuple(found) if isinstance(cell, str) else ()
                yield Decided(row, list(map(label_spelling, found)), as_typed, origin)

    def finish(self) -> None:
        """Say what was left out, once all rows have been seen."""
        counts, name = self._counts, self.name
        if counts["audited"] and not counts["taken"]:
            raise MasmError(
                f"{name} is an audit sample, which judges a classifier and must not teach one. "
                "Record it with 'masm decide', or give it to 'masm evaluate'."
            )
        if not counts["taken"]:
            raise MasmError(
                f"{name} holds a classifier's results, and no row has a class that a person "
                "decided. Write the right class of each row that you have checked in a column "
                "named decision: the label column is only the classifier's guess."
            )
        if counts["taken"] < counts.total():
            give_notice(
                f"{name} holds a classifier's results, so only its {counts['taken']:,} decided "
                f"rows are used. Left out: {counts['undecided']:,} with no decision, "
                f"{counts['none']:,} of none of the classes, and {counts['audited']:,} of an audit."
            )


def results_sheet_in(source: Source) -> Source | None:
    """The file with all its columns, if it is such a sheet and has the records' text."""
    for names in dict.fromkeys((source.columns.text_names, ("text",), (HEADINGS["text"],))):
        if is_results_sheet(header_of(sheet := whole_sheet(source, names))):
            return sheet
    return None


def whole_sheet(source: Source, text_names: tuple[str, ...]) -> Source:
    columns = replace(source.columns, text=text_names)
    return Source(source.file, text_names, all_columns=True, columns=columns, typed_cells=False)


def decided_rows(sheet: Source, with_audits: bool) -> Iterator[LabelledRow]:
    decisions = SheetDecisions(str(sheet), sheet.columns.label_name, with_audits)
    for block in read_blocks(sheet):
        texts, problems = texts_and_problems(block, sheet)
        rows = list(zip_columns(block.lines, texts, problems, _cells(block, "id")))
        for line, problem in zip_columns(block.lines, block.problems):
            if problem:  # A broken row may have held a decision.
                yield LabelledRow(sheet, line, None, problem, [], block.sheet)
        for row, labels, cells, origin in decisions.among(partial(_cells, block)):
            line, text, problem, id = rows[row]
            own = (text and unescaped(text), problem, labels, block.sheet, id, origin)
            yield LabelledRow(sheet, line, *own, cells=cells, is_filled_in=True, is_decision=True)
    decisions.finish()


def _cells(block: Block, name: str) -> list[Cell]:
    names = english_names(block.table.column_names)
    if name not in names:
        return [None] * len(block)
    if is_list(column := block.table.column(names.index(name))):
        return [[str(x) for x in own or () if x is not None] for own in column.to_pylist()]
    return [text and text.strip() for text in column_as_text(column).to_pylist()]


def _as_list(cell: Cell) -> list[str]:
    """A cell that masm wrote holds one label, or a list in JSON."""
    if isinstance(cell, str) and cell:
        return [cell] if (items := written_list(cell)) is None else items
    return list(cell or ())


def unescaped(cell: str) -> str:
    return _ESCAPE.sub("", cell)
