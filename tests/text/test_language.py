import pytest

from masm_ray.text.language import is_not_english
from tests.conftest import column

GERMAN = "Mein Vermieter zahlt die Kaution nicht zurück. "


@pytest.mark.parametrize(
    "text",
    [
        GERMAN,
        GERMAN.upper(),
        "No me han pagado el sueldo de marzo.",
        "Mon propriétaire refuse de rendre la caution.",
        "Хозяин не возвращает залог.",
        "房东不退押金。",
        "离婚",
        "iPhone手机",
        "развод",
    ],
)
def test_a_sentence_in_another_language_or_a_word_in_another_script_is_foreign(text):
    assert is_not_english([text]).tolist() == [True]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "12/03/2024 $1,200.00 #4471 ...",
        "Where is my card?",
        "On XX/XX/XXXX I called XXXX XXXX about XXXX.",
        "Force majeure",
        "Actus non facit reum nisi mens sit rea",
        "Café Müller owes €5 – “soon” 😡",
        "My landlord 王小明 kept the deposit.",
        "ﬁnal ｎｏｔｉｃｅ",
    ],
)
def test_english_and_doubtful_texts_are_not(text):
    assert is_not_english([text]).tolist() == [False]


def test_no_example_record_in_english_is_foreign_and_every_chinese_one_is():
    assert not is_not_english(column("en/records.csv", "text")).any()
    assert is_not_english(column("zh/examples.csv", "text")).all()


def test_a_long_record_is_not_judged_by_its_header_or_footer():
    english = "The tenant asked for the deposit, and the landlord did not answer. "
    texts = [GERMAN * 20 + english * 60 + GERMAN * 20, english * 20 + GERMAN * 90 + english * 20]
    assert is_not_english(texts).tolist() == [False, True]


@pytest.mark.parametrize("odd", ["\0", "\x1b", "\x7f", "\x9f", "\ud800", "\ufdd0", "\U0010ffff"])
def test_odd_characters_change_nothing(odd):
    texts = [f"{odd} {GERMAN}", f"My landlord{odd} kept the whole deposit.", f"{odd} " * 9]
    assert is_not_english(texts).tolist() == [True, False, False]
