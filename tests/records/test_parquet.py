import io
import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from masm_ray import Columns, MasmError
from masm_ray.records import find_record_files, kept_columns, limits, read_examples, read_records
from masm_ray.records.decoding import UNDECODABLE
from masm_ray.records.formats.parquet import batches

LONG = "The tenant's deposit was kept. " * 16_000


def parquet(columns, **options):
    stream = io.BytesIO()
    pq.write_table(pa.table(columns), stream, **options)
    return stream.getvalue()


def repeated(values, indices):
    return pa.DictionaryArray.from_arrays(pa.array(indices, pa.int32()), values)


def kept(path, **columns):
    (file,) = find_record_files(path)
    return [pa.table(kept_columns(b)) for b in read_records(file, Columns(**columns), True)]


def test_partition_folders_are_columns(save, read, tmp_path):
    save("court=Leeds%2FYork/year=2024/part-0.parquet", parquet({"text": ["a", "b"]}))
    save("court=__HIVE_DEFAULT_PARTITION__/old/year=007/a=b.parquet", parquet({"text": ["c"]}))
    save("court=%E5%8C%97%E4%BA%AC/year=1/p.parquet", parquet({"text": ["d"], "year": [2001]}))
    assert read(tmp_path, "text input:court input:year input:a", keep=True) == [
        ("d", "北京", 2001, None),
        ("a", "Leeds/York", "2024", None),
        ("b", "Leeds/York", "2024", None),
        ("c", None, "007", None),
    ]
    assert read(tmp_path, "id", id="Year") == [("2001",), ("2024",), ("2024",), ("007",)]


def test_a_partition_can_be_the_label(tmp_path, read):
    examples = {"text": ["kept the deposit", "no pay"], "topic": ["rent & rates", "wages"]}
    pq.write_to_dataset(pa.table(examples), tmp_path, ["topic"])
    assert read_examples(tmp_path, Columns(label="topic")).select(
        ["text", "label"]
    ).to_pydict() == {
        "text": examples["text"],
        "label": examples["topic"],
    }
    assert read(tmp_path, "text", text="topic") == [("rent & rates",), ("wages",)]


def test_a_large_dictionary_is_not_copied_for_each_row_or_block(save, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 1 << 18)
    texts = [f"complaint {number} " * 10 for number in range(10_000)]
    column = pa.array(texts).dictionary_encode()
    blocks = kept(save("a.parquet", parquet({"text": column, "n": range(10_000)})))
    assert len(blocks) < 10 and sum(block.nbytes for block in blocks) < 1.2 * column.nbytes
    assert pa.concat_tables(blocks).to_pydict() == {"text": texts, "n": list(range(10_000))}
    assert blocks[0]["text"].type == column.type


def test_categories_keep_their_order(save):
    grade = pa.DictionaryArray.from_arrays(pa.array([1, 0], "int8"), ["low", "high"], ordered=True)
    (block,) = kept(save("a.parquet", parquet({"grade": grade, "text": ["a", "b"]})))
    assert block["grade"].chunks == [grade]


MEASURE = """
import json, sys, pyarrow as pa, pyarrow.compute as pc
from masm_ray.records import Columns, find_record_files, read_records
found = []
for file in find_record_files(sys.argv[1]):
    blocks = read_records(file, Columns(), True)
    found.append(sum(pc.sum(pc.binary_length(b["text"])).as_py() or 0 for b in blocks))
print(json.dumps([found, pa.default_memory_pool().max_memory()]))
"""


def test_a_small_file_of_long_repeats_takes_little_memory(save, tmp_path):
    late = repeated(["x", LONG], [0] * 3000 + [1] * 1100)
    forms = [
        parquet({"text": late}),
        parquet({"text": late}, store_schema=False),
        parquet({"text": late}, store_schema=False, row_group_size=3000),
        parquet({"text": pa.ListArray.from_arrays(range(4101), late)}, store_schema=False),
        parquet(
            {"text": pa.chunked_array([["x"] * 3000] + [pa.array([LONG])] * 1100)},
            use_dictionary=False,
            column_encoding="DELTA_BYTE_ARRAY",
        ),
    ]
    for number, content in enumerate(forms):
        save(f"{number}.parquet", content)
    run = subprocess.run([sys.executable, "-c", MEASURE, tmp_path], capture_output=True, check=True)
    lengths, peak = json.loads(run.stdout)
    assert lengths == [3000 + 1100 * len(LONG)] * len(forms)
    assert peak < 300 << 20


