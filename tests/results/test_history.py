"""Whatever happens to the files, each record stands in the results once."""

import gzip
import os
import shutil
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import pyarrow as pa
import pytest

from masm_ray import Classifier, MasmError
from masm_ray.bulk import batches, changes, job
from masm_ray.results.hashing import text_hashes
from masm_ray.results.matching import pair_off
from tests.results.conftest import dispute, numbered

PAY = "my employer has not paid my salary"
WITH_AND_WITHOUT_IDS = pytest.mark.parametrize(
    "records", [numbered, lambda *a: list(numbered(*a).values())], ids=["ids", "no ids"]
)


def hashes(texts):
    return sorted(text_hashes(pa.chunked_array([list(texts)], pa.string())).to_pylist())


def test_the_stored_hash_is_xxh3_whatever_the_line_ends():
    assert hashes(["a\nb", " a\r\nb\n"]) == [hashes(["a\nb"])[0]] * 2
    assert hashes(["", None, " "]) == [0x2D06800538D394C2] * 3
    assert hashes(["a\rb"]) == hashes(["ab"]) != hashes(["a b"])


@WITH_AND_WITHOUT_IDS
def test_a_failed_export_loses_nothing_and_its_return_doubles_nothing(office, records):
    office.put("export.csv", records(range(5)))
    office.night()
    before = office.ids()
    office.put("export.csv", records(range(0)))
    for _ in range(2):
        assert office.night().gone_by_file.total() == 5
        assert office.ids() == before
    office.put("export.csv", records(range(5)))
    summary = office.night()
    assert office.ids() == before
    assert (summary.gone_by_file, summary.repeated_ids) == ({}, 0)


@WITH_AND_WITHOUT_IDS
@pytest.mark.parametrize("sizes", [(5, 5, 5), (20, 2, 20), (1, 1, 9), (3, 0, 30)])
def test_exports_that_number_from_one_under_one_name_are_all_kept(office, records, sizes):
    texts = []
    for night, size in enumerate(sizes):
        office.put("export.csv", records(range(1, size + 1), 100 * night))
        texts += numbered(range(1, size + 1), 100 * night).values()
        assert office.night().superseded == 0
    assert sorted(office.column("text_hash")) == hashes(texts)
    office.night(prune=True, force=True)
    assert sorted(office.column("text_hash")) == hashes(texts[-sizes[-1] :])


def test_an_edited_record_supersedes_its_row_and_a_removed_one_waits_for_prune(office):
    office.put("export.csv", numbered(range(6)))
    office.night()
    office.put("export.csv", numbered([5, 4, 3, 6]) | {"0": PAY, "1": ""})
    summary = office.night()
    assert (summary.superseded, summary.gone_by_file.total()) == (1, 2)
    assert office.ids() == list("01123456")
    assert (
        dict(zip(office.column("id"), office.column("label"), strict=True))["0"] == "unpaid wages"
    )
    office.put("export.csv", numbered([1, 3, 4, 5, 6]) | {"0": PAY})
    assert office.night(prune=True).pruned_by_file.total() == 1
    assert office.ids() == list("013456") and None not in office.column("label")


def test_a_gone_record_that_comes_back_edited_stands_once(office):
    for records in numbered(range(6)), numbered(range(5)), numbered(range(5)) | {"5": PAY}:
        office.put("export.csv", records)
        office.night()
    assert office.ids() == list("012345")


def test_a_new_export_does_not_supersede_what_is_left_of_an_old_one(office):
    for records in numbered(range(20)), numbered(range(1, 15)), numbered(range(10), 100):
        office.put("export.csv", records)
        office.night()
    assert len(office.ids()) == 30


def test_without_ids_rows_may_move_and_repeat(office):
    office.put("export.csv", [PAY, dispute(1), PAY, dispute(2)])
    office.night()
    office.put("export.csv", [dispute(3), dispute(2), PAY, dispute(1)])
    assert office.night().gone_by_file.total() == 1
    assert sorted(office.column("text_hash")) == hashes([PAY, PAY, *map(dispute, (1, 2, 3))])


