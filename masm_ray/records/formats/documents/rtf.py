"""The body of an RTF file, without deleted or hidden text.

striprtf knows which groups are text and what the control words stand for. It misreads most code
pages and keeps deletions, so it is given the same RTF in Unicode and without them.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from masm_ray.records import limits
from masm_ray.records.compression import unpacked_chunks
from masm_ray.records.decoding import KEEP_BAD_BYTES, UNDECODABLE
from masm_ray.records.formats.documents.content import Unreadable, is_utf8, read_all
from masm_ray.records.formats.documents.symbols import symbol
from masm_ray.records.source import Source

START = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{\s*\\rtf")

_DAMAGED = "the RTF file is damaged, or is not RTF"
_TOKEN = re.compile(
    r"(?P<star>\\\*\s*)?\\(?P<word>[a-zA-Z]{1,32})(?P<number>-?[0-9]{1,10})? ?"
    r"|(?P<text>(?:[^\\{}]++|\\[\\{}]|\\'[0-9a-fA-F]{2})++)|\\?.",
    re.S,
)
_ESCAPE = re.compile(r"\\'(..)|\\(.)|[\r\n\0]")
_NOT_ASCII = re.compile(r"[^\0-\x7f]{1,4096}")
_SYMBOL_FONT = re.compile(r"\s*(symbol|w(?:ing|eb)dings(?: \d)?)\s*(?:;|$)", re.I)
_CHARACTER_SETS = {"mac": "mac_roman", "pc": "cp437", "pca": "cp850"}
_CODE_PAGES = {0: "cp1252", 10000: "mac_roman", 10007: "mac_cyrillic", 54936: "gb18030"}
# striprtf would add a link's address to the text, and is slow to pass over a picture.
_LEFT_OUT = {"fonttbl", "fldinst", "pict", "objdata", "themedata", "datastore"}
_REWRITTEN = {
    **dict.fromkeys(["shp", "shpgrp", "shpinst", "-", "row"], ""),
    **dict.fromkeys(["shptxt", "cell", "nestcell", "column", "page", "sect", "\r"], "\\par "),
    **dict.fromkeys(["tab", "~"], " "),
    "_": "-",
}


def text_of(source: Source) -> str:
    content = read_all(unpacked_chunks(source), limits.MAX_DOCUMENT_BYTES)
    return body_text(content, source.columns.encoding)


def body_text(content: bytes, encoding: str | None = None) -> str:
    """`encoding` is for a file that names no code page."""
    from striprtf.striprtf import rtf_to_text

    if not START.match(content):
        raise Unreadable(_DAMAGED)
    rewritten, size, length = [], 0, 0
    for piece in _Rewriter(encoding).pieces(_as_characters(content)):
        if (size := size + len(piece)) > limits.MAX_MARKUP_BYTES:
            raise Unreadable(limits.OVERSIZED_DOCUMENT)
        # This is rough, since it counts footnotes and the like, but it spares a long wait.
        length += 0 if piece.startswith(("\\", "{", "}")) else len(piece)
        if length > 3 * limits.MAX_TEXT_CHARACTERS:
            raise Unreadable(limits.TOO_LONG)
        rewritten.append(piece)
    text = rtf_to_text("".join(rewritten))
    try:
        # This joins the halves of a character beyond U+FFFF, and fails on the mark of a bad byte.
        return str(text.encode("utf-16", "surrogatepass"), "utf-16")
    except UnicodeError:
        raise Unreadable(UNDECODABLE) from None


def _as_characters(content: bytes) -> str:
    """One character a byte. UTF-8 that a template program left in it becomes `\\u` escapes."""
    if content.isascii() or b"\\bin" in content or not is_utf8(content):
        return content.decode("latin-1")

    def as_escapes(text: re.Match[str]) -> str:
        units = memoryview(text[0].encode("utf-16")).cast("H")[1:]
        return "{\\uc0" + "".join(f"\\u{unit}" for unit in units) + "}"

    if len(content) > limits.MAX_MARKUP_BYTES:
        raise Unreadable(limits.OVERSIZED_DOCUMENT)
    return _NOT_ASCII.sub(as_escapes, content.decode("utf-8-sig"))


@dataclass(slots=True)
class _Group:
    """The properties that end at a closing brace."""

    fallback_bytes: int = 1  # These follow each Unicode character, for readers that know none.
    destination: str = ""
    font: int | None = None
    double_byte_font: int | None = None
    is_double_byte: bool = False
    is_deleted: bool = False
    is_hidden: bool = False


class _Rewriter:
    def __init__(self, encoding: str | None) -> None:
        self._code_page = encoding or "cp1252"
        self._default_font = 0
        self._font_code_pages: dict[int | None, str] = {}
        self._symbol_fonts: dict[int | None, str] = {}
        self._groups = [_Group()]

    def pieces(self, rtf: str) -> Iterator[str]:
        from striprtf.striprtf import specialchars

        position, to_skip = rtf.index("{"), 0
        while token := _TOKEN.match(rtf, position):
            position, group = token.end(), self._groups[-1]
            piece, word, number = token[0], token["word"], int(token["number"] or 1)
            is_shown = not (group.destination or group.is_deleted or group.is_hidden)
            if token["text"]:
                if is_shown:
                    data = _ESCAPE.sub(_unescaped, piece).encode("latin-1")
                    yield self._decoded(data[to_skip:], group)
                elif group.destination == "fonttbl" and (font := _SYMBOL_FONT.match(piece)):
                    self._symbol_fonts[group.font] = font[1]
            elif piece == "{":
                if len(self._groups) > limits.MAX_MARKUP_DEPTH:
                    raise Unreadable(limits.TOO_DEEP)
                self._groups.append(replace(group))
                yield piece
            elif piece == "}":
                self._groups.pop()
                yield piece
                if len(self._groups) == 1:
                    return
            elif word == "bin":
                position += max(number, 0)
            elif word == "u":
                yield self._character(number % 0x10000, group) if is_shown else ""
            elif (name := word or piece[1:]) in _REWRITTEN or name in specialchars:
                yield _REWRITTEN.get(name, f"{{{piece}}}") if is_shown else ""
            elif not word:
                yield piece
            elif not self._apply(word, number, group):
                yield f"{token['star'] or ''}\\{word} "
            to_skip = group.fallback_bytes if word == "u" else 0
        raise Unreadable(_DAMAGED)

    def _apply(self, word: str, number: int, group: _Group) -> bool:
        """Apply a control word to the state. If it is not one of these, return False."""
        from striprtf.striprtf import charset_map

        if word in _LEFT_OUT:
            group.destination = word
        elif word == "upr":  # The same text follows twice, and `ud` marks the one in Unicode.
            group.destination = group.destination or word
        elif word == "ud":
            group.destination = group.destination.removesuffix("upr")
        elif word == "ansicpg":
            self._code_page = _CODE_PAGES.get(number, f"cp{number}")
        elif word in _CHARACTER_SETS:
            self._code_page = _CHARACTER_SETS[word]
        elif word == "fcharset":
            if number in charset_map:
                self._font_code_pages[group.font] = charset_map[number]
        elif word == "cpg":
            self._font_code_pages[group.font] = _CODE_PAGES.get(number, f"cp{number}")
        elif word == "deff":
            self._default_font = number
        elif word in ("loch", "hich", "dbch", "rtlch", "ltrch"):
            group.is_double_byte = word == "dbch"
        elif word in ("f", "af"):
            group.font = number if word == "f" else group.font
            group.double_byte_font = number if group.is_double_byte else group.double_byte_font
        elif word == "uc":
            group.fallback_bytes = max(number, 0)
        elif word == "deleted":
            group.is_deleted = bool(number)
        elif word == "v":
            group.is_hidden = bool(number)
        elif word == "plain":
            self._groups[-1] = _Group(group.fallback_bytes, group.destination)
        else:
            return False
        return True

    def _character(self, code: int, group: _Group) -> str:
        if code >> 8 == 0xF0:
            return _escaped(symbol(self._symbol_fonts.get(group.font, "symbol"), code))
        return _escaped(chr(code))

    def _decoded(self, data: bytes, group: _Group) -> str:
        fonts = [group.double_byte_font] if group.is_double_byte else []
        font = next(f for f in (*fonts, group.font, self._default_font) if f is not None)
        if name := self._symbol_fonts.get(font):
            return _escaped("".join(symbol(name, byte) for byte in data))
        code_page = self._font_code_pages.get(font, self._code_page)
        # Simple programs call every font Western, whatever the code page that they write in.
        if code_page == "cp1252" and self._code_page not in self._font_code_pages.values():
            code_page = self._code_page
        try:
            return _escaped(data.decode(code_page, KEEP_BAD_BYTES))
        except LookupError, UnicodeError:
            return _escaped(data.decode("ascii", KEEP_BAD_BYTES))


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else escape[2] or ""


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace("{", "\\{").replace("}", "\\}")
