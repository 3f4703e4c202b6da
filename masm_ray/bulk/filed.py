"""Keeping the answers that `--from-now` left in place, when their file is read again."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.results.identity import record_keys
from masm_ray.results.parts import Excerpt
from masm_ray.results.schema import with_stored_columns

# These say where a record is today. All other columns belong to its answer.
_POSITION = ("id", "source_file", "source_row", "source_line", "source_sheet", "text_hash", "run")


class FiledAnswers:
    """The answers of earlier rows that a run is about to replace, by record."""

    def __init__(self, excerpts: Iterable[Excerpt]) -> None:
        keys, answers = [], []
        for excerpt in excerpts:
            rows = with_stored_columns(excerpt.read())
            keys.append(record_keys(rows))
            answers.append(rows.drop_columns(list(_POSITION)))
        self._keys = pa.chunked_array(keys, pa.uint64())
        self._answers = answers

    def __bool__(self) -> bool:
        return bool(self._answers)

    def put_into(self, rows: pa.Table) -> tuple[pa.Table, int]:
        """The rows, with the filed answer of each record that has one, and how many have."""
        places = pc.index_in(pa.array(record_keys(rows)), self._keys)
        filed = pa.concat_tables(self._answers, promote_options="default").take(places)
        is_filed = places.is_valid()
        if "parent_hash" in rows.column_names and "parent_hash" in filed.column_names:
            # A record that came with another parent needs an answer under that one.
            same = pc.equal(*(each["parent_hash"].fill_null(0) for each in (rows, filed)))
            is_filed = pc.and_(is_filed, pc.or_(same, filed["parent_hash"].is_null()))
        both = pa.concat_tables([rows, filed], promote_options="default")
        own, filed = both[: len(rows)], both[len(rows) :]
        columns = {
            name: own[name]
            if name in (*_POSITION, "parent_hash")
            else pc.if_else(is_filed, filed[name], own[name])
            for name in both.column_names
        }
        return pa.table(columns), pc.sum(is_filed).as_py() or 0
