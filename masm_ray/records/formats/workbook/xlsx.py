"""The number format of each cell of an xlsx workbook."""

from functools import cache
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from masm_ray.records.formats.open_xml import Package
from masm_ray.records.formats.workbook.sheet import IsWanted, SetFormat
from masm_ray.records.typed_cells import BUILT_IN


@cache
def column_number(letters: str) -> int:
    """0 for column A."""
    if not 0 < len(letters) <= 3:
        raise ValueError("Not a column's name.")
    return sum((ord(x) - ord("@")) * 26**i for i, x in enumerate(reversed(letters.upper()))) - 1


class XlsxFormats:
    def __init__(self, archive: ZipFile) -> None:
        self._package = package = Package(archive)
        workbook = package.related("", by="Type")["officeDocument"]
        parts = package.related(workbook, by="Id")
        self._sheets = {
            sheet.get("name"): parts.get(value, "")
            for sheet in package.xml(workbook).iterfind("{*}sheets/{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id")
        }
        styles = package.related(workbook, by="Type").get("styles", "")
        self._styles = _formats_by_style(package.xml(styles)) if styles in package else {}

    def find(self, sheet: str, wanted: IsWanted, found: SetFormat) -> None:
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
        with self._package.archive.open(self._package.member(self._sheets[sheet])) as part:
            while chunk := part.read(1 << 20):
                parser.Parse(chunk)


def _formats_by_style(styles: ElementTree.Element) -> dict[str, str]:
    custom = {
        entry.get("numFmtId"): entry.get("formatCode", "")
        for entry in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    numbers = (style.get("numFmtId", "0") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    codes = (custom.get(number, f"{BUILT_IN}{int(number)}") for number in numbers)
    return {str(style): code for style, code in enumerate(codes)}
