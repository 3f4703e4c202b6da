import io
import zipfile

import pytest

from masm_ray.records import limits

TRANSITIONAL = (
    "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "http://schemas.openxmlformats.org/officeDocument/2006/relationships",
)
STRICT = (
    "http://purl.oclc.org/ooxml/wordprocessingml/main",
    "http://purl.oclc.org/ooxml/officeDocument/relationships",
)


def word(body, dialect=TRANSITIONAL, part="word/document.xml", target=None, insert=None):
    """It has no content types, and a relationship to a picture that is not there."""
    w, r = dialect

    def links(**targets):
        items = (
            f'<Relationship Id="{k}" Type="{r}/{k}" Target="{v}"/>' for k, v in targets.items()
        )
        space = "http://schemas.openxmlformats.org/package/2006/relationships"
        return f'<Relationships xmlns="{space}">{"".join(items)}</Relationships>'

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_rels/.rels", links(thumbnail="a.png", officeDocument=target or part))
        archive.writestr(
            part,
            f'<w:document xmlns:w="{w}" xmlns:r="{r}" xmlns:m="urn:math" '
            'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006">'
            f"<w:body>{body}</w:body></w:document>",
        )
        name, inserted = insert or ("absent.html", None)
        archive.writestr("word/_rels/document.xml.rels", links(image="../NULL", aFChunk=name))
        if inserted:
            archive.writestr(f"word/{name}", inserted)
    return content.getvalue()


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def paragraph(*content):
    return f"<w:p>{''.join(content)}</w:p>"


def field(code, result):
    begin, separate, end = (
        f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end")
    )
    return f"{begin}<w:r><w:instrText>IF</w:instrText></w:r>{code}{separate}{result}{end}"


def forms(new, old):
    return (
        f"<w:r><mc:AlternateContent><mc:Choice>{new}</mc:Choice>"
        f"<mc:Fallback>{old}</mc:Fallback></mc:AlternateContent></w:r>"
    )


BOX = f"<w:txbxContent>{paragraph(run('box'))}</w:txbxContent>"
BETWEEN = {
    "<w:r><w:noBreakHyphen/></w:r>": "-",
    "<w:r><w:softHyphen/></w:r>": "",
    run("\xad"): "",
    "<w:r><w:tab/></w:r>": " ",
    "<w:r><w:ptab/></w:r>": " ",
    "<w:r><w:br/><w:cr/></w:r>": "\n\n",
    '<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>': "≥",
    '<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>': "☑",
    '<w:r><w:sym w:font="Webdings" w:char="F061"/></w:r>': " ",
    '<w:r><w:sym w:font="Arial" w:char="00A7"/></w:r>': "§",
    "<m:oMath><m:r><m:t>x=1</m:t></m:r></m:oMath>": "x=1",
    f"<w:ruby><w:rt>{run('àn')}</w:rt><w:rubyBase>{run('案')}</w:rubyBase></w:ruby>": "案",
    forms(BOX, BOX): "\nbox\n",
    forms("<w:drawing/>", "<w:t>😀</w:t>"): "😀",
    "<w:del><w:r><w:delText>old</w:delText><w:tab/></w:r></w:del>": "",
    f"<w:moveFrom>{run('moved')}</w:moveFrom><w:moveTo>{run('moved')}</w:moveTo>": "moved",
    "<w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r>": "",
    '<w:r><w:rPr><w:vanish w:val="0"/></w:rPr><w:t>shown</w:t></w:r>': "shown",
    field(field("", run("code")), run("result")): "result",
    '<w:r><w:fldChar w:fldCharType="begin"/></w:r>': "",
}


@pytest.mark.parametrize("dialect", [TRANSITIONAL, STRICT], ids=["transitional", "strict"])
def test_the_text_is_what_word_shows(save, read, dialect):
    for markup, text in BETWEEN.items():
        path = save("a.docx", word(paragraph(run("AB"), markup, run("2031")), dialect))
        assert read(path, "text") == [(f"AB{text}2031",)], markup


def test_deleted_marks_and_rows_and_tab_stops_leave_nothing(save, read):
    body = (
        paragraph("<w:pPr><w:rPr><w:del/></w:rPr></w:pPr>", run("dis"))
        + paragraph(run("missed"))
        + "<w:tbl><w:tr><w:trPr><w:del/></w:trPr>"
        + f"<w:tc>{paragraph(run('row'))}</w:tc></w:tr></w:tbl>"
        + paragraph("<w:pPr><w:tabs><w:tab/></w:tabs></w:pPr>", run("Costs"))
    )
    assert read(save("a.docx", word(body)), "text") == [("dismissed\nCosts",)]


@pytest.mark.parametrize(
    ("part", "target"),
    [
        ("word/document2.xml", "/word/document2.xml"),
        ("Word/Document.xml", "./word/document.xml"),
        ("word\\document.xml", "word/document.xml"),
        ("main part.bin", "main%20part.bin"),
    ],
)
def test_the_main_part_may_have_any_name(save, read, part, target):
    path = save("a.docx", word(paragraph(run("Held")), part=part, target=target))
    assert read(path, "text") == [("Held",)]


INSERTING = paragraph(run("Before")) + '<w:altChunk r:id="aFChunk"/>' + paragraph(run("After"))
WEB_ARCHIVE = b"""MIME-Version: 1.0
Content-Type: multipart/related; boundary="b"

--b
Content-Type: text/html; charset="windows-1251"
Content-Transfer-Encoding: quoted-printable

<p>=D1=F3=E4</p>
--b--
"""
INSERTS = {
    "a.html": '<meta charset="windows-1251"><p>Суд'.encode("cp1251"),
    "a.dat": "<html><p>Суд".encode("utf-16"),
    "a.mht": WEB_ARCHIVE,
    "a.rtf": rb"{\rtf1\ansicpg1251 \'d1\'f3\'e4}",
    "a.txt": "Суд".encode("utf-8-sig"),
    "a.docx": word(paragraph(run("Суд"))),
}


@pytest.mark.parametrize("name", INSERTS)
def test_an_inserted_file_is_read_in_its_place(save, read, name):
    path = save("a.docx", word(INSERTING, insert=(name, INSERTS[name])))
    assert read(path, "text") == [("Before\nСуд\nAfter",)]


@pytest.mark.parametrize("insert", [None, ("a.doc", b"\xd0\xcf\x11\xe0")])
def test_an_inserted_file_that_cannot_be_read_rejects_the_record(save, read, insert):
    ((text, problem),) = read(save("a.docx", word(INSERTING, insert=insert)), "text problem")
    assert text is None and "save it again in Word" in problem


def test_inserted_files_count_towards_the_limit_each_time(save, read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MARKUP_BYTES", 50_000)
    inner = ("a.docx", word(paragraph(run("a" * 10_000))))
    assert read(save("a.docx", word(INSERTING, insert=inner)), "problem") == [(None,)]
    path = save("a.docx", word(INSERTING * 5, insert=inner))
    assert read(path, "problem") == [(limits.OVERSIZED_DOCUMENT,)]


def test_another_kind_of_office_file_is_not_read_as_word(save, read):
    path = save("a.docx", word(paragraph(run("Held")), ("urn:sheet", TRANSITIONAL[1])))
    assert read(path, "problem") == [("the Word file is damaged or has a password",)]
