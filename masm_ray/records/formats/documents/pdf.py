"""The text layer of a PDF, with the words that were hyphenated at a line's end rejoined."""

import re
import unicodedata
from contextlib import closing
from threading import Lock

from masm_ray.notices import give_notice
from masm_ray.records import limits
from masm_ray.records.formats.documents import scans
from masm_ray.records.formats.documents.content import Unreadable
from masm_ray.records.formats.documents.symbols import symbol
from masm_ray.records.source import Source

# PDFium puts this in place of a hyphen and the end of its line.
_BREAK = "\x02"
_WORDS = re.compile(r"[\w\x02-]+")
_BROKEN_WORD = re.compile(r"(?<![\w-])[\w-]*+\x02[\w\x02-]*")
_KEEP_A_HYPHEN = {"cross", "half", "non", "quasi", "self", "well"}
# Ligatures, the Symbol font's private codes, and radicals that stand in for Chinese characters.
_SPECIAL_FORM = re.compile("[\ufb00-\ufb06\uf020-\uf0ff\u2f00-\u2fd5]")
_SOFT_HYPHEN = re.compile("\xad(?:\r?\n)?")
_NO_CHARACTER = re.compile("[\0\1\3-\b\v\f\x0e-\x1f\x7f-\x9f\ufffd-\uffff]")
_PDFIUM = Lock()  # It is not thread-safe, even for different documents.


def text_of(source: Source) -> str:
    import pypdfium2

    pages, length = [], 0
    content = source.file.location.read_bytes()
    try:
        with _PDFIUM, pypdfium2.PdfDocument(content) as document:
            for page in document:
                with closing(page):
                    pages.append(scans.read_page(page))
                if (length := length + len(pages[-1].text)) > limits.MAX_TEXT_CHARACTERS:
                    raise Unreadable(limits.TOO_LONG)
    except pypdfium2.PdfiumError:
        raise Unreadable("the PDF is damaged or has a password") from None
    scanned = scans.which_are_scanned(pages)
    text, unknown = _NO_CHARACTER.subn("", "\n".join(page.text for page in pages))
    if scans.is_scan(pages, scanned) or not (unknown or text.strip()):
        raise Unreadable("the PDF has no text layer, or only stamps or headers, so it needs OCR")
    if unknown > length / 5:
        raise Unreadable("the PDF's fonts do not say which characters they show, so it needs OCR")
    if any(scanned):
        give_notice(
            f"{source} has no text layer on {sum(scanned)} of its {len(pages)} pages, so any words "
            "in the pictures there were not read."
        )
    return _dehyphenated(_SOFT_HYPHEN.sub("", _SPECIAL_FORM.sub(_plain_form, text)))


def _plain_form(found: re.Match[str]) -> str:
    if "\uf020" <= found[0] <= "\uf0ff":
        return symbol("symbol", ord(found[0]))
    return unicodedata.normalize("NFKC", found[0])


def _dehyphenated(text: str) -> str:
    """Joins `compen-sation`, but keeps the hyphen of `self-employed` and `AB-2031`."""
    if _BREAK not in text:
        return text
    words = set(_WORDS.findall(" ".join(set(text.casefold().split()))))

    def rejoined(word: str) -> str:
        first, *others = word.split(_BREAK)
        joined, hyphenated = word.replace(_BREAK, ""), word.replace(_BREAK, "-")
        if joined.casefold() in words:
            return joined
        is_compound = (
            hyphenated.casefold() in words
            or first.casefold() in _KEEP_A_HYPHEN
            or not all(part[:1].isalpha() for part in others)
            or (others[0][0].isupper() and not word.isupper())
            or any(map(str.isdigit, word))
        )
        return hyphenated if is_compound else joined

    return "\n".join(
        _BROKEN_WORD.sub(lambda word: rejoined(word[0]), line) if _BREAK in line else line
        for line in text.split("\n")
    )
