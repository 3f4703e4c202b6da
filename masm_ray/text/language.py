"""Whether a text is in a language other than English, by Compact Language Detector 2."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pycld2
from numpy.typing import NDArray

_CHARACTERS_READ = 600
# English has borrowed many short phrases, such as "force majeure" and "pro se litigant".
_FEWEST_WORDS = 4
# "un" is unknown. English records quote Latin, and are sometimes taken for Scots.
_NOT_FOREIGN = {"en", "un", "la", "sco"}
_LETTER = re.compile(r"[^\W\d_]")
_NOT_LATIN = re.compile(r"[^\W\d_\x00-\u036f\u1e00-\u1eff]")


def is_not_english(texts: Sequence[str]) -> NDArray[np.bool_]:
    """True where a text is confidently in another language. A doubtful one counts as English."""
    return np.fromiter(map(_is_foreign, texts), np.bool_, len(texts))


def _is_foreign(text: str) -> bool:
    # The middle, since a header or a footer may be in another language than the record.
    start = max(len(text) - _CHARACTERS_READ, 0) // 2
    text = unicodedata.normalize("NFKC", text[start : start + _CHARACTERS_READ])
    # The detector needs about a sentence, but another script shows in a single word.
    if not text.isascii() and 5 * len(_NOT_LATIN.findall(text)) > len(_LETTER.findall(text)):
        return True
    words = text.split()
    if len(words) < _FEWEST_WORDS:
        return False
    # The detector refuses control characters and code points that are not characters.
    text = " ".join(filter(str.isprintable, words))
    reliable, _, languages = pycld2.detect(text, isPlainText=True)
    return bool(reliable) and languages[0][1] not in _NOT_FOREIGN
