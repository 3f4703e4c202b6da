"""What each character means to the term scanner."""

import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray

SEPARATOR = 0
STANDS_ALONE = 1 << 31
# Thai, kana and Chinese characters: scripts that put no space between words.
_UNSPACED = ((0x0E01, 0x0E5B), (0x3041, 0x3096), (0x30A1, 0x30FA), (0x3400, 0x9FFF))


@cache
def folding_table() -> NDArray[np.uint32]:
    """Map each code point of the basic plane to its lower-case, normal-width form.

    Anything but a letter, mark or digit maps to `SEPARATOR`. A character that is a token
    by itself has the `STANDS_ALONE` bit.
    """
    table = np.arange(0x10000, dtype=np.uint32)
    # The big blocks of Chinese and Hangul fold to themselves.
    for code in (*range(0x3400), *range(0xA000, 0xAC00), *range(0xD7A4, 0x10000)):
        character = chr(code)
        if unicodedata.category(character)[0] in "LMN":
            plain = unicodedata.normalize("NFKC", character).lower()
            table[code] = ord(plain) if len(plain) == 1 else code
        else:
            table[code] = SEPARATOR
    for first, last in _UNSPACED:
        table[(table >= first) & (table <= last)] |= STANDS_ALONE
    return table
