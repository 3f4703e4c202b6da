from random import Random

import pyarrow as pa
import pytest

from masm_ray import Columns
from masm_ray.bulk.batches import Reader
from masm_ray.bulk.remainder import Remainder
from masm_ray.records import find_record_files


@pytest.fixture
def files(tmp_path):
    for number in range(20):
        lines = [f"{number}-{row},some words\n" for row in range(1 + number**2)]
        (tmp_path / f"{number:02d}.csv").write_text("id,text\n" + "".join(lines))
    return dict(enumerate(find_record_files(tmp_path)))


def rows(reader):
    table = pa.concat_tables(reader.batches())
    return list(zip(table["source"].to_pylist(), table["id"].to_pylist(), strict=True))


EXPECTED = [(number, f"{number}-{row}") for number in range(20) for row in range(1 + number**2)]


@pytest.mark.parametrize("batch_bytes", [1, 500, 10**9])
def test_batches_hold_each_record_once_and_in_order(files, batch_bytes):
    assert rows(Reader(files, Columns(), False, batch_bytes)) == EXPECTED


def test_small_files_share_a_batch(files):
    assert len(list(Reader(files, Columns(), False, 10**9).batches())) == 1


@pytest.mark.parametrize("count", [1, 3, 50])
def test_split_readers_cover_each_record_once(files, count):
    readers = Reader(files, Columns(), False, 500).split(count)
    assert len(readers) == min(count, len(files))
    assert sorted(row for reader in readers for row in rows(reader)) == sorted(EXPECTED)


@pytest.mark.parametrize("seed", range(5))
def test_batches_answered_in_any_order_and_the_remainder_cover_each_record_once(files, seed):
    remainder, answered, rng = Remainder(Reader(files, Columns(), False, 500)), [], Random(seed)
    while (reader := remainder.reader()).files:
        batches = list(reader.batches())
        for batch in rng.sample(batches, rng.randint(1, len(batches))):
            remainder.mark_done(batch)
            answered += zip(batch["source"].to_pylist(), batch["id"].to_pylist(), strict=True)
    assert sorted(answered) == sorted(EXPECTED)