def test_a_row_too_large_to_decode_is_rejected_alone(save, read):
    texts = pa.ListArray.from_arrays([0, 1, 5001, 5002], repeated(["a", LONG], [0, *[1] * 5000, 0]))
    path = save("a.parquet", parquet({"id": [1, 2, 3], "text": texts}, store_schema=False))
    assert read(path, "id text problem") == [
        ("1", "a", None),
        ("2", None, limits.OVERSIZED),
        ("3", "a", None),
    ]


def test_damaged_column_metadata_is_an_error_and_not_an_abort(save, read):
    optional, required = b"\x25\x02\x18\x04text", b"\x25\x00\x18\x04text"
    with pytest.raises(MasmError, match="is damaged"):
        read(save("a.parquet", parquet({"text": ["a"]}).replace(optional, required)))


BYTES = pa.array([b"no pay", b"caf\xe9", "押金".encode()])


@pytest.mark.parametrize(
    "column",
    [
        BYTES,
        BYTES.cast(pa.large_binary()),
        BYTES.dictionary_encode(),
        BYTES.view(pa.string()),
        repeated(BYTES.view(pa.string()), [0, 1, 2]),
        pa.ListArray.from_arrays(range(4), BYTES),
        pa.ListArray.from_arrays(range(4), BYTES.view(pa.string())),
    ],
    ids=lambda column: str(column.type),
)
def test_a_bad_cell_costs_only_its_own_record(save, read, column):
    path = save("a.parquet", parquet({"text": column}))
    expected = [("no pay", None), (None, UNDECODABLE), ("押金", None)]
    assert read(path, "text problem") == read(path, "text problem", keep=True) == expected


def test_bytes_that_are_not_the_text_reject_nothing(save, read):
    columns = {"id": [b"\xff\x01"], "text": ["a"], "photo": [b"\xff"]}
    path = save("a.parquet", parquet(columns | {"note": BYTES.view(pa.string())[1:2]}))
    assert read(path, "id text input:photo input:note", keep=True) == [
        ("ff01", "a", b"\xff", "caf\ufffd")
    ]


def test_a_name_reaches_into_lists_of_structures(save, read):
    opinions = [
        [{"text": "a", "notes": [{"text": "m"}, {"text": "n"}]}, {"text": "b", "notes": None}],
        None,
        [None, {"text": "c", "notes": [{"text": "o"}]}],
    ]
    path = save("a.parquet", parquet({"body": [{"opinions": items} for items in opinions]}))
    assert read(path, "text", text="body.opinions.text") == [("a\nb",), (None,), ("c",)]
    assert read(path, "text", text="Body.Opinions.Notes.Text") == [("m\nn",), (None,), ("o",)]
    assert kept(path, text="body.opinions.text")[0]["body.opinions"].to_pylist() == opinions
    with pytest.raises(MasmError, match=r"no column 'text'.*'body\.opinions\.text'"):
        read(path)


WORDS = st.none() | st.text("ab案", max_size=9)
ROWS = st.fixed_dictionaries(
    {
        "n": st.integers(0, 9),
        "text": WORDS,
        "court": WORDS,
        "parts": st.none() | st.lists(st.none() | st.fixed_dictionaries({"x": WORDS, "y": WORDS})),
        "tags": st.none() | st.lists(st.tuples(st.just("k"), WORDS), max_size=1),
    }
)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(rows=st.lists(ROWS, min_size=1), sizes=st.tuples(*[st.integers(1, 200)] * 4))
def test_rows_are_the_same_however_they_are_cut(tmp_path_factory, rows, sizes):
    coded = pa.dictionary(pa.int8(), pa.string())
    parts = pa.list_(pa.struct({"x": coded, "y": pa.string()}))
    kinds = ["int8", "large_string", coded, parts, pa.map_(pa.string(), pa.string())]
    schema = pa.schema(zip(["n", "text", "court", "parts", "tags"], kinds, strict=True))
    path = tmp_path_factory.getbasetemp() / "cut.parquet"
    path.write_bytes(parquet(pa.Table.from_pylist(rows, schema), row_group_size=sizes[0] // 20 + 1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "BLOCK_BYTES", sizes[1])
        patch.setattr(batches, "_BATCH_BYTES", sizes[2])
        patch.setattr(batches, "_SMALL_DICTIONARY_BYTES", sizes[3] // 4)
        assert [row for block in kept(path) for row in block.to_pylist()] == rows
