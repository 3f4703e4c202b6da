import shutil
import threading
from datetime import date

import duckdb
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

from masm_ray import MasmError, read_results
from masm_ray.results.journal import Journal
from masm_ray.storage import Location


def rows_of(request, label="rent"):
    return [{"request_id": f"r{request}", "source_row": n, "label": label} for n in (1, 2)]


@pytest.fixture
def journal(tmp_path):
    journal = Journal(Location.of(tmp_path))
    journal.open()
    for request in range(20):
        journal.append(rows_of(request))
    return journal


def test_the_documented_query_and_read_results_count_a_retry_once(journal, tmp_path):
    journal.append(rows_of(3, label="retried"))
    query = f"""SELECT label FROM '{tmp_path}/date=*/*.parquet'
        QUALIFY row_number() OVER (PARTITION BY request_id, source_row ORDER BY time DESC) = 1"""
    expected = ["rent"] * 38 + ["retried"] * 2
    assert sorted(label for (label,) in duckdb.sql(query).fetchall()) == expected
    assert read_results(tmp_path)["label"].to_pylist() == expected
    assert journal.compact(date(2000, 1, 1)) == (0, 0)
    journal.compact()
    assert pyarrow.dataset.dataset(tmp_path).to_table()["label"].to_pylist() == expected


def test_a_compaction_that_dies_halfway_loses_and_doubles_nothing(journal, tmp_path, monkeypatch):
    before, delete = journal.read(), Location.delete

    def failing(location):
        if hash(location) % 2:
            raise MasmError("The disk failed.")
        delete(location)

    with monkeypatch.context() as patch, pytest.raises(MasmError):
        patch.setattr(Location, "delete", failing)
        journal.compact()
    assert journal.read() == before
    journal.compact()
    assert journal.read() == before
    assert pyarrow.dataset.dataset(tmp_path).count_rows() == len(before)


def test_a_reader_misses_nothing_while_others_write_and_compact(journal):
    written = [20]

    def write():
        for request in range(20, 120):
            journal.append(rows_of(request))
            written.append(request + 1)

    def compact():
        while threads[0].is_alive():
            journal.compact()

    threads = [threading.Thread(target=work) for work in (write, compact, compact)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        expected = {f"r{request}" for request in range(written[-1])}
        assert expected <= set(journal.read()["request_id"].to_pylist())
    assert len(journal.read()) == 240


def test_answers_after_the_folder_is_removed_are_read_and_the_endpoint_restarts(journal, tmp_path):
    shutil.rmtree(tmp_path)
    (tmp_path / "_corrections/default").mkdir(parents=True)
    (tmp_path / "_corrections/default/0.json").write_text("{}")
    Journal(journal.location).open()
    shutil.rmtree(tmp_path)
    journal.append(rows_of(1, "later"))
    (tmp_path / "_journal.json").unlink(missing_ok=True)
    assert read_results(tmp_path)["label"].to_pylist() == ["later"] * 2
    Journal(journal.location).open()
    assert (tmp_path / "_journal.json").exists()


def test_a_writer_puts_the_format_version_back(journal, tmp_path):
    shutil.rmtree(tmp_path)
    Journal(journal.location).append(rows_of(1))
    assert (tmp_path / "_journal.json").read_text() == '{"format_version": 2}'


def test_labels_and_parents_are_read_and_compacted_beside_files_of_format_1(journal, tmp_path):
    added = {"labels": ["a > b", "c"], "label_confidences": [0.75, 0.5]}
    added |= {"parent": "a", "parent_confidence": 0.875}
    for file in tmp_path.glob("date=*/*.parquet"):
        pq.write_table(pq.ParquetFile(file).read().drop_columns(list(added)), file)
    journal.append([row | added for row in rows_of("new")])
    journal.append(rows_of("flat"))

    wanted = [dict.fromkeys(added)] * 40 + [added] * 2 + [dict.fromkeys(added)] * 2
    files = f"'{tmp_path}/date=*/*.parquet'"
    for _ in ("before compaction", "after it"):
        assert read_results(tmp_path).select(list(added)).to_pylist() == wanted
        assert len(duckdb.sql(f"SELECT * FROM {files}").fetchall()) == 44
        query = f"SELECT count(labels) FROM read_parquet({files}, union_by_name = true)"
        assert duckdb.sql(query).fetchall() == [(2,)]
        journal.compact()
