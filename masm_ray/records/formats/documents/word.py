"""The body of a Word file, as Word shows it with every tracked change accepted."""

import errno
import io
from functools import cached_property
from typing import IO, Any
from zipfile import ZipFile

from masm_ray.records import limits
from masm_ray.records.formats.documents import word_inserts
from masm_ray.records.formats.documents.content import Unreadable
from masm_ray.records.formats.documents.symbols import symbol
from masm_ray.records.formats.open_xml import DAMAGE_ERRORS, Package
from masm_ray.records.source import Source

_NAMESPACES = (
    "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "http://purl.oclc.org/ooxml/wordprocessingml/main",  # Strict Open XML
)
_CHARACTERS = {"p": "\n", "br": "\n", "cr": "\n", "tab": " ", "ptab": " ", "noBreakHyphen": "-"}
_TAGS_READ = ("t", "sym", "fldChar", "altChunk", "subDoc", *_CHARACTERS)
_ALTERNATE_CONTENT = "{http://schemas.openxmlformats.org/markup-compatibility/2006}AlternateContent"
_DAMAGED = "the Word file is damaged or has a password"
_INSERTED = "the Word file takes in another file that cannot be read; save it again in Word"


def text_of(source: Source) -> str:
    with source.file.location.open_input() as stream:
        try:
            return _Document(_WordPackage(stream)).text()
        except DAMAGE_ERRORS:
            raise Unreadable(_DAMAGED) from None
        except OSError as error:
            # A bad offset in the archive gives EINVAL. Any other error is the disk's.
            if error.errno != errno.EINVAL:
                raise
            raise Unreadable(_DAMAGED) from None


class _WordPackage(Package):
    """Its parts, and those of the Word files inserted in it, share one limit on their size."""

    def __init__(self, stream: IO[bytes], outer: _WordPackage | None = None) -> None:
        super().__init__(ZipFile(stream))
        self._outermost: _WordPackage = outer._outermost if outer else self
        self._bytes_read = 0

    def read(self, part: str) -> bytes:
        member = self.member(part)
        self._outermost._bytes_read += member.file_size
        if self._outermost._bytes_read > limits.MAX_MARKUP_BYTES:
            raise Unreadable(limits.OVERSIZED_DOCUMENT)
        with self.archive.open(member) as stream:
            return stream.read(member.file_size)

    def xml(self, part: str) -> Any:
        from lxml import etree

        parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
        root = etree.fromstring(self.read(part), parser)
        if root.getroottree().docinfo.doctype:
            raise ValueError("Open XML forbids document types, whose entities would go unread.")
        return root


class _Document:
    def __init__(self, package: _WordPackage, depth: int = 0) -> None:
        self._package, self._depth = package, depth
        self._part = package.related("", by="Type")["officeDocument"]
        self._root = package.xml(self._part)
        namespace = self._root.tag[1:].removesuffix("}document")
        if namespace not in _NAMESPACES:
            raise ValueError("The main part is not a Word document.")
        self._w = f"{{{namespace}}}"

    def text(self) -> str:
        self._remove_what_is_not_shown()
        pieces: list[str] = []
        codes: list[
            int | None
        ] = []  # For each open field: where its code starts, or None after it.
        # Any namespace will do, as equations and drawings have a `t` and a `p` of their own.
        for element in self._root.iter(*("{*}" + name for name in _TAGS_READ)):
            name = element.tag.rpartition("}")[2]
            if name == "t":
                pieces.append(element.text or "")
            elif name in _CHARACTERS:
                pieces.append(_CHARACTERS[name])
            elif name == "sym":
                code = int(element.get(f"{self._w}char") or "20", 16)
                pieces.append(symbol(element.get(f"{self._w}font", ""), code))
            elif name != "fldChar":
                pieces.append("\n" + self._inserted_text(element).strip())
            elif (kind := element.get(f"{self._w}fldCharType")) == "begin":
                codes.append(len(pieces))
            elif codes:
                # A field's code can hold other fields, whose results are not shown.
                if (start := codes.pop()) is not None:
                    del pieces[start:]
                if kind == "separate":
                    codes.append(None)
        return "".join(pieces).replace("\xad", "")

    def _remove_what_is_not_shown(self) -> None:
        from lxml import etree

        w, unseen = self._w, []
        for mark in self._root.iter(f"{w}del", f"{w}moveFrom", f"{w}vanish"):
            properties = mark.getparent()
            if mark.get(f"{w}val") in ("0", "false", "off"):
                continue
            if properties.tag in (f"{w}rPr", f"{w}trPr"):
                owner = properties.getparent()
                if owner.tag in (f"{w}r", f"{w}tr"):
                    unseen.append(owner)
                elif owner.tag == f"{w}pPr" and mark.tag != f"{w}vanish":
                    # With its mark deleted, a paragraph runs on into the next.
                    following = owner.getparent().getnext()
                    if following is not None and following.tag == f"{w}p":
                        following.tag = f"{w}sameParagraph"
        # A text box is saved twice, in a new form and an old.
        for forms in self._root.iter(_ALTERNATE_CONTENT):
            shown = next((form for form in forms if form.find(".//{*}t") is not None), None)
            unseen += [form for form in forms if form is not (forms[0] if shown is None else shown)]
        for element in unseen:
            element.clear()
        # `tabs` are a paragraph's tab stops, and `rt` is a guide to pronunciation.
        etree.strip_elements(self._root, *(w + name for name in ("del", "moveFrom", "tabs", "rt")))
        for box in self._root.iter(f"{w}txbxContent"):
            etree.SubElement(box, f"{w}br")

    @cached_property
    def _related(self) -> dict[str, str]:
        return self._package.related(self._part, by="Id")

    def _inserted_text(self, element: Any) -> str:
        """Programs that make Word files often put the whole text in a file of another format."""
        try:
            (id,) = (value for name, value in element.items() if name.endswith("}id"))
            part = self._related[id]
            content = self._package.read(part)
            if content.startswith(b"PK\x03\x04") and self._depth < limits.MAX_NESTING:
                inner = _WordPackage(io.BytesIO(content), self._package)
                return _Document(inner, self._depth + 1).text()
            return word_inserts.text_of(content, part)
        except DAMAGE_ERRORS:
            raise Unreadable(_INSERTED) from None
