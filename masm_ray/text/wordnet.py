"""Synonyms from WordNet through NLTK; Chinese ones from the Open Multilingual Wordnet."""

import io
import warnings
from collections import defaultdict
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from masm_ray.errors import MasmError
from masm_ray.text.words import FUNCTION_WORDS, has_chinese

# What is read of each NLTK package.
PACKAGES = {
    "wordnet": "corpora/wordnet/",
    "omw-1.4": "corpora/omw-1.4/cow/wn-data-cmn.tab",
}
_MOST_SYNONYMS = 8


def interchangeable(word: str) -> list[str]:
    """The other words for a word's first sense."""
    senses = _senses(word)
    return [lemma for lemma in _lemmas(senses[0], word) if lemma != word] if senses else []


@lru_cache(maxsize=4096)  # a run expands the same class names several times
def synonyms(word: str) -> dict[str, float]:
    """The word and its closest synonyms in any sense, each with its Wu-Palmer similarity.

    Lemmas of one sense always have similarity 1, so first senses are compared.
    """
    senses = _senses(word)
    similarity = {word: 1.0}
    for lemma in (lemma for sense in senses for lemma in _lemmas(sense, word)):
        if lemma not in similarity and (own := _senses(lemma)):
            similarity[lemma] = senses[0].wup_similarity(own[0]) or 0.0
    closest = sorted(similarity, key=lambda lemma: -similarity[lemma])[:_MOST_SYNONYMS]
    return {lemma: similarity[lemma] for lemma in closest}


def find_package(package: str) -> Any:
    """Where NLTK has a package, zipped or not; or None."""
    import nltk

    unpacked = PACKAGES[package]
    for path in (unpacked, unpacked.replace(package, f"{package}.zip/{package}")):
        with suppress(LookupError):
            return nltk.data.find(path)
    return None


def _package(package: str) -> Any:
    import nltk

    if find_package(package) is None:
        with suppress(OSError):
            nltk.download(package, quiet=True, print_error_to=io.StringIO())
    if (found := find_package(package)) is not None:
        return found
    raise MasmError(
        f"WordNet's {package} data is not here and could not be downloaded: on a connected "
        f"machine run `python -m nltk.downloader -d FOLDER {package}`, copy FOLDER here and set "
        "NLTK_DATA to it."
    )


def _senses(word: str) -> list[Any]:
    if word in FUNCTION_WORDS or word.isdigit():
        return []
    if has_chinese(word):
        return [_english().of2ss(sense) for sense in _chinese()[0].get(word, [])]
    senses: list[Any] = _english().synsets(word.replace(" ", "_"))
    return senses


def _lemmas(sense: Any, in_the_language_of: str) -> list[str]:
    if has_chinese(in_the_language_of):
        return _chinese()[1][f"{sense.offset():08d}-{sense.pos().replace('s', 'a')}"]
    return [name.replace("_", " ").lower() for name in sense.lemma_names()]


@cache
def _english() -> Any:
    from nltk.corpus.reader import WordNetCorpusReader

    class Reader(WordNetCorpusReader):  # type: ignore[misc]
        def map_wn(self, version: str = "wordnet") -> None:
            """NLTK would load a second WordNet, to map other languages' senses between them."""

    with warnings.catch_warnings(action="ignore"):  # of the missing multilingual reader
        return Reader(_package("wordnet"), None)


@cache
def _chinese() -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Each word's senses, and each sense's words. NLTK's own reader refuses this release."""
    senses, lemmas = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    with _package("omw-1.4").open("utf-8") as table:
        rows = [line.split("\t") for line in table.read().splitlines() if ":lemma\t" in line]
    # The table does not rank senses, so nouns come first, as in the English WordNet.
    for sense, _, lemma in sorted(rows, key=lambda row: "nvar".find(row[0][-1])):
        word = lemma.partition("+")[0].strip()  # 可以+的 is 可以 with an optional ending
        if has_chinese(word) and word not in lemmas[sense]:
            senses[word].append(sense)
            lemmas[sense].append(word)
    return senses, lemmas
