import pytest

from masm_ray import Columns
from masm_ray.notices import notices_sent_to
from masm_ray.records import find_record_files, read_records

# Codes 1 to 4 are two ligatures, a radical and a soft hyphen; 5 and 6 stand for no character.
CHARACTERS = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap
1 begincodespacerange <00> <FF> endcodespacerange
4 beginbfchar <01> <FB01> <02> <FB04> <03> <2F08> <04> <00AD> endbfchar endcmap end end"""


def pdf(*pages):
    def stream(content, entries=""):
        return f"<<{entries}/Length {len(content)}>>stream\n{content}\nendstream"

    kids = " ".join(f"{7 + 2 * number} 0 R" for number in range(len(pages)))
    resources = "/Resources<</Font<</F 3 0 R>>/XObject<</Picture 5 0 R/Form 6 0 R>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}/MediaBox[0 0 600 800]{resources}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode 4 0 R"
        "/Encoding<</Differences[1/a/a/a/a]>>>>",
        stream(CHARACTERS),
        stream("a", "/Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8"),
        stream("/Picture Do", "/Subtype/Form/BBox[0 0 1 1]"),
    ]
    for page in pages:
        objects += [f"<</Type/Page/Parent 2 0 R/Contents {len(objects) + 2} 0 R>>", stream(page)]
    content, table = "%PDF-1.4\n", ""
    for number, item in enumerate(objects, 1):
        table += f"{len(content):010} 00000 n \n"
        content += f"{number} 0 obj\n{item}\nendobj\n"
    size = len(objects) + 1
    return (
        f"{content}xref\n0 {size}\n0000000000 65535 f \n{table}"
        f"trailer<</Root 1 0 R/Size {size}>>\nstartxref\n{len(content)}\n%%EOF"
    )


def text(*lines, top=600, mode=0):
    shown = "".join(f"({line}) Tj T* " for line in lines)
    return f"BT /F 10 Tf {mode} Tr 12 TL 80 {top} Td {shown}ET "


def picture(height=800, bottom=0, name="Picture"):
    return f"q 600 0 0 {height} 0 {bottom} cm /{name} Do Q "


SCAN = picture()
STAMP = text("FILED 3 March 2024", "Leeds County Court")
LINES = [f"The {who} says that the deposit was kept without any reason." for who in "ABCDEF"]
JUDGMENT = text(*LINES)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["a compen-", "sation claim"], "a compensation claim"),
        (["COMPEN-", "SATION"], "COMPENSATION"),
        (["the self-", "employed"], "the self-employed"),
        (["part-time or part-", "time"], "part-time or part-time"),
        (["Smith-", "Jones AB-", "2031"], "Smith-Jones AB-2031"),
        (["bene\1t ba\2ed \3"], "benefit baffled 人"),
        (["com\4pen\4", "sation"], "compensation"),
        (["Appeal\5 allowed"], "Appeal allowed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_words_are_whole(save, read, lines, expected):
    assert read(save("a.pdf", pdf(text(*lines))), "text") == [(expected,)]


SCANS = {
    "stamp on its only page": [SCAN + STAMP],
    "stamp on one page": [SCAN + STAMP, SCAN, SCAN],
    "stamp on a page of its own": [STAMP, SCAN],
    "cover sheet": [JUDGMENT, SCAN, SCAN, SCAN],
    "page numbers": [SCAN + text(f"Page {number}", top=30) for number in range(3)],
    "long header": [SCAN + text(*LINES[:4], top=785)],
    "notice on every page": [SCAN + text(*LINES, f"Page {number}") for number in range(3)],
    "in strips": ["".join(picture(100, 100 * number) for number in range(8)) + STAMP],
    "inside a form": [picture(name="Form") + STAMP],
    "letters drawn as shapes": ["9 9 2 2 re f " * 600 + STAMP],
    "fonts with no characters": [text("\5\6\5 \6\6\5 12")],
}


@pytest.mark.parametrize("name", SCANS)
def test_a_scan_is_not_classified_from_its_stamp(save, read, name):
    ((found, problem),) = read(save("a.pdf", pdf(*SCANS[name])), "text problem")
    assert found is None and "needs OCR" in problem


TEXTS = {
    "short": ([text("Appeal allowed")], ["Appeal allowed"]),
    "blank pages": ([text("Appeal allowed"), "", ""], ["Appeal allowed"]),
    "letterhead": ([picture(120, 680) + text("Appeal allowed")], ["Appeal allowed"]),
    "whole-page letterhead": ([SCAN + JUDGMENT], LINES),
    "invisible OCR": ([SCAN + text("Appeal allowed", mode=3)], ["Appeal allowed"]),
    "OCR under the picture": ([text("Appeal allowed") + SCAN], ["Appeal allowed"]),
    "signature page": ([JUDGMENT, SCAN], LINES),
    "exhibits": ([text(*LINES * 5), SCAN, SCAN, SCAN], LINES * 5),
}


@pytest.mark.parametrize("name", TEXTS)
def test_a_text_layer_is_read_and_pages_without_one_are_reported(save, name):
    pages, lines = TEXTS[name]
    (file,), notices = find_record_files(save("a.pdf", pdf(*pages))), []
    with notices_sent_to(notices.append):
        (block,) = read_records(file, Columns())
    assert block["text"].to_pylist() == ["\n".join(lines)]
    scanned = f"a.pdf has no text layer on {pages.count(SCAN)} of its {len(pages)} pages"
    assert [scanned in notice for notice in notices] == [True] * (SCAN in pages)
