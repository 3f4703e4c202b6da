import csv
import gzip
import io
import json
import random
from collections import Counter
from itertools import pairwise

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from masm_ray.errors import MasmError
from masm_ray.notices import notices_sent_to
from masm_ray.records import Columns, clusters, find_record_files, limits, sample_texts
from masm_ray.records.windows import Windows

BUDGET = 1 << 18
SHARES = {"rent": 0.6, "wages": 0.3, "theft": 0.1}


def as_csv(texts):
    return "text\n" + "\n".join(texts)


def test_a_sample_is_spread_over_all_files_and_all_of_each(save, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 4096)
    for part in range(2):
        save(f"{part}.csv", as_csv(str(part * 5000 + n) for n in range(5000)))
    sample = [int(text) for text in sample_texts(tmp_path, Columns(), 1000, seed=0)]
    assert len(set(sample)) == 1000 and sample != sorted(sample)
    tenths = Counter(number // 1000 for number in sample)
    assert all(65 < tenths[tenth] < 135 for tenth in range(10))


def test_a_sample_depends_on_the_texts_and_the_seed_alone(save, tmp_path, monkeypatch):
    texts = [f"text {n % 700}" for n in range(1000)]
    whole = save("whole.jsonl", "\n".join(json.dumps({"text": text}) for text in texts))
    expected = sample_texts(whole, Columns(), 50, seed=1)
    assert expected != sample_texts(whole, Columns(), 50, seed=2)
    save("parts/a.csv", as_csv(texts[:300]))
    save("parts/b.csv", as_csv(texts[300:]))
    monkeypatch.setattr(limits, "BLOCK_BYTES", 512)
    assert sample_texts(tmp_path / "parts", Columns(), 50, seed=1) == expected


def test_a_small_corpus_gives_each_readable_text_once(save):
    path = save("a.csv", "id,text\n1,a\n2,\n3,b\n4,a\n")
    assert sorted(sample_texts(path, Columns(), 10, seed=0)) == ["a", "b"]


@pytest.fixture
def low_bound(monkeypatch):
    monkeypatch.setattr(limits, "SAMPLED_BYTES", BUDGET)
    monkeypatch.setattr(limits, "SAMPLED_BYTES_PER_RECORD", 0)
    monkeypatch.setattr(limits, "MAX_FILES_SAMPLED_WHOLE", 0)
    monkeypatch.setattr(clusters, "POINTS", 64)


def sorted_texts(count):
    """A class's texts have a length of their own, which must not change its share."""
    rng = random.Random(0)
    return [
        f"{name} {rng.randbytes(8 * len(name) ** 2 // 5).hex()}"
        + f',\n7,"{number}"' * (name == "wages")
        for name, share in SHARES.items()
        for number in range(int(share * count))
    ]


def encoded(texts, suffix, encoding="utf-8"):
    if suffix.endswith(".gz"):
        return gzip.compress(encoded(texts, suffix.removesuffix(".gz")), 1)
    if suffix == ".parquet":
        pq.write_table(pa.table({"text": texts}), file := io.BytesIO(), row_group_size=100)
        return file.getvalue()
    if suffix == ".jsonl":
        lines = (json.dumps({"text": text}, ensure_ascii=False) for text in texts)
        return "\n".join(lines).encode(encoding)
    rows = [["text"], *zip(texts)] if suffix == ".1.csv" else [["id", "text"], *enumerate(texts)]
    delimiter = "\t" if suffix == ".tsv" else ","
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue().encode(encoding)


def sampled(path, size=1000, seed=0, **columns):
    notices = []
    with notices_sent_to(notices.append):
        return sample_texts(path, Columns(**columns).where_present(), size, seed), notices


def assert_fair(sample, texts, size=1000):
    assert len(set(sample)) == size and set(sample) <= set(texts)
    counts = Counter(text.split()[0] for text in sample)
    assert {name: counts[name] / size for name in SHARES} == pytest.approx(SHARES, abs=0.06)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_a_large_sorted_file_gives_fair_shares_from_a_bounded_read(
    save, low_bound, request, suffix
):
    texts = sorted_texts(60_000)
    path = save(f"a{suffix}", encoded(texts, suffix))
    sample, notices = sampled(path, text="body")
    assert_fair(sample, texts)
    assert len(notices) == 1 and "no column 'body'" in notices[0]
    # Arrow reads through the stream's buffer, which is larger than these row groups.
    bytes_read = request.getfixturevalue("bytes_read")
    assert sampled(path)[0] == sample
    if suffix != ".parquet":
        assert sum(bytes_read) < 2 * BUDGET < path.stat().st_size / 8
    assert len(bytes_read) < 3 * clusters.POINTS


def test_each_kind_of_file_has_its_share_of_a_mixed_corpus(save, tmp_path, low_bound, monkeypatch):
    monkeypatch.setattr(clusters, "POINTS", 256)
    texts = sorted_texts(30_000)
    save("rent.csv", encoded(texts[:18_000], ".csv"))
    save("wages.parquet", encoded(texts[18_000:27_000], ".parquet"))
    for start in range(27_000, 30_000, 10):
        save(f"theft/{start}.jsonl", encoded(texts[start : start + 10], ".jsonl"))
    save("broken.parquet", "not Parquet" * 9999)
    sample, notices = sampled(tmp_path)
    assert_fair(sample, texts)
    assert all("broken.parquet is damaged" in notice for notice in notices)


def test_many_documents_give_a_full_sample_from_some_of_them(save, tmp_path, low_bound, bytes_read):
    texts = sorted_texts(500)
    for number, text in enumerate(texts):
        save(f"{number:03}.txt", text)
    assert_fair(sampled(tmp_path, 100)[0], texts, 100)
    assert sum(bytes_read) < sum(map(len, texts)) * 0.6


def test_a_sole_compressed_file_is_read_to_its_end(save, low_bound, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 1 << 16)
    texts = sorted_texts(20_000)
    sample, [notice] = sampled(save("a.csv.gz", encoded(texts, ".csv.gz")))
    assert_fair(sample, texts)
    assert "from start to end" in notice


def test_of_many_compressed_files_only_the_starts_are_read(save, tmp_path, low_bound, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 1 << 12)
    texts = sorted_texts(20_000)
    for start in range(0, len(texts), 1000):
        save(f"{start:05}.jsonl.gz", encoded(texts[start : start + 1000], ".jsonl.gz"))
    sample, [notice] = sampled(tmp_path, 300)
    assert len(sample) == 300 and {"rent", "wages"} <= {text.split()[0] for text in sample}
    assert "only the first records" in notice


@pytest.mark.parametrize(
    "content",
    [
        b'id,text\r1,"a\nb"\r2,c\r',
        "id,text\n1,a\n".encode("utf-16"),
        b"id\ttext\n1\t\\N\n2\tPaid.\\nThen\n",
    ],
)
def test_a_file_whose_lines_may_mislead_has_no_windows(save, content):
    [file] = find_record_files(save("a.csv", content))
    assert Windows.of(file, Columns()) is None


def test_a_large_file_without_the_column_is_an_error(save, low_bound):
    with pytest.raises(MasmError, match="has no column 'text'"):
        sampled(save("a.csv", "id,body\n" + "1,a record\n" * 99_999))


@pytest.mark.parametrize(
    ("suffix", "encoding"),
    [
        (".csv", "utf-8-sig"),
        (".csv", "gbk"),
        (".1.csv", "utf-8"),
        (".tsv", "utf-8"),
        (".jsonl", "gbk"),
    ],
)
def test_each_record_is_in_exactly_one_window(save, suffix, encoding):
    rng = random.Random(0)
    parts = ["a word", "原告要求", ",", "\n", '"', '""', "\n1,a row\n", ',"', '",', "prose\n" * 60]
    texts = ["".join(rng.choices(parts, k=rng.randrange(6))) + f"x{n}" for n in range(300)]
    texts = [text + rng.choice(["", '"', "\n", ","]) for text in texts]
    [file] = find_record_files(save(f"a{suffix}", encoded(texts, suffix, encoding)))
    windows = Windows.of(file, Columns(encoding=encoding))
    cuts = [0, *sorted(rng.sample(range(1, file.size), 80)), file.size]
    blocks = [block for ends in pairwise(cuts) for block in windows.texts(range(*ends))]
    assert [text for block in blocks for text in block.to_pylist()] == texts
