"""Which language a text is in, by Compact Language Detector 2."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pycld2
from numpy.typing import NDArray

TEXTS_TO_TELL = 500
_CHARACTERS_READ = 600
# English has borrowed many short phrases, such as "force majeure" and "pro se litigant".
_FEWEST_WORDS = 4
# English records quote Latin, and are sometimes taken for Scots.
_NOT_FOREIGN = {None, "English", "Latin", "Scots"}
_NAMES = {"Chinese": "Simplified Chinese", "ChineseT": "Traditional Chinese"}
_LETTER = re.compile(r"[^\W\d_]")
_NOT_LATIN = re.compile(r"[^\W\d_\x00-\u036f\u1e00-\u1eff]")


def is_not_english(texts: Sequence[str]) -> NDArray[np.bool_]:
    """True where a text is confidently in another language. A doubtful one counts as English."""
    return np.fromiter(map(_is_foreign, texts), np.bool_, len(texts))


def _is_foreign(text: str) -> bool:
    text = _middle(text)
    # The detector needs about a sentence, but another script shows in a single word.
    if not text.isascii() and 5 * len(_NOT_LATIN.findall(text)) > len(_LETTER.findall(text)):
        return True
    return len(text.split()) >= _FEWEST_WORDS and _detect(text) not in _NOT_FOREIGN


def _middle(text: str) -> str:
    """A header or a footer may be in another language than the record."""
    start = max(len(text) - _CHARACTERS_READ, 0) // 2
    return unicodedata.normalize("NFKC", text[start : start + _CHARACTERS_READ])


def _detect(text: str) -> str | None:
    # The detector refuses control characters and code points that are not characters.
    text = " ".join(filter(str.isprintable, text.split()))
    reliable, _, languages = pycld2.detect(text, isPlainText=True)
    name, code = languages[0][:2]
    return _NAMES.get(name, name.title()) if reliable and code != "un" else None


def main_language(texts: Sequence[str]) -> str | None:
    """The English name of the language that most of the texts are in, if it can be told."""
    found = Counter(filter(None, map(_detect, map(_middle, texts[:TEXTS_TO_TELL]))))
    return found.most_common(1)[0][0] if found else None
