"""A file of another format that a Word file holds in place of paragraphs (an `altChunk`)."""

import email
import re

from masm_ray.records.decoding import UTF16_BOMS
from masm_ray.records.formats.documents import html, rtf

_WEB_ARCHIVE = re.compile(rb"\s*(?:MIME-Version|Content-Type):", re.I)
_WEB_PAGE = re.compile(r"\s*<(?:!doctype|html|head|body|meta|div|p)\b", re.I)


def text_of(content: bytes, name: str) -> str:
    """Raises ValueError for a format that is not read."""
    suffix = name.lower().rpartition(".")[2]
    if rtf.START.match(content):
        return rtf.body_text(content)
    if suffix in ("mht", "mhtml") or _WEB_ARCHIVE.match(content):
        for part in email.message_from_bytes(content.lstrip()).walk():
            page = part.get_payload(decode=True)
            if part.get_content_type() == "text/html" and isinstance(page, bytes):
                return html.page_text(page, _encoding(page, part.get_content_charset("utf-8")))
    elif suffix == "txt":
        return content.decode(_encoding(content, "utf-8-sig"))
    else:
        encoding = _encoding(content, "utf-8-sig")
        if "htm" in suffix or _WEB_PAGE.match(content[:1024].decode(encoding, "replace")):
            return html.page_text(content, encoding)
    raise ValueError("The format is not known.")


def _encoding(content: bytes, default: str) -> str:
    if content.startswith(UTF16_BOMS):
        return "utf-16"
    return html.declared_encoding(content) or default
