"""The number format of each cell of an xlsx workbook."""

import posixpath
from collections.abc import Callable
from functools import cache
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from masm_ray.records.formats.workbook.sheet import SetFormat
from masm_ray.records.typed_cells import BUILT_IN


@cache
def column_number(letters: str) -> int:
    """0 for column A."""
    if not 0 < len(letters) <= 3:
        raise ValueError("Not a column's name.")
    return sum((ord(x) - ord("@")) * 26**i for i, x in enumerate(reversed(letters.upper()))) - 1


class XlsxFormats:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        # Some writers differ from themselves in the case and the slashes of a part's name.
        self._members = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        workbook = self._related("", "Type")["officeDocument"]
        parts = self._related(workbook, "Id")
        self._sheets = {
            sheet.get("name"): parts.get(value, "")
            for sheet in self._parsed(workbook).iterfind("{*}sheets/{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id")
        }
        styles = self._related(workbook, "Type").get("styles")
        self._styles = _formats_by_style(self._parsed(styles)) if styles in self._members else {}

    def find(self, sheet: str, wanted: Callable[[str], bool], found: SetFormat) -> None:
        styles = {style: code for style, code in self._styles.items() if wanted(code)}
        if not styles:
            return
        row, named, steps = -1, "", 0

        def start(tag: str, attributes: dict[str, str]) -> None:
            # A row or a cell that does not give its place follows the one before it.
            nonlocal row, named, steps
            if tag == "v":
                return
            if tag == "c" or tag.endswith(":c"):
                if "r" in attributes:
                    named, steps = attributes["r"], 0
                else:
                    steps += 1
                if code := styles.get(attributes.get("s", "0")):
                    column = column_number(named.rstrip("0123456789")) if named else -1
                    found(row, column + steps, code)
            elif tag == "row" or tag.endswith(":row"):
                row, named, steps = int(attributes.get("r", row + 2)) - 1, "", 0

        parser = expat.ParserCreate()
        parser.StartElementHandler = start
        with self._archive.open(self._members[self._sheets[sheet]]) as part:
            while chunk := part.read(1 << 20):
                parser.Parse(chunk)

    def _parsed(self, part: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._archive.read(self._members[part]))

    def _related(self, part: str, key: str) -> dict[str, str]:
        """The parts that `part` refers to, by their `Id` or the last word of their `Type`."""
        folder, name = posixpath.split(part)
        return {
            posixpath.basename(link.get(key, "")): posixpath.normpath(
                posixpath.join("/", folder, link.get("Target", "").lower())
            ).lstrip("/")
            for link in self._parsed(posixpath.join(folder, "_rels", f"{name}.rels"))
        }


def _formats_by_style(styles: ElementTree.Element) -> dict[str, str]:
    custom = {
        entry.get("numFmtId"): entry.get("formatCode", "")
        for entry in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    numbers = (style.get("numFmtId", "0") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    codes = (custom.get(number, f"{BUILT_IN}{int(number)}") for number in numbers)
    return {str(style): code for style, code in enumerate(codes)}
