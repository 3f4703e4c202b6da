import itertools
from random import Random

import numpy as np
import pyarrow as pa
import pytest

from masm_ray import Columns
from masm_ray.bulk.batches import Input, Reader
from masm_ray.bulk.blocks import as_batches, as_block
from masm_ray.records import find_record_files
from masm_ray.results.recovery import RowRanges


@pytest.fixture
def inputs(tmp_path):
    for number in range(20):
        lines = [f"{number}-{row},some words,{row}\n" for row in range(number**2)]
        (tmp_path / f"{number:02d}.csv").write_text(f"id,text,own {number % 3}\n" + "".join(lines))
    return [Input(*each) for each in enumerate(find_record_files(tmp_path))]


def rows(reader, batch_bytes=500):
    table = pa.concat_tables(batch.rows for batch in reader.batches(batch_bytes))
    return list(zip(table["source"].to_pylist(), table["id"].to_pylist(), strict=True))


EXPECTED = [(number, f"{number}-{row}") for number in range(20) for row in range(number**2)]


@pytest.mark.parametrize("batch_bytes", [1, 500, 10**9])
def test_batches_hold_each_record_once_and_in_order(inputs, batch_bytes):
    assert rows(Reader(inputs, Columns()), batch_bytes) == EXPECTED


def test_small_files_share_a_batch(inputs):
    assert len(list(Reader(inputs, Columns()).batches(10**9))) == 1


@pytest.mark.parametrize("count", [1, 3, 50])
def test_divided_readers_cover_each_record_once(inputs, count):
    readers = Reader(inputs, Columns()).divided(count)
    assert len(readers) == min(count, len(inputs))
    assert sorted(row for reader in readers for row in rows(reader)) == sorted(EXPECTED)


@pytest.mark.parametrize("seed", range(5))
def test_row_ranges_are_a_set_that_refuses_an_overlap(seed):
    rng, ranges, plain = np.random.default_rng(seed), RowRanges(), set()
    for _ in range(60):
        numbers = np.unique(rng.integers(1, 150) + rng.integers(0, 8, rng.integers(1, 6)))
        is_new = plain.isdisjoint(numbers)
        assert ranges.add_if_disjoint(RowRanges(rng.permutation(numbers))) == is_new
        plain.update(numbers if is_new else ())
        assert set(np.flatnonzero(ranges.holds(np.arange(200)))) == plain
        assert len(ranges) == len(plain)


@pytest.mark.parametrize("keep_columns", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_blocks_give_back_rows_and_endings_however_they_are_cut(inputs, keep_columns, seed):
    def contents(batches):
        rows = [row for batch in batches for row in batch.rows.to_pylist()]
        return rows, [ending for batch in batches for ending in batch.endings]

    batches = list(Reader(inputs, Columns(), keep_columns).batches(900))
    joined = pa.concat_tables(map(as_block, batches))
    cuts = [0, *sorted(Random(seed).sample(range(len(joined)), 30)), len(joined)]
    blocks = [joined[start:end] for start, end in itertools.pairwise(cuts)]
    assert contents(list(as_batches(blocks))) == contents(batches)
