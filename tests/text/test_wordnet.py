import shutil
from random import Random

import nltk
import pytest

from masm_ray import MasmError
from masm_ray.text import wordnet as lookup
from masm_ray.text.replacement import with_synonyms
from masm_ray.text.words import pieces_of, split_words


def test_words_are_folded_and_chinese_is_segmented():
    assert split_words("The Tenant's ＲＥＮＴ_due: 2024") == [
        "the",
        "tenant",
        "s",
        "rent",
        "due",
        "2024",
    ]
    assert split_words("公司拖欠我的工资，HR不管") == [
        "公司",
        "拖欠",
        "我",
        "的",
        "工资",
        "hr",
        "不管",
    ]
    for text in ("It's  due,\nnow.", "公司拖欠工资， HR 不管。"):
        assert "".join(pieces_of(text)) == text


def test_similarity_is_wu_palmer_between_first_senses(wordnet):
    found = lookup.synonyms("car")
    assert found["car"] == found["automobile"] == 1
    # They meet at vehicle, of depth 8: a railcar in 2 steps and a car in 4.
    assert found["railcar"] == pytest.approx(2 * 8 / (2 + 4 + 2 * 8))
    assert lookup.synonyms("zzxqy") == {"zzxqy": 1.0}


def test_english_and_chinese_words_have_synonyms_in_their_own_language(wordnet):
    assert "attorney" in lookup.interchangeable("lawyer")
    assert "薪水" in lookup.interchangeable("工资")
    assert "薪水" in lookup.synonyms("工资")
    assert lookup.interchangeable("in") == []  # not inch or Indiana


def test_about_a_tenth_of_the_words_are_replaced_and_the_rest_is_untouched():
    text = "My Lawyer, 我的工资. " * 500
    varied = with_synonyms(text, {"lawyer": ["attorney"], "工资": ["薪水"]}, Random(0))
    assert 30 < varied.count("attorney") < 70 and 30 < varied.count("薪水") < 70
    assert varied.replace("attorney", "Lawyer").replace("薪水", "工资") == text


@pytest.fixture
def bare_machine(wordnet, tmp_path, monkeypatch):
    """The real WordNet's place, once NLTK can no longer see it."""
    real = lookup.find_package("wordnet")
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    lookup.synonyms.cache_clear()
    lookup._english.cache_clear()
    yield real
    lookup._english.cache_clear()


def test_a_missing_wordnet_says_how_to_get_it(bare_machine, monkeypatch):
    monkeypatch.setattr(nltk, "download", lambda *args, **kwargs: False)
    with pytest.raises(MasmError, match=r"nltk\.downloader.*NLTK_DATA"):
        lookup.synonyms("car")


def test_wordnet_is_fetched_on_first_use_and_read_from_its_zip(bare_machine, tmp_path, monkeypatch):
    def download(package, **options):
        (tmp_path / "corpora").mkdir()
        if zipped := getattr(bare_machine, "zipfile", None):
            shutil.copy(zipped.filename, tmp_path / "corpora")
        else:
            corpora = f"{bare_machine.path}/.."
            shutil.make_archive(tmp_path / "corpora" / package, "zip", corpora, package)

    monkeypatch.setattr(nltk, "download", download)
    assert "attorney" in lookup.interchangeable("lawyer")
