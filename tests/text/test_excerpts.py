from random import Random

from masm_ray.text.excerpts import excerpts


def test_only_the_longest_texts_are_cut_and_the_budget_is_nearly_used():
    rng = Random(0)
    for _ in range(50):
        texts = [rng.choice("a判") * rng.randint(1, 9000) for _ in range(30)]
        sizes = [len(text.encode()) for text in texts]
        budget = rng.randint(10_000, sum(sizes))
        cut = excerpts(texts, budget)
        assert 0.97 * budget < sum(len(text.encode()) for text in cut) <= budget
        whole = [size for size, a, b in zip(sizes, texts, cut, strict=True) if a == b]
        assert whole == [size for size in sizes if size <= max(whole, default=0)]
    assert excerpts(texts, sum(sizes)) == texts


def test_an_excerpt_has_the_start_the_middle_and_the_end():
    text = "facts " + "x " * 5000 + "reasons " + "x " * 5000 + "verdict"
    (cut,) = excerpts([text], 3000)
    assert {"facts", "reasons", "verdict"} <= set(cut.split())
