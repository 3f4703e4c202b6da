"""The parts of a Word file, found as Word finds them: by relationship, whatever their names."""

import posixpath
import zipfile
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

from masm_ray.records import limits
from masm_ray.records.formats.documents.content import Unreadable


class Relationship(NamedTuple):
    kind: str
    part: str


class Package:
    """Only the parts asked for are opened, so a fault in a picture or a style does no harm."""

    def __init__(self, stream: IO[bytes], outer: "Package | None" = None) -> None:
        self._archive = zipfile.ZipFile(stream)
        self._members = {_key(member.filename): member for member in self._archive.infolist()}
        # A file inserted in another draws on that one's allowance.
        self._outermost: Package = outer._outermost if outer else self
        self._bytes_read = 0

    def read(self, part: str) -> bytes:
        member = self._members[_key(part)]
        self._outermost._bytes_read += member.file_size
        if self._outermost._bytes_read > limits.MAX_MARKUP_BYTES:
            raise Unreadable(limits.OVERSIZED_DOCUMENT)
        with self._archive.open(member) as stream:
            return stream.read(member.file_size)

    def xml(self, part: str) -> Any:
        from lxml import etree

        parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
        root = etree.fromstring(self.read(part), parser)
        if root.getroottree().docinfo.doctype:
            raise ValueError("Open XML forbids document types, whose entities would go unread.")
        return root

    def relationships(self, part: str = "") -> dict[str, Relationship]:
        """Those of the part, or else of the package, by id."""
        folder, name = posixpath.split(part)
        return {
            link.get("Id"): Relationship(
                link.get("Type", "").rpartition("/")[2],
                posixpath.join(folder, link.get("Target", "").replace("\\", "/")),
            )
            for link in self.xml(f"{folder}/_rels/{name}.rels").iter("{*}Relationship")
        }


def _key(part: str) -> str:
    return posixpath.normpath(unquote(part).replace("\\", "/")).lstrip("/").casefold()
