"""Selecting, filtering and streaming the results of a folder and of a journal."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow.compute import field

from masm_ray import MasmError, read_results, stream_results
from masm_ray.bulk import BulkJob
from masm_ray.results import journal as journal_module
from masm_ray.results import snapshot
from masm_ray.results.journal import Journal
from masm_ray.results.selection import Selection
from masm_ray.storage import Location, s3_client

NIGHTS = 8
TEXTS = ("my landlord kept the deposit", "my employer has not paid my wages", "!")


def classify(classifier, inbox, out, first_id, count=3, **options):
    lines = (f"{first_id + n},{TEXTS[n % 3]} {'?' * (n % 7)}\n" for n in range(count))
    (Location.of(inbox) / f"{first_id}.csv").write_bytes(f"id,text\n{''.join(lines)}".encode())
    return BulkJob(inbox, out, effort="fast", use_ray=False, **options).run(classifier)


@pytest.fixture(scope="module")
def nights(classifier, tmp_path_factory):
    """A part for each night. The last alone has `label_2`, and the first lacks `source_sheet`."""
    root = tmp_path_factory.mktemp("nights")
    for night in range(NIGHTS - 1):
        classify(classifier, root / "in", root / "out", 10 * night)
    classify(classifier, root / "other", root / "out", 100, top_k=2, reclassify=True)
    first = min((root / "out").glob("part-*"))
    pq.write_table(pq.read_table(first).drop_columns("source_sheet"), first)
    return root / "out"


@pytest.fixture
def copy(nights, tmp_path):
    return shutil.copytree(nights, tmp_path / "copy")


@pytest.fixture
def journal(tmp_path, monkeypatch):
    """Ten requests. The fourth was retried, and got another label."""
    monkeypatch.setattr(journal_module, "_FILES_PER_BATCH", 3)
    journal = Journal(Location.of(tmp_path / "journal"))
    for request, label in [*((n, "rent") for n in range(10)), (3, "wages")]:
        journal.append(
            [{"request_id": f"r{request}", "source_row": n, "label": label} for n in (1, 2)]
        )
    return journal


@pytest.fixture
def parts_read(monkeypatch):
    read, locations = Selection.read, []

    def recording(self, part, is_small):
        locations.append(part)
        return read(self, part, is_small)

    monkeypatch.setattr(Selection, "read", recording)
    return locations


def both(where, *selection):
    """What `read_results` gives, once the stream has given the same rows and schema."""
    table = read_results(where, *selection)
    streamed = pa.concat_tables(stream_results(where, *selection))
    assert streamed.schema == table.schema
    assert sorted(map(str, streamed.to_pylist())) == sorted(map(str, table.to_pylist()))
    return table


@pytest.mark.parametrize("small_part_rows", [0, 100])
def test_a_selection_is_that_of_the_whole_table(nights, monkeypatch, small_part_rows):
    monkeypatch.setattr(snapshot, "_SMALL_PART_ROWS", small_part_rows)
    everything, rejected = both(nights), field("status") == "rejected"
    assert len(everything) == 3 * NIGHTS and "labels" not in everything.column_names
    assert both(nights, None, rejected) == everything.filter(rejected)
    wanted = everything.filter(rejected).select(["reason", "id"])
    assert both(nights, ["reason", "id"], rejected) == wanted and len(wanted) == NIGHTS
    assert both(nights, ["id"], field("id") == "none").schema.names == ["id"]


def test_columns_that_parts_lack_are_null(nights):
    assert both(nights, ["id"], field("label_2").is_valid())["id"].to_pylist() == ["100", "101"]
    assert both(nights, ["label_2"])["label_2"].null_count == 3 * NIGHTS - 2
    nulls = both(nights, ["labels", "source_sheet"], field("parent").is_null())
    assert nulls.to_pylist() == [{"labels": None, "source_sheet": None}] * 3 * NIGHTS


@pytest.mark.parametrize("read", [read_results, stream_results])
def test_a_bad_selection_is_refused_at_the_call(nights, journal, read):
    for columns, filter, cause in [
        (["id", "lable"], None, "no column 'lable'. They have: id, label, "),
        (None, field("lable") == "a", "no column 'lable'"),
        (["id"], field("confidence") == "high", "filter does not fit"),
        (None, field("label"), "filter does not fit"),
        (None, "label = 'a'", "must be a pyarrow expression"),
        ("label", None, "must be a list"),
        ([], None, "must be a list"),
    ]:
        for where in (nights, journal.location):
            with pytest.raises(MasmError, match=cause):
                read(where, columns, filter)


def test_a_stream_reads_only_a_few_parts_ahead(nights, parts_read):
    stream = stream_results(nights)
    next(stream)
    stream.close()
    assert 0 < len(parts_read) < NIGHTS - 1


def test_a_stream_outlasts_a_run_that_only_adds(classifier, tmp_path):
    classify(classifier, tmp_path / "in", tmp_path / "out", 0)
    stream = stream_results(tmp_path / "out")
    classify(classifier, tmp_path / "in", tmp_path / "out", 10)
    assert pa.concat_tables(stream)["id"].to_pylist() == ["0", "1", "2"]


def test_an_overtaken_stream_fails_and_gives_no_newer_row(classifier, nights, copy):
    stream = stream_results(copy)
    tables = [next(stream)]
    newer = classify(classifier, nights.parent / "in", copy, 0, reclassify=True)
    with pytest.raises(MasmError, match="A newer run replaced"):
        tables.extend(stream)
    assert newer.run not in pa.concat_tables(tables)["run"].to_pylist()


def test_an_overtaken_read_gives_the_newer_run(classifier, tmp_path, monkeypatch):
    def run():
        return classify(classifier, tmp_path / "in", tmp_path / "out", 0, reclassify=True).run

    def overtaken(*arguments):
        monkeypatch.undo()
        runs.append(run())
        return Selection.read(*arguments)

    runs = [run()]
    monkeypatch.setattr(Selection, "read", overtaken)
    assert read_results(tmp_path / "out")["run"].to_pylist() == [runs[1]] * 3


def test_a_lost_part_fails_a_stream(copy):
    max(copy.glob("part-*")).unlink()
    with pytest.raises(MasmError, match=r"does not exist\. Restore it"):
        list(stream_results(copy, ["id"]))


@pytest.mark.parametrize("small_part_rows", [0, 100])
def test_a_flipped_bit_is_found_in_a_column_that_is_read(copy, monkeypatch, small_part_rows):
    monkeypatch.setattr(snapshot, "_SMALL_PART_ROWS", small_part_rows)
    part = max(copy.glob("part-*"))
    file = pq.ParquetFile(part)
    chunk = file.metadata.row_group(0).column(file.schema.names.index("text_hash"))
    content = bytearray(part.read_bytes())
    content[
        (chunk.dictionary_page_offset or chunk.data_page_offset) + chunk.total_compressed_size - 1
    ] ^= 1
    part.write_bytes(content)
    assert len(both(copy, ["id"])) == 3 * NIGHTS
    for read in (read_results, lambda *arguments: list(stream_results(*arguments))):
        with pytest.raises(MasmError, match="damaged"):
            read(copy, ["text_hash"])


def test_only_the_needed_columns_of_a_large_part_leave_s3(
    classifier, tmp_path, s3_bucket, monkeypatch
):
    classify(classifier, tmp_path, s3_bucket, 0, count=3)
    (part,) = (
        file
        for file in Location.of(s3_bucket).list_files()
        if "/part-" in str(file.location) and file.location.parent == Location.of(s3_bucket)
    )
    rows = pq.read_table(pa.BufferReader(part.location.read_bytes()))
    padded = rows.append_column("padding", [[bytes(1 << 20)] * 3])
    with part.location.open_output() as output:
        pq.write_table(
            padded.select(["id", "padding", *rows.column_names[1:]]), output, compression="none"
        )
    call, fetched = s3_client._Connection.call, []

    def counting(*arguments, **options):
        answer = call(*arguments, **options)
        fetched.append(len(answer.get("Body", b"")))
        return answer

    monkeypatch.setattr(snapshot, "_SMALL_PART_ROWS", 0)
    monkeypatch.setattr(s3_client._Connection, "call", counting)
    assert len(both(s3_bucket, ["id"], field("status") != "rejected")) == 2
    assert sum(fetched) < 1 << 18


def test_a_journal_is_filtered_after_its_retries_are_dropped(journal):
    for _ in ("before compaction", "after it"):
        assert len(both(journal.location)) == 20
        rent = both(journal.location, ["request_id"], field("label") == "rent")
        assert rent["request_id"].to_pylist() == [f"r{n // 2}" for n in range(20) if n // 2 != 3]
        journal.compact()
    journal.append([{"request_id": "r5", "source_row": 2, "label": "wages"}])
    assert both(journal.location, ["label"])["label"].to_pylist() == ["rent"] * 17 + ["wages"] * 3


def test_a_journal_streams_once_what_a_dead_compaction_left_twice(journal, monkeypatch):
    before = read_results(journal.location)
    monkeypatch.setattr(Location, "delete", lambda location: None)
    journal.compact()
    assert both(journal.location) == before


def test_a_journals_stream_fails_if_a_compaction_overtakes_it(journal):
    stream = stream_results(journal.location)
    assert len(next(stream)) == 6
    journal.compact()
    with pytest.raises(MasmError, match="A compaction merged"):
        list(stream)
