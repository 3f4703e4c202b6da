"""The record index: a night reads only the earlier parts that it must, and counts exactly."""

import json
import shutil
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import pytest

from masm_ray import MasmError
from masm_ray.bulk import folder_output, pool
from masm_ray.results import index, segments
from masm_ray.results.segments import ENTRY, Segment
from masm_ray.storage import Location
from tests.results.conftest import dispute, numbered
from tests.results.test_history import PAY, WITH_AND_WITHOUT_IDS


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr(segments, "_BLOCK_ENTRIES", 4)
    monkeypatch.setattr(segments, "_BLOCK_BYTES", 4 * ENTRY.itemsize)
    monkeypatch.setattr(index, "SEGMENT_ENTRIES", 40)
    monkeypatch.setattr(pool, "MOST_BATCH_BYTES", 1500)
    monkeypatch.setattr(folder_output, "SMALL_PART_ROWS", 5)


@pytest.fixture
def opened(monkeypatch):
    """The names of the committed parts that have been read."""
    names, read = [], Location.read_bytes

    def logged(location):
        names.extend([location.name] * location.name.endswith(".parquet"))
        return read(location)

    monkeypatch.setattr(Location, "read_bytes", logged)
    return names


def levels():
    return json.loads(max(Path("out/_manifests").iterdir()).read_bytes())["index"]


def entries():
    return sum(segment["entries"] for level in levels() for segment in level["segments"])


@pytest.mark.parametrize("seed", range(10))
def test_a_segment_finds_exactly_the_entries_asked_for(tmp_path, small_steps, seed):
    rng, folder = np.random.default_rng(seed), Location.of(tmp_path)
    keys = np.array([0, 1, 2**63, 2**64 - 1, *rng.integers(0, 2**64, 20, "u8").tolist()], "u8")
    stored = np.zeros(rng.integers(0, 90), ENTRY)
    stored["key"], stored["piece"] = rng.choice(keys, len(stored)), np.arange(len(stored))
    segment = Segment.write(folder, "keys", stored)
    assert segment.size == (tmp_path / "keys").stat().st_size

    asked = np.unique(rng.choice(keys, 5))
    found = segment.find(folder, asked)
    assert sorted(found.tolist()) == sorted(stored[np.isin(stored["key"], asked)].tolist())
    low, high = asked[[0, -1]].tolist()
    inside = sorted(entry for entry in stored.tolist() if low <= entry[0] <= high)
    assert sorted(segment.between(folder, low, high).tolist()) == inside


@WITH_AND_WITHOUT_IDS
@pytest.mark.parametrize("habit", ["kept", "archived", "overwritten"])
def test_a_night_of_new_records_opens_no_earlier_part(office, opened, records, habit):
    for night in range(4):
        if habit == "archived":
            shutil.rmtree("in")
        own = records(range(10 * night, 10 * night + 10))
        if habit != "overwritten":  # A stock text is no sign that a file has moved.
            own = own | {f"s{night}": PAY} if isinstance(own, dict) else [*own, PAY]
        office.put("export.csv" if habit == "overwritten" else f"{night}.csv", own)
        office.night()
    assert opened == []
    assert len(office.ids()) == 4 * len(own)


def test_an_export_that_numbers_from_one_opens_only_the_last_night(office, opened):
    for night in range(5):
        opened.clear()
        office.put("export.csv", numbered(range(10), 100 * night))
        summary = office.night()
    assert len(set(opened)) == 1
    assert (summary.repeated_ids, summary.superseded, len(office.ids())) == (10, 0, 50)


@pytest.mark.parametrize("seed", range(4))
def test_repeated_ids_are_counted_exactly_over_many_nights(office, small_steps, seed):
    rng, files = Random(seed), {}
    for night in range(10):
        if night % 4 == 3:
            name = rng.choice(sorted(files))
            del files[name]
            Path("in", name).unlink()
        ids = [str(rng.randrange(150)) for _ in range(rng.choice([2, 8, 40]))]
        lines = (f"{id},{dispute(1000 * night + row)}\n" for row, id in enumerate(ids))
        Path(f"in/{night}.csv").write_text("id,text\n" + "".join(lines))
        before = {id for own in files.values() for id in own}
        files[f"{night}.csv"] = ids

        summary = office.night(prune=True, force=True)

        repeats = Counter(ids) - Counter(set(ids) - before)
        assert summary.repeated_ids == repeats.total()
        assert set(summary.some_repeated_ids) <= set(repeats)
        assert bool(summary.some_repeated_ids) == bool(repeats)
        # Pruning leaves no hash of a pruned record.
        assert entries() == 2 * sum(map(len, files.values()))
        assert len(levels()) <= 4
        stored = {f"_index/{file.name}" for file in Path("out/_index").iterdir()}
        assert stored == {segment["name"] for level in levels() for segment in level["segments"]}


def test_the_index_does_not_grow_with_reclassifying(office):
    office.put("a.csv", numbered(range(10)))
    for _ in range(4):
        office.night(reclassify=True)
        assert entries() == 20


@pytest.mark.parametrize("harm", ["remove", "cut", "flip"])
def test_a_harmed_index_is_rebuilt_or_named_and_never_believed(office, harm):
    office.put("a.csv", numbered(range(6)))
    office.night()
    (file,) = Path("out/_index").iterdir()
    content = file.read_bytes()
    file.write_bytes(content[:-1] + bytes([content[-1] ^ 1]) * (harm == "flip"))
    Path("in/a.csv").unlink()
    office.put("b.csv", numbered(range(8)))
    if harm == "flip":
        with pytest.raises(MasmError, match=f"{file.name} is damaged: delete it"):
            office.night()
    if harm != "cut":
        file.unlink()
    office.night()
    assert office.ids() == list("01234567")


def test_a_part_staged_after_its_runs_commit_does_not_hide_that_run_from_a_rebuild(office):
    office.put("a.csv", numbered(range(3)))
    run = office.night().run
    Path("in/a.csv").unlink()
    Path(f"out/_staging/part-{run}-123.new").write_bytes(b"from a host that was cut off")
    shutil.rmtree("out/_manifests")
    assert office.night().rebuilt_manifest
    assert office.ids() == list("012")