def test_a_mended_line_leaves_no_reject_behind(office):
    Path("in/a.jsonl").write_text(f'{{"id": 1, "text": "{PAY}"}}\n{{"id": 2, "te\n')
    office.night()
    Path("in/a.jsonl").write_text(f'{{"id": 1, "text": "{PAY}"}}\n{{"id": 2, "text": "rent"}}\n')
    office.night()
    assert office.ids() == ["1", "2"] and not list(Path("out/_rejects").iterdir())


def test_a_document_that_is_edited_or_filed_elsewhere_stands_once(office):
    Path("in/a.txt").write_text(dispute(1))
    Path("in/b.txt").write_text(dispute(1))
    office.night()
    Path("in/a.txt").write_text(PAY)
    office.night()
    assert office.column("label") == ["unpaid wages", "tenancy deposit"]
    os.renames("in/b.txt", "in/done/b.txt")
    assert not office.night().gone_by_file
    assert office.ids() == ["a.txt", "done/b.txt"]


def move(folder):
    os.rename("in", folder)


def link(folder):
    Path(folder).symlink_to("in")


def compress(folder):
    move(folder)
    plain = Path(folder, "a.csv")
    Path(folder, "a.csv.gz").write_bytes(gzip.compress(plain.read_bytes()))
    plain.unlink()


@WITH_AND_WITHOUT_IDS
@pytest.mark.parametrize("change", [move, link, compress, lambda to: shutil.copytree("in", to)])
def test_files_under_other_paths_keep_their_rows(office, records, change):
    office.put("a.csv", records(range(3)))
    Path("in/b.txt").write_text(PAY)
    first = office.night()
    change("other")
    summary = office.night("other", prune=True)
    assert (summary.read, summary.moved_files) == (0, 2)
    assert office.column("run") == [first.run] * 4
    assert {Path(path).parent.name for path in office.column("source_file")} == {"other"}


@WITH_AND_WITHOUT_IDS
@pytest.mark.parametrize("change", [move, link])
def test_a_file_that_both_moved_and_grew_doubles_nothing(office, records, change):
    office.put("a.csv", records(range(5)))
    office.night()
    office.put("a.csv", records(range(7)))
    change("other")
    assert not office.night("other").gone_by_file
    assert len(office.ids()) == 7


def test_a_record_edited_in_a_file_that_moved_stands_once(office):
    office.put("a.csv", numbered(range(5)))
    office.night()
    office.put("b.csv", numbered(range(5)) | {"2": PAY})
    Path("in/a.csv").unlink()
    assert office.night().superseded == 1
    assert office.ids() == list("01234")


@WITH_AND_WITHOUT_IDS
def test_a_rotated_export_takes_its_rows_with_it(office, records):
    office.put("export.csv", records(range(4)))
    office.night()
    office.put("export-1.csv.gz", records(range(5)))
    office.put("export.csv", records(range(4), 100))
    assert not office.night().gone_by_file
    assert len(office.ids()) == 9


@WITH_AND_WITHOUT_IDS
def test_an_archived_file_keeps_a_stock_text_that_tonights_has_too(office, records):
    for night in range(2):
        shutil.rmtree("in")
        own = records(range(4), 100 * night)
        office.put(f"{night}.csv", own | {"9": PAY} if isinstance(own, dict) else [*own, PAY])
        office.night()
    assert len(office.ids()) == 10


def test_a_copy_counts_once_and_stands_in_when_its_original_goes(office):
    office.put("a.csv", numbered(range(3)))
    office.put("b.csv.gz", numbered(range(3)))
    Path("in/latest.csv").symlink_to("a.csv")
    summary = office.night()
    assert (summary.read, summary.repeated_ids, len(summary.copies)) == (3, 0, 1)
    assert office.night().files == 0
    Path("in/a.csv").unlink()
    office.night(prune=True)
    assert [Path(path).name for path in office.column("source_file")] == ["b.csv.gz"] * 3


