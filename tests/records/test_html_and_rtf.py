import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from masm_ray.records import limits
from masm_ray.records.decoding import UNDECODABLE

PAGES = {
    "<title>Site</title><style>p{}</style><script>a<b</script><!-- c --><p>Held": "Held",
    "<h1>A</h1><p>b<br>c</br>d</p>e<ul><li>f<li>g</ul>": "A\nb\nc\nd\ne\nf\ng",
    "<table><tr><td>rent<td>due<tr><th>paid</table>": "rent\ndue\npaid",
    "<b>dis</b>missed <i>with</i>\n  costs": "dismissed with costs",
    "costs&nbsp;&amp; in&shy;terest": "costs & interest",
    "<pre>one\ntwo</pre>three\nfour": "one\ntwo\nthree four",
    '<p hidden>a</p><div style="DISPLAY: none"><p>b</div><del>c</del>d<embed hidden>e': "de",
    '<?xml version="1.0"?><html><head><script src="a.js"/></head><p><![CDATA[Held]]></p>': "Held",
    "<html><body>one</body></html><p>two": "one\ntwo",
    "<font><p>x" * 3000: "\n".join("x" * 3000),
}


@pytest.mark.parametrize("page", PAGES, ids=range(len(PAGES)))
def test_a_page_gives_the_text_that_it_shows(save, read, page):
    assert read(save("a.html", page)) == [("a.html", PAGES[page])]


def test_a_page_cannot_draw_in_another_file(save, read):
    other = save("secret", "confidential").as_uri()
    page = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{other}">]><p>Held &e;<iframe src="{other}"></iframe>'
    ((text,),) = read(save("a.xhtml", page), "text")
    assert "Held" in text and "confidential" not in text


@pytest.mark.parametrize(
    ("head", "text", "encoding"),
    [
        ('<meta http-equiv="Content-Type" content="text/html; charset=gb2312">', "镕𠮷", "gb18030"),
        (f"<script>{' ' * 5000}</script><META CHARSET=koi8-r>", "Суд", "koi8-r"),
        ('<?xml version="1.0" encoding="windows-1250"?>', "Sąd", "cp1250"),
        ('<!-- <meta charset="gbk"> --><meta charset="iso-8859-1">', "“€5”", "cp1252"),
        ('<meta charset="gbk">', "原告", "utf-8"),
        ('<meta charset="gbk">', "原告", "utf-16"),
        ("", "原告诉称被告拖欠工资三个月，请求法院判令被告支付全部欠款。", "gbk"),
    ],
    ids=lambda value: value[-12:],
)
def test_a_page_is_read_in_its_encoding(save, read, head, text, encoding):
    content = f"{head}<p>{text}".encode(encoding)
    assert read(save("a.htm", content), "text") == [(text,)]
    assert read(save("a.htm.gz", gzip.compress(content)), "text") == [(text,)]


def test_the_encoding_option_overrules_a_page_but_not_a_code_page(save, read, tmp_path):
    save("a.html", "<meta charset=latin1>Суд".encode("cp1251"))
    save("b.rtf", rb"{\rtf1\ansi \'d1\'f3\'e4}")
    save("c.rtf", rb"{\rtf1\ansi\ansicpg936 \'d4\'ad}")
    assert read(tmp_path, "text", encoding="cp1251") == [("Суд",), ("Суд",), ("原",)]


def test_a_bad_byte_that_is_not_shown_does_no_harm(save, read):
    page = b'<meta charset=gbk><meta content="\xd4"><p>\xd4\xad'
    assert read(save("a.html", page), "text") == [("原",)]


