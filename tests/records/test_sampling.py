import json
from collections import Counter

from masm_ray.records import Columns, limits, sample_texts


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
