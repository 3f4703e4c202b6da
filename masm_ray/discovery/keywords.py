"""The words that set each group apart, by a class-based TF-IDF over records."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from masm_ray.text.excerpts import excerpts
from masm_ray.text.terms import Array
from masm_ray.text.words import FUNCTION_WORDS, split_words

_KEYWORDS = 10
_BYTES_READ = 2_000_000
_MAX_LETTERS = 30
_STEM_LETTERS = 5
# scikit-learn's list has a few words that name disputes, and none in Chinese.
_ENGLISH = ENGLISH_STOP_WORDS - {"amount", "bill", "fire", "interest", "name"}
_OTHERS = """didn doesn don isn wasn haven hasn won ve ll just like want need please hello
    我们 你们 他们 她们 自己 本人 对方 这个 那个 这些 那些 这样 这种 这里 一个 一下 一些 一条 一名
    一直 什么 怎么 怎样 怎么办 如何 为什么 是否 能否 可以 能不能 可不可以 是不是 有没有 没有 不是
    就是 还是 但是 可是 而且 并且 或者 以及 如果 因为 所以 为了 为此 由于 然后 现在 已经 之后 以后
    以上 时候 很多 有关 关于 对于 应该 需要 知道 请问 你好 您好 谢谢 尊敬"""
_STOP_WORDS = FUNCTION_WORDS | _ENGLISH | set(_OTHERS.split())


def keywords_of(texts: Sequence[str], groups: Sequence[Array]) -> list[list[str]]:
    """For each group of rows, the most telling first.

    A word counts once a record, so one long record cannot fill the list with its parties' names.
    """
    words = [_content_words(text) for text in excerpts(texts, _BYTES_READ)]
    if not any(words):
        return [[] for _ in groups]
    vectorizer = CountVectorizer(analyzer=list, binary=True)
    holds = vectorizer.fit_transform(words)
    vocabulary, overall = vectorizer.get_feature_names_out(), np.ravel(holds.sum(0))
    keywords = []
    for rows in groups:
        inside = np.ravel(holds[rows].sum(0))
        # Each word's term in the Kullback-Leibler divergence of the group from the sample.
        weights = inside * np.log((inside + 1e-9) / len(rows) * (len(texts) + 1) / overall)
        shared = inside >= min(2, inside.max())
        found = np.flatnonzero(shared & (weights > 0))
        best = found[np.argsort(-weights[found], kind="stable")]
        keywords.append(_one_of_each_stem(vocabulary[best[: 5 * _KEYWORDS]].tolist()))
    return keywords


def _content_words(text: str) -> list[str]:
    """Without numbers, masks such as XXXX, and single letters or characters, which say little."""
    return [
        word
        for word in dict.fromkeys(split_words(text))
        if 1 < len(word) <= _MAX_LETTERS
        and word.isalpha()
        and word not in _STOP_WORDS
        and not _is_mask(word)
    ]


def _is_mask(word: str) -> bool:
    """Chinese judgments write a party as a surname and 某."""
    return "某" in word or not word.strip("x")


def _one_of_each_stem(words: list[str]) -> list[str]:
    first: dict[str, str] = {}
    for word in words:
        first.setdefault(word.removesuffix("s")[:_STEM_LETTERS], word)
    return list(first.values())[:_KEYWORDS]
