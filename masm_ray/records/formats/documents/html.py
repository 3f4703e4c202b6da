"""The text that a browser shows of a web page, with a line for each block. Nothing is fetched."""

import codecs
import re
from collections.abc import Mapping

from masm_ray.records import limits
from masm_ray.records.compression import unpacked_chunks
from masm_ray.records.decoding import KEEP_BAD_BYTES, UNDECODABLE, UTF16_BOMS, utf8_chunks
from masm_ray.records.formats.documents.content import Unreadable, is_utf8, read_all
from masm_ray.records.lines import replace_bad_bytes
from masm_ray.records.source import Source

_BLOCKS = frozenset({
    "address", "article", "aside", "blockquote", "br", "button", "caption", "center", "dd",
    "details", "dialog", "dir", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer",
    "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup", "hr", "label", "legend", "li",
    "main", "menu", "nav", "ol", "p", "pre", "section", "summary", "table", "td", "text",
    "textarea", "th", "tr", "ul",
})  # fmt: skip
_NEVER_SHOWN = frozenset({
    "datalist", "del", "iframe", "noembed", "noframes", "noscript", "rp", "rt", "script", "select",
    "style", "template", "title", "xml",
})  # fmt: skip
# Not every element: the parser takes all that follows an `<embed hidden>` to be inside it.
_MAY_BE_HIDDEN = _BLOCKS | {"a", "b", "em", "font", "i", "span", "strong"}
_HIDING_STYLE = re.compile(r"(?<![\w-])display\s*:\s*none", re.I)
_DECLARATION = re.compile(
    rb"""<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=[\s"']*+([\w:.-]+)""", re.I
)
_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.S)
# Browsers break the line at these even if nothing was opened, but the parser ignores them.
_STRAY_END = re.compile(rb"(?=</(?:br|p)\s*>)", re.I)
_BOMS = (codecs.BOM_UTF8, *UTF16_BOMS)


def text_of(source: Source) -> str:
    content = read_all(unpacked_chunks(source), limits.MAX_MARKUP_BYTES)
    if not source.columns.encoding and (encoding := declared_encoding(content)):
        return page_text(content, encoding)
    return page_text(b"".join(utf8_chunks(source)), "utf-8")


def declared_encoding(content: bytes) -> str | None:
    """The encoding that the page declares, or None if it declares Unicode or is in Unicode."""
    import webencodings

    # A page that was saved again as UTF-8 keeps its old declaration.
    if content.startswith(_BOMS) or (not content.isascii() and is_utf8(content)):
        return None
    declared = _DECLARATION.search(_COMMENT.sub(b"", content))
    encoding = webencodings.lookup(declared[1].decode()) if declared else None
    if encoding is None or encoding.name.startswith(("utf-", "replacement", "x-user")):
        return None
    # Browsers read GBK as its superset.
    return "gb18030" if encoding.name == "gbk" else str(encoding.codec_info.name)


def page_text(content: bytes, encoding: str) -> str:
    from lxml import etree

    decoded = content.decode(encoding, KEEP_BAD_BYTES).removeprefix("\ufeff")
    repaired = replace_bad_bytes(decoded)
    markup = repaired.encode()
    if markup.startswith((b"%PDF-", b"PK\x03\x04", b"{\\rtf")) or b"\0" in markup[:64]:
        raise Unreadable("the file is not HTML, though it is named so")
    # A parser target sees the whole page, but lxml's tree would end silently at its depth limit.
    parser = etree.HTMLParser(target=_VisibleText(), encoding="utf-8", huge_tree=True)
    text: str = etree.fromstring(_STRAY_END.sub(b"<br>", markup) or b" ", parser)
    # A bad byte in a script or a summary for search engines does no harm.
    if "\ufffd" in text and repaired != decoded:
        raise Unreadable(UNDECODABLE)
    return text


class _VisibleText:
    """A target for lxml's parser."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._depth = self._hidden_depth = self._preformatted = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        if self._depth > limits.MAX_MARKUP_DEPTH:
            raise Unreadable(limits.TOO_DEEP)
        if self._hidden_depth or _is_hidden(tag, attributes):
            self._hidden_depth += 1
        elif tag in _BLOCKS:
            self._pieces.append("\n")
            self._preformatted += tag == "pre"

    def end(self, tag: str) -> None:
        self._depth -= 1
        if self._hidden_depth:
            self._hidden_depth -= 1
        elif tag in _BLOCKS:
            self._pieces.append("\n")
            self._preformatted -= tag == "pre"

    def data(self, text: str) -> None:
        if not self._hidden_depth:
            self._pieces.append(text if self._preformatted else text.replace("\n", " "))

    def comment(self, text: str) -> None:
        if text.startswith("[CDATA["):  # It is text in XHTML.
            self.data(text.removeprefix("[CDATA[").removesuffix("]]"))

    def close(self) -> str:
        lines = "".join(self._pieces).replace("\xad", "").split("\n")
        return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


def _is_hidden(tag: str, attributes: Mapping[str, str]) -> bool:
    if tag in _MAY_BE_HIDDEN and attributes:
        return "hidden" in attributes or bool(_HIDING_STYLE.search(attributes.get("style", "")))
    return tag in _NEVER_SHOWN
