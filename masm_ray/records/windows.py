"""The records that start in a range of bytes of a plain CSV or JSON Lines file.

Their numbers in the file are not known, so this serves samples only.
"""

import codecs
from collections.abc import Generator
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.records import limits
from masm_ray.records.byte_ranges import read_range
from masm_ray.records.columns import Columns
from masm_ray.records.decoding import encoding_of, transcoded
from masm_ray.records.formats import DELIMITED_SUFFIXES, JSON_SUFFIXES, delimited, json_records
from masm_ray.records.reader import (
    errors_without_records,
    source_of,
    texts_and_problems,
    with_default_fallback,
)
from masm_ray.records.source import Block, Source
from masm_ray.storage import StoredFile
from masm_ray.storage.backend import StoreUnreachableError

# A record that runs further past its window than this is too long to classify.
_MAX_OVERRUN_BYTES = 4 * limits.MAX_TEXT_CHARACTERS


@dataclass(frozen=True)
class Windows:
    source: Source
    table: delimited.Table | None  # None for JSON Lines

    @classmethod
    def of(cls, file: StoredFile, columns: Columns) -> Windows | None:
        """None if the file can be read only from its start, or not at all."""
        if not file.location.name.lower().endswith((*DELIMITED_SUFFIXES, *JSON_SUFFIXES)):
            return None
        try:
            with file.location.open_input() as stream:
                head = read_range(stream, 0, delimited.HEAD_BYTES)
            if b"\0" in head or not (head := head[: head.rfind(b"\n") + 1]):
                return None  # UTF-16, compressed despite its name, or without line feeds
            with errors_without_records(source_of(file, columns)):
                [found] = with_default_fallback(
                    file, columns, lambda own: iter([cls._of_head(head, source_of(file, own))])
                )
        except StoreUnreachableError:
            raise
        except MasmError:
            return None
        return found

    @classmethod
    def _of_head(cls, head: bytes, source: Source) -> Windows | None:
        columns = replace(source.columns, encoding=encoding_of(head, source))
        source = replace(source, columns=columns)
        head = _as_utf8(head, source)
        if source.file.location.name.lower().endswith(DELIMITED_SUFFIXES):
            table = delimited.table_of(head, source)
            if not table or table.has_escapes or not head.endswith(b"\n", 0, table.start):
                return None  # The last means that rows end in a lone CR.
            return cls(source, table)
        if not json_records.starts_as_lines(head, source):
            return None
        source.check_columns(next(json_records.read_lines(iter([head]), source)).table.column_names)
        return cls(source, None)

    def texts(self, window: range) -> Generator[pa.ChunkedArray]:
        """Each record is in the window that has its first byte, however long it is."""
        file, start = self.source.file, max(window.start - 1, 0)
        with errors_without_records(self.source), file.location.open_input() as stream:
            overrun = len(window) // 8 + 1
            data = read_range(stream, start, window.stop + overrun)
            own = data.count(b"\n", 0, window.stop - 1 - start) + (not window.start)
            if not own:
                return
            first = data.index(b"\n") + 1 if window.start else 0
            while True:
                at_end = window.stop + overrun >= file.size
                lines = data[first:] + b"\n" if at_end else data[first : data.rfind(b"\n") + 1]
                is_last = at_end or overrun > _MAX_OVERRUN_BYTES
                blocks, whole = self._parsed(lines, not window.start, is_last)
                if whole >= own or is_last:
                    break
                overrun *= 4
                data += read_range(stream, start + len(data), window.stop + overrun)
        for block in filter(len, blocks):
            text, _ = texts_and_problems(block, self.source)
            yield text.filter(pc.less_equal(block.lines, own))

    def _parsed(self, lines: bytes, at_start: bool, is_last: bool) -> tuple[list[Block], int]:
        """The records, with their lines numbered from 1, and how many lines are accounted for."""
        lines = _as_utf8(lines, self.source)
        if self.table:
            return delimited.read_lines(lines, self.table, self.source, at_start, not is_last)
        return list(json_records.read_lines(iter([lines]), self.source)), lines.count(b"\n")


def _as_utf8(lines: bytes, source: Source) -> bytes:
    return b"".join(transcoded(iter([lines]), source)).removeprefix(codecs.BOM_UTF8)
