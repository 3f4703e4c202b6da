"""Word and Excel files are zip archives of XML parts, which refer to each other by relationship."""

import lzma
import posixpath
import zlib
from typing import Any
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile, ZipInfo

# What reading a damaged archive may raise. lxml's and ElementTree's errors are SyntaxErrors.
DAMAGE_ERRORS = (
    BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    LookupError,
    RuntimeError,
    SyntaxError,
    ValueError,
)


class Package:
    """Only the parts asked for are opened, so a damaged picture does no harm."""

    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self._members = {_normalised(member.filename): member for member in archive.infolist()}

    def __contains__(self, part: str) -> bool:
        return _normalised(part) in self._members

    def member(self, part: str) -> ZipInfo:
        return self._members[_normalised(part)]

    def xml(self, part: str) -> Any:
        from xml.etree import ElementTree

        return ElementTree.fromstring(self.archive.read(self.member(part)))

    def related(self, part: str, by: str) -> dict[str, str]:
        """The parts that `part` ("" for the package) refers to, by `Id` or the end of `Type`."""
        folder, name = posixpath.split(part)
        links = self.xml(f"{folder}/_rels/{name}.rels").iterfind(".//{*}Relationship")
        targets = {link.get(by, "").rpartition("/")[2]: link.get("Target", "") for link in links}
        return {key: posixpath.join(folder, to.replace("\\", "/")) for key, to in targets.items()}


def _normalised(part: str) -> str:
    """Some programs spell one part's name with different case, slashes or escapes."""
    return posixpath.normpath("/" + unquote(part).replace("\\", "/").lstrip("/")).casefold()
