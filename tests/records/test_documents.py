import io

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from matplotlib.figure import Figure

from masm_ray import Columns, MasmError
from masm_ray.records import limits, read_examples

CHINESE = "原告诉称被告拖欠工资三个月，请求法院判令被告支付全部欠款。"


def word(*paragraphs):
    document, content = docx.Document(), io.BytesIO()
    for paragraph in paragraphs:
        last = document.add_paragraph(paragraph)
    last._p.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t> Inserted.</w:t></w:r></w:ins>"))
    document.add_table(1, 1).cell(0, 0).text = "In a table"
    document.save(content)
    return content.getvalue()


def pdf(text):
    figure, content = Figure(), io.BytesIO()
    figure.text(0.1, 0.5, text)
    figure.savefig(content, format="pdf")
    return content.getvalue()


def test_each_judgment_is_one_record_named_by_its_path(save, read, tmp_path):
    save("2024/a.txt", "The claim\r\nis dismissed.\r\n".encode("utf-16"))
    save("2024/b.TXT", CHINESE.encode("gbk"))
    save("c.docx", word("Held:", "for the tenant."))
    save("d.pdf", pdf("Appeal allowed"))
    expected = [
        ("2024/a.txt", "The claim\nis dismissed."),
        ("2024/b.TXT", CHINESE),
        ("c.docx", "Held:\nfor the tenant. Inserted.\nIn a table"),
        ("d.pdf", "Appeal allowed"),
    ]
    assert read(tmp_path) == read(tmp_path, text=("title", "facts"), id="ref") == expected


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("empty.txt", b"", "the text is empty"),
        ("long.txt", b"a" * 1_000_001, "over the limit"),
        ("scan.pdf", pdf(""), "no text layer"),
        ("cut.pdf", pdf("Appeal allowed")[:200], "damaged"),
        ("cut.docx", word("Held")[:-500], "damaged"),
        ("large.docx", word("a" * 2_000_000), "limit on its size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_judgment_is_rejected_alone(save, read, monkeypatch, name, content, reason):
    monkeypatch.setattr(limits, "MAX_MARKUP_BYTES", 1_900_000)
    ((id, text, problem),) = read(save(name, content), "id text problem")
    assert (id, text) == (name, None) and reason in problem


def test_a_table_that_excel_saved_as_text_is_a_table(save, read):
    assert read(save("a.txt", "ID\tText\r\n007\tno pay\r\n".encode("utf-16"))) == [
        ("007", "no pay")
    ]


def test_a_judgment_is_an_example_of_its_subfolder(save, tmp_path):
    save("rent/2024/a.txt", "kept the deposit")
    save("wages/b.pdf", pdf("no pay"))
    assert read_examples(tmp_path, Columns()).select(["text", "label"]).to_pydict() == {
        "text": ["kept the deposit", "no pay"],
        "label": ["rent", "wages"],
    }
    save("notes.txt", "about these folders")
    with pytest.raises(MasmError, match=r"notes\.txt has a text but no label"):
        read_examples(tmp_path, Columns())
