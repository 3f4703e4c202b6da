import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset
import pytest

from masm_ray import MasmError, read_results
from masm_ray.bulk import BulkJob, pool
from masm_ray.results.manifest import Manifest
from masm_ray.storage import Location, s3_streams

RECORDS = "examples/en/records.csv"


@pytest.fixture(params=["local", "s3"])
def out(request, tmp_path):
    root = tmp_path if request.param == "local" else request.getfixturevalue("s3_bucket")
    return Location.of(root) / "results"


@pytest.fixture
def run(classifier, out):
    def run(progress=None):
        return BulkJob(RECORDS, out, effort="fast", reclassify=True).run(classifier, progress)

    return run


def names(out):
    return {file.location.relative_to(out) for file in out.list_files()}


def runs(table):
    return set(table["run"].to_pylist())


def test_reclassifying_replaces_the_results_and_leaves_no_old_part(run, out):
    first, second = run(), run()
    results = read_results(out)
    assert len(results) == first.read == second.read
    assert runs(results) == {second.run}
    assert not any(first.run in name for name in names(out))


def test_plain_parquet_readers_see_the_same_rows(classifier, tmp_path):
    for _ in range(2):
        BulkJob(RECORDS, tmp_path / "out", effort="fast").run(classifier)
    assert pyarrow.dataset.dataset(tmp_path / "out").to_table() == read_results(tmp_path / "out")


def test_the_manifest_has_counts_that_add_up(classifier, tmp_path):
    records = tmp_path / "records.csv"
    records.write_text("id,text\n1,my landlord kept the deposit\n2,\n3,no pay since May\n")
    BulkJob(records, tmp_path / "out", effort="fast").run(classifier)
    manifest = json.loads((tmp_path / "out/_manifests/00000001.json").read_text())
    (entry,) = manifest["inputs"]
    assert (entry["read"], entry["classified"], entry["rejected"]) == (3, 2, 1)
    assert (entry["path"], entry["size"]) == (str(records), records.stat().st_size)
    assert entry["classifier_version"] == classifier.version
    assert [(part["rows"], part["sources"]) for part in manifest["parts"]] == [(3, [str(records)])]


def test_an_interrupted_run_leaves_the_earlier_one_and_is_resumed(run, out):
    run()
    before = read_results(out)

    def interrupt(done):
        assert any(name.startswith("_staging/") for name in names(out))
        assert read_results(out) == before
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(interrupt)
    assert read_results(out) == before
    assert run().resumed == len(before)
    assert read_results(out).drop_columns("run") == before.drop_columns("run")


def test_a_killed_runs_parts_are_ignored_and_then_swept_but_a_users_files_stay(run, out):
    first = run()
    rubbish = {"part-00000002-0123456789ab-00000.parquet"}
    rubbish |= {"_staging/part-00000002-0123456789ab-00001.tmp"}
    users = {"notes.txt", "part-0.parquet", "_staging/mine.tmp"}
    for name in rubbish | users:
        (out / name).write_bytes(b"x")
    assert runs(read_results(out)) == {first.run}
    run()
    assert names(out) & (rubbish | users) == users


@pytest.mark.parametrize("batch_bytes", [5000, 10**6])
def test_of_two_runs_at_once_one_wins_whole(run, out, monkeypatch, batch_bytes):
    monkeypatch.setattr(pool, "MOST_BATCH_BYTES", batch_bytes)
    winners = []
    with pytest.raises(MasmError, match="Another run saved its results"):
        run(lambda done: winners or winners.append(run()))
    assert runs(read_results(out)) == {winners[0].run}
    segment, manifest, part = sorted(names(out))
    assert (manifest, part) == ("_manifests/00000001.json", f"part-{winners[0].run}-00000.parquet")
    assert segment.startswith(f"_index/part-{winners[0].run}")


def test_a_folder_of_other_files_is_refused(run, out):
    (out / "minutes.docx").write_bytes(b"x")
    with pytest.raises(MasmError, match="not a run's results"):
        run()
    assert names(out) == {"minutes.docx"}


def test_a_store_that_cannot_commit_is_refused_before_any_work(s3_bucket, monkeypatch):
    def unconditional(*arguments, IfNoneMatch=None, **options):
        return request(*arguments, **options)

    request = s3_streams.request
    monkeypatch.setattr(s3_streams, "request", unconditional)
    with pytest.raises(MasmError, match="If-None-Match"):
        BulkJob(RECORDS, f"{s3_bucket}/results")


def test_an_emptied_inbox_on_s3_is_not_asked_for_each_old_file(classifier, s3_bucket, monkeypatch):
    inbox, asked, as_file = Location.of(s3_bucket) / "in", [], Location.as_file
    for name in "abc":
        (inbox / f"{name}.csv").write_bytes(f"id,text\n{name},no pay since May\n".encode())
    BulkJob(inbox, inbox.parent / "out", use_ray=False).run(classifier)
    (inbox / "a.csv").delete()
    monkeypatch.setattr(Location, "as_file", lambda file: asked.append(file.name) or as_file(file))
    summary = BulkJob(inbox / "[ac].csv", inbox.parent / "out", use_ray=False).run(classifier)
    assert summary.gone_by_file == {str(inbox / "a.csv"): 1}
    assert not {"a.csv", "b.csv"} & set(asked)


def test_a_newer_format_is_neither_read_nor_replaced(run, out):
    (out / "_manifests/00000001.json").write_bytes(b'{"format_version": 999}')
    for action in (run, lambda: read_results(out)):
        with pytest.raises(MasmError, match="newer masm-ray"):
            action()


def test_a_folder_without_a_finished_run_is_an_error(out):
    with pytest.raises(MasmError, match="finished run"):
        read_results(out)


def test_results_still_read_after_the_folder_is_moved(classifier, tmp_path):
    BulkJob(RECORDS, tmp_path / "here", effort="fast").run(classifier)
    before = read_results(tmp_path / "here")
    shutil.move(tmp_path / "here", tmp_path / "there")
    assert read_results(tmp_path / "there") == before
    assert before.schema.field("confidence").type == pa.float32()
    assert set(before["source_file"].to_pylist()) == {str(Path(RECORDS).absolute())}


def test_a_disk_that_fills_at_the_commit_leaves_every_reader_the_earlier_results(
    classifier, tmp_path, monkeypatch
):
    def run():
        return BulkJob(RECORDS, tmp_path, effort="fast", reclassify=True).run(classifier)

    def full(*arguments, **options):
        raise MasmError("Cannot write: no space left on device.")

    first = run()
    with monkeypatch.context() as patch, pytest.raises(MasmError, match="no space"):
        patch.setattr(Manifest, "to_bytes", full)
        run()
    assert runs(read_results(tmp_path)) == runs(pyarrow.dataset.dataset(tmp_path).to_table())
    assert runs(read_results(tmp_path)) == {first.run}
    assert run().resumed == first.read
