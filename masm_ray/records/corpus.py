"""Unlabelled records from many files, of which none is essential."""

from collections.abc import Iterator

import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.notices import give_notice
from masm_ray.records.columns import Columns
from masm_ray.records.files import Patterns, find_record_files
from masm_ray.records.reader import read_records, read_until_fault


def read_corpus(patterns: Patterns, columns: Columns) -> Iterator[pa.Table]:
    """A file that cannot be read is passed over with a notice, unless no other has records."""
    faults: list[MasmError] = []
    found = False
    for file in find_record_files(patterns):
        earlier_faults, has_records = len(faults), False
        for block in read_until_fault(read_records(file, columns), faults.append):
            has_records = True
            yield block
        found |= has_records and len(faults) == earlier_faults
    if faults and not found:
        raise faults[0]
    for fault in faults:
        give_notice(f"The sample goes without a file: {fault}")
