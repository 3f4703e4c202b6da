"""Tells a PDF's own text from the stamps, headers and page numbers that are added to a scan.

Lengths of text are in bytes of UTF-8, so that a Chinese character counts for three letters.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from masm_ray.records.lines import utf8_length

_FULL_PAGE = 1500  # No stamp is this long, so such a page is not looked at.
_LONG_STAMP = 600  # Up to this, text that is on other pages too may be a notice or a watermark.
_STAMP = 200
_HEADER = 80
_MARGIN = 0.1  # of the page, on each side
_PICTURED_SHARE = 0.3  # of the page; a letterhead covers less, and a scan with wide margins more
_OUTLINED_LETTERS = 500  # paths on a page, which is how some printer drivers draw text
_NUMBER_OR_SPACE = re.compile(r"[\d\s]+")


class Page(NamedTuple):
    text: str
    # If the page is a picture with no sign of OCR, the lines of text inside its margins.
    lines_on_picture: list[str] | None = None


def read_page(page: Any) -> Page:
    layer = page.get_textpage()
    text = layer.get_text_bounded()
    if utf8_length(text) >= _FULL_PAGE or not _is_picture_without_ocr(page):
        return Page(text)
    return Page(text, layer.get_text_bounded(*_inside_margins(page)).splitlines())


def which_are_scanned(pages: Sequence[Page]) -> list[bool]:
    """Which pages are pictures with no more text than may have been stamped on them."""
    pictures = [page.lines_on_picture for page in pages]
    pages_with = Counter(
        key for lines in pictures for key in set(map(_without_numbers, lines or ()))
    )
    return [
        lines is not None
        and sum(map(utf8_length, lines)) < _LONG_STAMP
        and sum(utf8_length(line) for line in lines if pages_with[_without_numbers(line)] == 1)
        < _STAMP
        for lines in pictures
    ]


def is_scan(pages: Sequence[Page], scanned: Sequence[bool]) -> bool:
    """Whether most pages are scanned, and the rest are no more than a cover sheet."""
    rest = [utf8_length(page.text) for page, skip in zip(pages, scanned, strict=True) if not skip]
    return sum(scanned) > sum(length >= _HEADER for length in rest) and sum(rest) < _FULL_PAGE


def _is_picture_without_ocr(page: Any) -> bool:
    import pypdfium2.raw as pdfium

    box, inside = page.get_bbox(), _inside_margins(page)
    pictured, paths, has_text_inside = 0.0, 0, False
    for item in page.get_objects():
        if item.type == pdfium.FPDF_PAGEOBJ_PATH:
            paths += 1
        elif item.type == pdfium.FPDF_PAGEOBJ_TEXT:
            # OCR hides its text: either it is invisible, or the picture is drawn over it.
            if pdfium.FPDFTextObj_GetTextRenderMode(item) == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE:
                return False
            has_text_inside = has_text_inside or _overlap(_bounds(item), inside) > 0
        elif item.type == pdfium.FPDF_PAGEOBJ_IMAGE:
            if has_text_inside and not pictured and _covers(_bounds(item), inside):
                return False
            pictured += _overlap(_bounds(item), box)
    return pictured > _PICTURED_SHARE * _overlap(box, box) or paths > _OUTLINED_LETTERS


def _bounds(item: Any) -> Sequence[float]:
    bounds: Sequence[float] = item.get_bounds()
    while (item := item.container) is not None:
        bounds = item.get_matrix().on_rect(*bounds)
    return bounds


def _inside_margins(page: Any) -> Sequence[float]:
    left, bottom, right, top = page.get_bbox()
    across, down = _MARGIN * (right - left), _MARGIN * (top - bottom)
    return left + across, bottom + down, right - across, top - down


def _overlap(a: Sequence[float], b: Sequence[float]) -> float:
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    return max(width, 0) * max(height, 0)


def _covers(a: Sequence[float], b: Sequence[float]) -> bool:
    return _overlap(a, b) == _overlap(b, b)


def _without_numbers(line: str) -> str:
    return _NUMBER_OR_SPACE.sub("", line)