def test_a_rewrite_with_the_same_size_and_time_is_noticed(office):
    path = office.put("a.csv", numbered(range(3)))
    office.night()
    before = path.stat()
    office.put("a.csv", numbered(range(3)) | {"1": PAY.ljust(len(dispute(1)), ".")})
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    office.night()
    assert office.column("label")[1] == "unpaid wages"


def test_a_touched_file_is_read_once_and_not_classified(office, monkeypatch):
    office.put("a.csv", numbered(range(3)))
    office.night()
    os.utime("in/a.csv", (1, 1))
    assert office.night().read == 0
    for module in (job, batches, changes):
        monkeypatch.delattr(module, "read_records")
    assert office.night().unchanged_files == 1


def test_prune_refuses_to_drop_most_of_the_results(office):
    office.put("a.csv", numbered(range(3)))
    office.put("b.csv", numbered(range(3, 5)))
    office.night()
    office.put("a.csv", {})
    with pytest.raises(MasmError, match=r"3 of the 5 records.*--force"):
        office.night(prune=True)
    assert office.ids() == list("01234")
    office.night(prune=True, force=True)
    assert office.ids() == ["3", "4"]


def test_reclassifying_says_what_it_could_not_reach_and_catches_up_when_it_can(office):
    other = Classifier.fit({"housing": [dispute(1)], "work": [PAY]})
    office.put("a.csv", numbered(range(3)))
    office.put("b.csv", numbered(range(3, 5)))
    office.night()
    os.rename("in/b.csv", "b.csv")
    for reclassify in (True, False):
        summary = office.night(classifier=other, reclassify=reclassify)
        assert summary.by_other_classifiers == {office.classifier.version: 2}
    os.rename("b.csv", "in/b.csv")
    assert not office.night(classifier=other).by_other_classifiers
    assert office.column("classifier_version") == [other.version] * 5


@pytest.mark.parametrize("seed", range(6))
def test_after_any_nights_the_results_hold_the_last_text_of_every_record(office, seed):
    rng, files, ever, fresh = Random(seed), {}, {}, iter(range(10**6))

    def some():
        return numbered([next(fresh) for _ in range(rng.randint(4, 9))])

    for night in range(12):
        name = rng.choice([*files, None])
        records = files.pop(name, None) or some()
        if name:
            Path("in", name).unlink()
        change = rng.choice(["grow", "edit", "cut", "replace", "rename", "archive", "shuffle"])
        if change == "grow":
            records |= some()
        elif change == "edit" and name and len(records) > 2:
            records[rng.choice(list(records))] = dispute(next(fresh))
        elif change == "cut":
            records.popitem()
        elif change == "replace":
            records = some()
        elif change == "shuffle":
            records = dict(rng.sample(list(records.items()), len(records)))
        if change == "rename" or not name:
            name = f"{night}.csv" + rng.choice(["", ".gz"])
        if change != "archive" or not ever:
            files[name] = records
            office.put(name, records)
            ever |= records
        summary = office.night()
        assert office.ids() == sorted(ever)
        assert sorted(office.column("text_hash")) == hashes(ever.values())
        assert summary.gone_by_file.total() == len(ever) - sum(map(len, files.values()))
    office.night(prune=True, force=True)
    assert office.ids() == sorted(id for records in files.values() for id in records)


@pytest.mark.parametrize("seed", range(5))
def test_pairing_is_the_intersection_of_two_multisets(seed):
    keys, others = np.random.default_rng(seed).integers(0, 30, (2, 60)).astype(np.uint64)
    left, right = pair_off(keys, others)
    assert (keys[left] == others[right]).all() and len(set(right)) == len(right)
    assert Counter(keys[left]) == Counter(keys) & Counter(others)
