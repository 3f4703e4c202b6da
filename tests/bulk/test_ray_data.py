"""The pipeline on a real two-node cluster whose head, where the driver is, has no CPUs."""

import gzip
import json
import random
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
import ray

from masm_ray import read_results
from masm_ray.bulk import BulkJob, folder_output, inputs, pool
from masm_ray.bulk.batches import Reader
from masm_ray.results.folder import ResultFolder
from masm_ray.storage import Location
from tests.bulk.class_kinds import CIVIL, PENAL, fitted, labelled
from tests.bulk.cluster import local_cluster


@pytest.fixture(scope="module")
def cluster(s3_server):
    with local_cluster(2) as running:
        yield running.address


@pytest.fixture(scope="module")
def texts():
    sample = pyarrow.csv.read_csv("examples/en/records.csv")["text"].to_pylist()
    rng = random.Random(0)
    return [" ".join(rng.sample(sample, rng.randint(1, 2))) for _ in range(1000)]


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(pool, "MOST_BATCH_BYTES", 16_000)
    monkeypatch.setattr(inputs, "LEAST_SPLIT_BYTES", 8_000)


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def test_a_record_gets_the_same_answer_alone_in_any_batch_and_from_s3_to_s3(
    s3_bucket, cluster, classifier, texts
):
    records, out = Location.of(s3_bucket) / "records", Location.of(s3_bucket) / "results"
    rows = [{"id": f"{number:04d}", "text": text} for number, text in enumerate(texts)]
    (records / "a.jsonl.gz").write_bytes(gzip.compress(json_lines(rows[:400])))
    with (records / "b.parquet").open_output() as stream:
        pq.write_table(pa.Table.from_pylist(rows[400:700]), stream)
    with (records / "c.csv").open_output() as stream:
        pyarrow.csv.write_csv(pa.Table.from_pylist(rows[700:]), stream)

    summary = BulkJob(records, out).run(classifier)

    bulk = read_results(out)
    assert summary.on_ray
    assert 0 < summary.by_teacher < len(texts)
    assert bulk["id"].to_pylist() == [row["id"] for row in rows]
    alone = pa.concat_tables(classifier.predict([text]) for text in texts)
    backwards = classifier.predict(texts[::-1])[::-1]
    for other in alone, backwards:
        assert bulk["label"].to_pylist() == other["label"].to_pylist()
        assert bulk["confidence"].to_pylist() == pytest.approx(
            other["confidence"].to_pylist(), abs=0.02
        )


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_a_large_file_is_split_among_readers_and_the_driver_writes_no_part(
    s3_bucket, cluster, classifier, texts, monkeypatch, name
):
    def results(use_ray):
        BulkJob(records, records.parent / str(use_ray), effort="fast", use_ray=use_ray).run(
            classifier
        )
        folder = ResultFolder(records.parent / str(use_ray))
        (entry,) = folder.latest_manifest().inputs
        return read_results(folder.location).drop_columns("run"), entry.content

    def counted(self, *arguments):
        readers.append(len(self.inputs))
        return divided(self, *arguments)

    records, rows = Location.of(s3_bucket) / name, [{"text": text} for text in texts]
    with records.open_output() as stream:
        if name == "a.jsonl":
            stream.write(json_lines(rows))
        else:
            pq.write_table(pa.Table.from_pylist(rows), stream, row_group_size=100)
    in_process, readers, divided = results(False), [], Reader.divided
    monkeypatch.setattr(Reader, "divided", counted)
    monkeypatch.setattr(folder_output, "SMALL_PART_ROWS", 0)
    monkeypatch.delattr(ResultFolder, "stage")  # only in this process
    assert results(True) == in_process
    assert readers[0] > 3


def test_files_with_different_columns_give_one_file_in_order_as_without_ray(
    cluster, classifier, texts, tmp_path
):
    (tmp_path / "in").mkdir()
    numbered = [{"text": text, "claim": number} for number, text in enumerate(texts)]
    pq.write_table(pa.Table.from_pylist(numbered), tmp_path / "in/a.parquet")
    (tmp_path / "in/b.csv").write_text("text,claim,court\nno pay since May,unknown,Leeds\n")
    (tmp_path / "in/c.csv").write_text("")
    (tmp_path / "in/d.jsonl").write_bytes(json_lines({"text": text} for text in texts) + b"{\n")

    def results(use_ray):
        out = tmp_path / f"{use_ray}.parquet"
        BulkJob(tmp_path / "in", out, effort="fast", use_ray=use_ray).run(classifier)
        return pq.read_table(out).drop_columns("run")

    on_ray = results(True)
    assert on_ray["text"].to_pylist() == [*texts, "no pay since May", *texts, None]
    assert on_ray == results(False)


def test_several_labels_and_parents_reach_s3_as_they_do_without_ray(s3_bucket, cluster):
    store, classifier = Location.of(s3_bucket), fitted(several=True, nested=True)
    rows = [
        {"text": text, "parent": [None, CIVIL, PENAL, "other"][number % 4]}
        for number, (text, _) in enumerate(labelled(60, several=True, nested=True, seed=2))
    ]
    (store / "in/a.jsonl").write_bytes(json_lines(rows))

    def results(use_ray):
        job = BulkJob(store / "in", store / str(use_ray), effort="fast", use_ray=use_ray)
        summary = job.run(classifier)
        assert (summary.on_ray, summary.unknown_parents) == (use_ray, 150)
        return read_results(job.out).drop_columns("run")

    on_ray = results(True)
    assert set(on_ray["parent"].to_pylist()[2::4]) == {PENAL}
    assert max(map(len, on_ray["labels"].to_pylist())) > 1
    assert on_ray == results(False)


def test_the_job_script_joins_its_cluster_and_lists_a_file_that_a_task_cannot_read(
    cluster, classifier_path, tmp_path, monkeypatch
):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text("text\nmy landlord kept the deposit\n")
    (tmp_path / "in/b.csv").write_text("ref,body\n1,CONFIDENTIAL\n")
    monkeypatch.setenv("RAY_ADDRESS", cluster)
    jobs_before = len(ray._private.state.jobs())
    options = ["--classifier", classifier_path, "--out", tmp_path / "out", "--workers", "1"]

    done = subprocess.run(
        [sys.executable, Path("jobs/classify.py"), tmp_path / "in", *options],
        capture_output=True,
        text=True,
    )

    assert len(ray._private.state.jobs()) == jobs_before + 1
    assert done.returncode == 5
    (line,) = done.stderr.splitlines()
    assert line.startswith("Error: ") and "b.csv" in line
    assert "CONFIDENTIAL" not in done.stdout + done.stderr
    assert read_results(tmp_path / "out")["id"].to_pylist() == ["a.csv:1"]


def test_a_reader_of_very_many_files_is_a_task_like_any_other(cluster, classifier, tmp_path):
    folder = tmp_path.joinpath("in", *["long name " * 20] * 10)
    folder.mkdir(parents=True)
    for number in range(600):  # their paths alone are over 1 MB
        (folder / f"{number}.txt").write_text("no pay since May")
    summary = BulkJob(tmp_path / "in", tmp_path / "out", effort="fast").run(classifier)
    assert summary.on_ray and summary.read == 600
