"""The rows of one labelled file: a table of examples, a filled-in sheet or a list of classes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.notices import divert_notices
from masm_ray.records import relations
from masm_ray.records.cells import column_as_text, is_blank
from masm_ray.records.columns import Columns
from masm_ray.records.group_sheet import (
    GROUP,
    KEYWORDS,
    GroupNames,
    is_group_sheet,
    is_struck_out,
    origin_in_group,
)
from masm_ray.records.label_columns import label_columns, labels_and_cells
from masm_ray.records.labelled_row import LabelledRow, origins_of, zip_columns
from masm_ray.records.origin import ORIGIN_COLUMNS
from masm_ray.records.reader import (
    EMPTY_TEXT,
    column_of,
    header_of,
    read_blocks,
    texts_and_problems,
    with_default_fallback,
)
from masm_ray.records.results_sheet import (
    MARK_COLUMNS,
    decided_rows,
    is_results_sheet,
    results_sheet_in,
    whole_sheet,
)
from masm_ray.records.sheet import SUGGESTION
from masm_ray.records.source import Block, MissingColumnError, Source, name_key


class _HoldsResultsError(Exception):
    """The `label` column of the source in its `args` is a classifier's guess."""


@dataclass(frozen=True)
class LabelledTable:
    """With `multi_label`, a row's labels are those of all its label columns."""

    source: Source
    mark_entities: bool = False
    with_ids: bool = False
    multi_label: bool = False
    needs_parent: bool = False
    with_audits: bool = False

    def __iter__(self) -> Iterator[LabelledRow]:
        try:
            for row, group in self._rows_and_groups():
                if group is None:
                    if row.labels or row.problem or not self._is_sheet:
                        yield row
                elif row.labels or row.problem not in (None, EMPTY_TEXT):
                    if not is_struck_out(row.labels):
                        yield row._replace(origin=origin_in_group(row.origin), by_group=True)
                elif named := self._group_names.naming(group):
                    origin = origin_in_group(named.origin)
                    yield row._replace(
                        labels=named.labels, cells=named.cells, origin=origin, by_group=True
                    )
        except _HoldsResultsError as found:
            yield from decided_rows(found.args[0], self.with_audits)
        except MissingColumnError:
            if sheet := results_sheet_in(self.source):
                yield from decided_rows(sheet, self.with_audits)
            elif names := _class_names_only(self.source):
                yield from names
            else:
                raise

    @cached_property
    def _is_sheet(self) -> bool:
        """Whether `masm` wrote it. This opens the file again, so it is asked only if it matters."""
        return bool(header_of(replace(self.source, required=("text", "label", SUGGESTION))))

    @cached_property
    def _group_names(self) -> GroupNames[LabelledRow]:
        """From a second pass, since a sorted sheet may name a group on its last row."""
        rows = divert_notices(self._rows_and_groups())
        return GroupNames(((group, row.labels, row) for row, group in rows), str(self.source))

    def _rows_and_groups(self) -> Iterator[tuple[LabelledRow, str | None]]:
        """The group is None, unless the file is a sheet from `masm discover`."""
        columns = self.source.columns
        if columns.names and self._is_sheet:  # A sheet has the default column names.
            columns = Columns(encoding=columns.encoding, parent=columns.parent)
        return with_default_fallback(self.source.file, columns, self._read)

    def _read(self, own: Columns) -> Iterator[tuple[LabelledRow, str | None]]:
        source = self._wanted(own)
        has_defaults = [*map(name_key, (*own.text_names, own.label_name))] == ["text", "label"]
        for block in read_blocks(source):
            header, nothing = block.table.column_names, [None] * len(block)
            if is_results_sheet(header):
                raise _HoldsResultsError(whole_sheet(source, own.text_names))
            texts, problems = texts_and_problems(block, source)
            if self.mark_entities:
                texts = relations.with_entity_markers(texts.to_pylist(), block, source)
            labels = labels_and_cells(self._label_columns(block, source), len(block))
            ids = column_of(block, source, own.id_name) if self.with_ids else None
            has_groups = has_defaults and is_group_sheet(header)
            is_filled_in = has_groups or SUGGESTION in map(name_key, header)
            rows = zip_columns(
                block.lines,
                texts,
                problems,
                labels,
                nothing if ids is None else column_as_text(ids),
                origins_of(block, source),
                _first_column(block, own.parent_name),
                _first_column(block, GROUP).fill_null("") if has_groups else nothing,
            )
            for line, text, problem, (names, cells), id, origin, parent, group in rows:
                row = (source, line, text, problem, names, block.sheet, id, origin, None, cells)
                yield LabelledRow(*row, parent, is_filled_in), group

    def _wanted(self, own: Columns) -> Source:
        required: tuple[str, ...] = (*own.text_names, own.label_name)
        optional: tuple[str, ...] = (*ORIGIN_COLUMNS, own.parent_name, SUGGESTION, GROUP, KEYWORDS)
        optional += tuple(MARK_COLUMNS)
        optional += relations.POSITIONS if self.mark_entities else ()
        optional += (own.id_name,) if self.with_ids else ()
        source = Source(self.source.file, required, optional, columns=own)
        if self.multi_label:
            source = replace(source, all_columns=True, typed_cells=False)
            loose = replace(source, required=own.text_names, optional=(own.label_name, *optional))
            header = header_of(loose)
            if found := [header[index] for index in label_columns(header, own.label_name)]:
                # `label_1` may stand for `label`, and a repeated name cannot be required.
                is_repeated = [*map(name_key, found)].count(name_key(found[0])) > 1
                required = own.text_names if is_repeated else (*own.text_names, found[0])
                source = replace(loose, required=required)
        if self.needs_parent:
            source = replace(source, required=(*source.required, own.parent_name))
        return source

    def _label_columns(self, block: Block, source: Source) -> list[pa.ChunkedArray]:
        own, header = source.columns, block.table.column_names
        if not self.multi_label:
            return [column_of(block, source, own.label_name)]
        taken = set(map(name_key, (*own.text_names, own.id_name, own.parent_name)))
        taken.discard(name_key(own.label_name))
        found = label_columns(header, own.label_name)
        return [block.table.column(at) for at in found if name_key(header[at]) not in taken]


def _first_column(block: Block, name: str) -> pa.ChunkedArray:
    """As text. Unlike `column_of`, it lets the name repeat, since the file may not mean it."""
    for own, column in zip(block.table.column_names, block.table.columns, strict=True):
        if name_key(own) == name_key(name):
            return column_as_text(column)
    return pa.chunked_array([pa.nulls(len(block), pa.string())])


def _class_names_only(source: Source) -> list[LabelledRow]:
    """The rows of a file that only lists classes; none if another column might hold texts."""
    label_name = source.columns.label_name
    if not header_of(replace(source, required=(label_name,))):
        return []
    source, rows = replace(source, required=(label_name,), all_columns=True), []
    for block in read_blocks(source):
        for name, column in zip(block.table.column_names, block.table.columns, strict=True):
            is_known = name_key(name) in (name_key(label_name), "id", *ORIGIN_COLUMNS)
            if not (is_known or pc.all(is_blank(column_as_text(column))).as_py()):
                return []
        labels = labels_and_cells([column_of(block, source, label_name)], len(block))
        cells = zip_columns(block.lines, block.problems, labels, origins_of(block, source))
        for line, problem, (names, _), origin in cells:
            rows.append(LabelledRow(source, line, None, problem, names, block.sheet, None, origin))
    return rows
