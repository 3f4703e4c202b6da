"""A folder of results that has been harmed, and inputs that cannot be read."""

import gzip
import os
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from masm_ray import MasmError, read_results
from masm_ray.bulk import BulkJob, FitRequest, IncompleteResultsError, pool
from masm_ray.records import limits
from tests.results.conftest import dispute, numbered


@pytest.fixture
def two_nights(office):
    """The first night's part, whose file has been archived, and the second's."""
    office.put("a.csv", numbered(range(3)))
    office.night()
    os.rename("in/a.csv", "a.csv")
    office.put("b.csv", numbered(range(3, 6)))
    office.night()
    return sorted(Path("out").glob("*.parquet"))


@pytest.mark.parametrize(
    "harm",
    [
        lambda: shutil.rmtree("out/_manifests"),
        lambda: os.remove("out/_manifests/00000002.json"),
        lambda: Path("out/_manifests/00000002.json").write_text('{"format_'),
    ],
)
def test_a_lost_manifest_is_rebuilt_and_no_part_goes(office, two_nights, harm):
    before = read_results("out")
    harm()
    Path("out/notes.txt").write_text("mine")
    with pytest.raises(MasmError, match="run masm classify"):
        read_results("out")
    summary = office.night()
    assert summary.rebuilt_manifest and summary.read == 0 and summary.gone_by_file.total() == 3
    assert read_results("out") == before and all(part.exists() for part in two_nights)
    assert not office.night().rebuilt_manifest


def test_manifests_from_an_old_backup_do_not_cost_the_parts_since(office, two_nights):
    shutil.copytree("out/_manifests", "backup")
    office.put("b.csv", numbered(range(6, 9)))
    office.night()
    office.put("b.csv", numbered([9]))
    shutil.rmtree("out/_manifests")
    os.rename("backup", "out/_manifests")
    assert office.night().rebuilt_manifest
    assert office.ids() == list("0123456789")


@pytest.mark.parametrize("harm", [Path.unlink, lambda part: part.write_bytes(b"PAR1")])
def test_a_lost_part_is_made_again_from_its_inputs(office, two_nights, harm):
    harm(two_nights[1])
    with pytest.raises(MasmError, match=two_nights[1].name):
        read_results("out")
    summary = office.night()
    assert (summary.repaired_parts, summary.lost_parts) == ([two_nights[1].name], [])
    assert office.ids() == list("012345")


@pytest.mark.parametrize("remedy", ["part", "input", "both"])
def test_a_lost_part_without_its_input_is_reported_until_either_is_back(office, two_nights, remedy):
    part = two_nights[0]
    os.rename(part, "backup")
    with pytest.raises(IncompleteResultsError, match=part.name) as raised:
        office.night()
    assert raised.value.exit_status == 6
    assert office.night().lost_parts == [part.name]
    assert office.ids() == list("345")
    if remedy != "part":
        os.rename("a.csv", "in/a.csv")
    if remedy != "input":
        os.rename("backup", part)
    assert office.night().lost_parts == []
    assert office.ids() == list("012345")


def test_a_part_restored_after_some_of_its_records_were_classified_again_doubles_none(office):
    for records in numbered(range(4)), numbered(range(2, 6)):
        office.put("a.csv", records)
        office.night()
    (part,) = [p for p in Path("out").glob("*.parquet") if len(pq.read_table(p)) == 4]
    os.rename(part, "backup")
    with pytest.raises(IncompleteResultsError):
        office.night()
    os.rename("backup", part)
    office.night()
    assert office.ids() == list("012345")


def cut_short(records):
    lines = "".join(f"{id},{text}\n" for id, text in records.items())
    return gzip.compress(f"id,text\n{lines}".encode())[:-200]


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(pool, "MOST_BATCH_BYTES", 10_000)


def test_unreadable_files_are_listed_and_retried_and_the_rest_classified(office, small_steps):
    Path("in/a.parquet").write_text("not Parquet")
    office.put("b.csv.gz", numbered(range(2)))
    with pytest.raises(IncompleteResultsError, match=r"a\.parquet"):
        office.night()
    Path("in/b.csv.gz").write_bytes(cut_short(numbered(range(3, 5000))))
    office.put("c.csv", numbered([2]))
    for read in (1, 0):
        with pytest.raises(IncompleteResultsError) as raised:
            office.night(prune=True)
        summary = raised.value.summary
        assert [Path(path).name for path in summary.unreadable] == ["a.parquet", "b.csv.gz"]
        assert (raised.value.exit_status, summary.read, office.ids()) == (5, read, list("012"))
    Path("in/a.parquet").unlink()
    office.put("b.csv.gz", numbered([0, 1, 3]))
    assert office.night().read == 3
    assert office.ids() == list("0123")


def test_a_new_result_file_and_its_fit_go_without_an_unreadable_input(office, small_steps):
    Path("in/a.csv.gz").write_bytes(cut_short(numbered(range(3, 5000))))
    office.put("b.csv", numbered(range(2)))
    Path("examples.csv").write_text(f"text,label\n{dispute(9)},rent\nno pay,wages\n")
    job = BulkJob("in", "out.parquet", effort="fast")
    with pytest.raises(IncompleteResultsError, match=r"a\.csv\.gz") as raised:
        job.run(job.fit(FitRequest("examples.csv")))
    assert raised.value.summary.read == 2
    assert pq.read_table("out.parquet")["id"].to_pylist() == ["0", "1"]


@pytest.mark.parametrize("out", ["out", "out.csv"])
def test_a_first_run_that_can_read_nothing_publishes_nothing(office, small_steps, out):
    Path("in/a.csv.gz").write_bytes(cut_short(numbered(range(5000))))
    with pytest.raises(MasmError, match=r"a\.csv\.gz") as raised:
        BulkJob("in", out, effort="fast").run(office.classifier)
    assert raised.value.exit_status == 1
    assert not Path("out.csv").exists() and not Path("out/_manifests").exists()
