"""Parquet, read a few rows at a time however large its row groups are."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.records import limits
from masm_ray.records.cells import flatten_structs
from masm_ray.records.decoding import UNDECODABLE
from masm_ray.records.formats.parquet.bad_bytes import without_bad_bytes
from masm_ray.records.formats.parquet.nested import fields_in_lists
from masm_ray.records.source import Block, Source, name_key
from masm_ray.storage import StoredFile

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read(source: Source) -> Iterator[Block]:
    with _damage_explained(source.file):
        yield from _blocks(source)


def row_groups(file: StoredFile) -> list[tuple[int, int]]:
    """Each row group's number of rows, and about how many of the file's bytes it takes."""
    from pyarrow.parquet import read_metadata

    with _damage_explained(file), file.location.open_input() as stream:
        footer = read_metadata(stream)
        groups = list(map(footer.row_group, range(footer.num_row_groups)))
    # The compressed sizes are in the columns' metadata, where damage aborts the process.
    sizes = [max(group.total_byte_size, 1) for group in groups]
    total = sum(sizes)
    return [
        (group.num_rows, max(size * file.size // total, 1))
        for group, size in zip(groups, sizes, strict=True)
    ]


@contextmanager
def _damage_explained(file: StoredFile) -> Iterator[None]:
    try:
        yield
    except pa.ArrowException, OSError, UnicodeError:
        raise MasmError(f"{file.location} is damaged, or is not a Parquet file.") from None


def _blocks(source: Source) -> Iterator[Block]:
    from masm_ray.records.formats.parquet.batches import Batches

    with source.file.location.open_input() as stream:
        batches = Batches(stream, source.span)
        names, needed, in_lists = [], set(), []
        for field in batches.schema:
            table = flatten_structs(pa.Table.from_batches([], pa.schema([field])))
            inner = [name for name, _ in fields_in_lists(table)]
            names += table.column_names
            in_lists += inner
            if any(map(source.needs, table.column_names + inner)):
                needed.add(field.name)
        partitions = _partitions(source, names)
        names += partitions
        taken, wanted = set(map(name_key, names)), set(map(name_key, source.wanted))
        in_lists = [name for name in in_lists if name_key(name) not in taken]
        wanted_in_lists = [name for name in in_lists if name_key(name) in wanted]
        # The fields that were not asked for are there to be named in an error.
        fits = len(names + in_lists) <= limits.MAX_COLUMNS
        source.check_columns(names + (in_lists if fits else wanted_in_lists), are_names=True)

        line = 1
        # Some column must be read to count the rows.
        for table, oversized in batches.tables(needed or set(batches.schema.names[:1])):
            table = flatten_structs(table)
            for name, column in list(fields_in_lists(table)) if wanted_in_lists else []:
                if name in wanted_in_lists:
                    table = table.append_column(name, column)
            for name, value in partitions.items():
                table = table.append_column(name, pa.repeat(pa.scalar(value, "string"), len(table)))
            table, undecodable = without_bad_bytes(table, source)
            reasons = dict.fromkeys(undecodable, UNDECODABLE)
            reasons |= dict.fromkeys(oversized, limits.OVERSIZED)
            problems = list(map(reasons.get, range(len(table)))) if reasons else None
            yield Block.of(table, np.arange(line, line + len(table)), problems)
            line += len(table)


def _partitions(source: Source, names: list[str]) -> dict[str, str | None]:
    """The columns that folders such as `court=Leeds` stand for, unless the file has them too."""
    own = set(map(name_key, names))
    folders = (folder.partition("=") for folder in PurePosixPath(source.name).parent.parts)
    return {
        unquote(name): None if value == _NULL_PARTITION else unquote(value)
        for name, equals, value in folders
        if name and equals and name_key(unquote(name)) not in own
    }