FONTS = r"{\fonttbl{\f0\fcharset0 Times;}{\f1\fcharset134 \'cb\'ce;}{\f2\fcharset204 Arial;}}"
RICH = {
    r"\ansicpg936 \'d4" "\r\n" r"\'ad\'b8\'e6": "原告",
    r"\ansicpg936 " + "原告".encode("gbk").decode("latin-1"): "原告",
    r"\ansicpg932 \'83A\'95\\": "ア表",
    r"\ansicpg1251{\fonttbl{\f0\fcharset0 Times;}}\f0 \'d1\'f3\'e4": "Суд",
    rf"\ansicpg1251{FONTS}\f0 caf\'e9 {{\f2 \'d1\'f3\'e4}} \'e0": "café Суд à",
    rf"\deff1{FONTS}\'d4\'ad\f2\'d1\plain\'b8\'e6": "原С告",
    rf"\ansicpg936{FONTS}\f0\hich\af0\dbch\af1 \'d4\'ad\hich\'e9": "原é",
    r"\ansicpg936{\fonttbl{\f3\fcharset2{\*\panose 05}Symbol;}}{\f3\'b7\u-3917?}5": "•≥5",
    r"{\upr{?}{\*\ud{\u21407?}}}": "原",
    r"\ansicpg1252 \'e9" + "原告😀".encode().decode("latin-1"): "é原告😀",
    r"\mac caf\'8e": "café",
    r"\ansicpg936\uc2\u21407\'d4\'ad x\uc1\u-10179?\u-8704?\uc0\u123 y": "原 x😀{y",
    r"{\info{\title T\'81}}{\*\new x}{\header h}a{\footnote f}{\pict\bin2 }}}b": "ab",
    r"a{\deleted old\par}{\v hidden}\deleted x\deleted0 b": "ab",
    r'{\field{\*\fldinst{HYPERLINK "x"}}{\fldrslt{\ul the Act}}}': "the Act",
    r"AB\_2031\tab com\-pen\~a\emdash b\cell c\cell\row d\column e": "AB-2031 compen a—b\nc\nd\ne",
    r"a{\shp{\*\shpinst{\sp{\sn n}{\sv 1}}{\shptxt box\par}}{\shprslt box}}b": "a\nbox\nb",
}


@pytest.mark.parametrize("body", RICH, ids=range(len(RICH)))
def test_rtf_gives_its_body_in_its_code_pages(save, read, body):
    content = (r"{\rtf1\ansi " + body + "}\r\n\0").encode("latin-1")
    assert read(save("a.rtf", content)) == [("a.rtf", RICH[body])]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from("a1'-\\{}原告乗"), st.booleans()), min_size=1))
def test_rtf_may_spell_each_character_either_way(tmp_path_factory, read, characters):
    body = ""
    for character, as_unicode in characters:
        data = character.encode("gbk")
        body += rf"\uc{len(data)}\u{ord(character)}" * as_unicode
        body += "".join(rf"\'{byte:02x}" for byte in data)
    path = tmp_path_factory.getbasetemp() / "spelled.rtf"
    path.write_text(r"{\rtf1\ansicpg936 " + body + "}")
    assert read(path, "text") == [("".join(character for character, _ in characters),)]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("frames.html", b"<frameset><frame src=a.html></frameset>", "the text is empty"),
        ("bad.html", b"<meta charset=gbk><p>\xd4 </p>", UNDECODABLE),
        ("judgment.html", b"%PDF-1.4", "not HTML"),
        ("deep.html", b"<div>" * 30_000, "nested over the limit"),
        ("long.html", b"a" * 1_000_001, limits.TOO_LONG),
        ("large.html.gz", gzip.compress(b" " * 2_000_000), limits.OVERSIZED_DOCUMENT),
        ("bad.rtf", rb"{\rtf1\ansicpg936 \'d4\par}", UNDECODABLE),
        ("unknown.rtf", rb"{\rtf1\ansicpg7 \'d4}", UNDECODABLE),
        ("cut.rtf", rb"{\rtf1 The claim is {\b not", "damaged"),
        ("old.rtf", b"\xd0\xcf\x11\xe0", "not RTF"),
        ("deep.rtf", rb"{\rtf1" + b"{" * 30_000, "nested over the limit"),
        ("large.rtf", rb"{\rtf1 " + b"a" * 2_000_000 + b"}", "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_rejected(save, read, monkeypatch, name, content, reason):
    monkeypatch.setattr(limits, "MAX_MARKUP_BYTES", 1_900_000)
    ((text, problem),) = read(save(name, content), "text problem")
    assert text is None and reason in problem
