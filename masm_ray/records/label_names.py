"""When two labels are one class, and how that class is spelled."""

import unicodedata

from masm_ray.text.class_names import PATH_SEPARATOR, class_path

# A soft hyphen, a zero-width space, direction marks, a word joiner and a byte order mark.
_INVISIBLE = dict.fromkeys([0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF])
# Word processors and Chinese keyboards turn a hyphen into these.
_DASHES = "-‐‑–—―−－"


def label_spelling(label: str) -> str:
    """The label with its whitespace collapsed and its invisible characters removed."""
    return " ".join(label.translate(_INVISIBLE).split())


def label_key(label: str) -> str:
    """Labels with the same key look alike, and are one class."""
    key = label_spelling(unicodedata.normalize("NFKC", label)).casefold()
    return PATH_SEPARATOR.join(class_path(key)) if ">" in key else key


def is_dash(cell: object) -> bool:
    """What people write for "none". Spreadsheets may save it with an apostrophe in front."""
    return not str(cell).lstrip("'").strip(_DASHES + " ")


class Speller:
    """Spells each class, and each parent of a class, as it first appeared."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def __call__(self, label: str) -> str:
        name = ""
        for level in class_path(label_spelling(label)):
            name = f"{name}{PATH_SEPARATOR}{level}" if name else level
            name = self._first.setdefault(label_key(name), name)
        return name
