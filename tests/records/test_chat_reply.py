import html
import textwrap
from random import Random

import pytest

from masm_ray.errors import MasmError
from masm_ray.notices import notices_sent_to
from masm_ray.records import Columns, chat_reply, read_examples, read_labels
from tests.records.test_word import paragraph, run, word

REPLY = """\
CLASS: unpaid_wages
DESCRIPTION: Work was not paid for.
INVENTED: No pay since March, and no payslip.
INVENTED: They owe me "overtime".

CLASS: rent
INVENTED: The landlord kept my deposit
"""
ROWS = [
    ("unpaid_wages", None, "Work was not paid for."),
    ("unpaid_wages", "No pay since March, and no payslip.", None),
    ("unpaid_wages", 'They owe me "overtime".', None),
    ("rent", "The landlord kept my deposit", None),
]
CHAT = f"Sure, here you are:\n\n```text\n{REPLY}```\nLet me know if you need more!\n"
PROMPT = """\
Describe these classes:
{"label": "unpaid_wages", "description": null}
{"label": "rent"}
Answer in this form, in one code block:
CLASS: <the class's name>
DESCRIPTION: <one or two sentences>
INVENTED: <a record>
INVENTED: ...
Do so for every class.
"""
UNFENCED = ["Sure, here you are:", *filter(None, REPLY.splitlines()), "Let me know!"]


def rows(path, **columns):
    table = read_examples(path, Columns(**columns))
    assert set(table["labelled_by"].to_pylist()) == {"invented"}
    return [(row["label"], row["text"], row["description"]) for row in table.to_pylist()]


SAVED = {
    **dict.fromkeys(["a.txt", "a.md", "a", "a.csv", "a.TSV"], CHAT),
    "bare.txt": REPLY,
    "fenced.txt": f"```\n{REPLY}```",
    "windows.txt": CHAT.replace("\n", "\r\n").encode("utf-8-sig"),
    "wide.md": CHAT.encode("utf-16"),
    "whole chat.txt": PROMPT + CHAT,
    "whole chat.csv": PROMPT + CHAT,
    "excel.csv": REPLY.replace(
        'INVENTED: They owe me "overtime".', '"INVENTED: They owe me ""overtime""."'
    ),
    "paragraphs.txt": "\n\n".join(part.replace("\n", " ") for part in REPLY.split("\n\n")),
    "a.html": f"<p>{html.escape(PROMPT)}</p><pre>{html.escape(REPLY)}</pre><p>Let me know!</p>",
    "a.docx": word("".join(paragraph(run(line)) for line in UNFENCED)),
    "a.rtf": "{\\rtf1\\ansi " + "\\par ".join(UNFENCED) + "}",
}


@pytest.mark.parametrize("name", SAVED)
def test_a_reply_is_read_however_it_was_saved(save, name):
    path = save(name, SAVED[name])
    assert rows(path) == rows(path, text=("body",), label="kind") == ROWS
    assert read_labels(path).to_pylist() == [
        {
            "label": "unpaid_wages",
            "description": "Work was not paid for.",
            "synonyms": [],
            "labelled_by": "invented",
        },
        {"label": "rent", "description": None, "synonyms": [], "labelled_by": "invented"},
    ]


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.csv"])
def test_a_chinese_reply_in_gbk_has_one_notice_and_no_space_where_it_was_wrapped(save, name):
    record = "我在公司工作了三年，老板已经连续四个月没有给我们发工资了。"
    text = (
        f"好的，以下是您需要的内容：\n\nCLASS：“拖欠工资”\nINVENTED：{record[:15]}\n{record[15:]}\n"
    )
    notices = []
    with notices_sent_to(notices.append):
        assert rows(save(name, text.encode("gbk"))) == [("拖欠工资", record, None)]
    assert len(notices) == 1


@pytest.mark.parametrize(
    "line",
    [
        "**CLASS:** a_b",
        "**CLASS**: a_b",
        "**CLASS: a_b**",
        "**Class:** **a_b**",
        "### 1. CLASS: `a_b`",
        "- class：'a_b'",
        'CLASS 3: **"a\\_b"**',
        "CLASS: `a_b` (continued)",
        "CLASS:\na_b",
    ],
)
def test_markdown_is_no_part_of_a_name(save, line):
    assert rows(save("a.md", f"{line}\nINVENTED: x")) == [("a_b", "x", None)]


@pytest.mark.parametrize(
    "name",
    [
        "1. Tort: other",
        "42",
        "C++",
        "Pay > Bonus",
        "<18",
        "<other>",
        '"A" or "B"',
        "__x__",
        "5*",
        "Class: B",
    ],
)
def test_a_name_keeps_its_own_punctuation(save, name):
    assert rows(save("a.txt", f"**CLASS:** {name}\nINVENTED: x")) == [(name, "x", None)]


@pytest.mark.parametrize(
    "items",
    [
        "- One that\n  Wraps.\n- 2.5 days",
        "\n1. One that Wraps.\n\n2) 2.5 days",
        "One that Wraps.\n2.5 days",
    ],
)
def test_records_may_be_a_list_below_their_keyword(save, items):
    path = save("a.md", f"CLASS: a\n**INVENTED:**\n{items}\n\nI can also:\n- write more")
    assert rows(path) == [("a", "One that Wraps.", None), ("a", "2.5 days", None)]


def test_parts_are_merged_and_a_class_that_was_cut_off_gets_a_notice(save):
    text = (
        "CLASS: Rent\nDESCRIPTION: About\nINVENTED: a\n\ncontinue\n\nHere is the rest.\n"
        "CLASS: rent\nDESCRIPTION: About rent.\nINVENTED: a\nINVENTED: b\nCLASS: wag"
    )
    notices = []
    with notices_sent_to(notices.append):
        found = rows(save("a.txt", text))
    assert found == [("Rent", None, "About rent."), ("Rent", "a", None), ("Rent", "b", None)]
    assert len(notices) == 1 and "line 12 of" in notices[0]


@pytest.mark.parametrize("read", [lambda path: read_examples(path, Columns()), read_labels])
@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("prompt.txt", PROMPT, r"prompt\.txt holds no reply"),
        (
            "a.txt",
            f"\n\nINVENTED: secret\n{REPLY}",
            r"Line 3 of .*a\.txt has a record but no class",
        ),
        ("a.md", "CLASS: 拖欠工资\nINVENTED: secret".encode() + b"\xff", "Line 2 .* not valid"),
        ("a.md", "# secret", "not of a type that can be read"),
        ("a.csv", 'body,kind\n"secret\nCLASS: a\nINVENTED: b",x\n', "has no column"),
    ],
)
def test_an_error_gives_its_cause_and_quotes_no_record(save, read, name, content, cause):
    with pytest.raises(MasmError, match=cause) as raised:
        read(save(name, content))
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "a\nCLASS: b\nINVENTED: c\nINVENTED: d"),
        ("a.txt", "a\nCLASS: b\nINVENTED: c\nINVENTED: d"),
        ("x/patent.txt", "Class: 25\nDescription: A shoe.\nInvented: 1999"),
    ],
)
def test_an_ordinary_file_is_never_opened_as_a_reply(save, tmp_path, monkeypatch, name, text):
    monkeypatch.delattr(chat_reply, "read_reply")
    save(name, text if "/" in name else f'text,label\n"{text}",x\n')
    assert read_examples(tmp_path, Columns()).to_pylist() == [
        {"text": text, "label": "x", "labelled_by": "person", "description": None}
    ]


def test_a_reply_in_a_subfolder_is_not_an_example_of_it(save, tmp_path):
    save("replies/a.txt", CHAT)
    assert rows(tmp_path) == ROWS


@pytest.mark.parametrize("seed", range(60))
def test_any_mix_of_styles_gives_back_what_was_written(save, seed):
    rng = Random(seed)
    words = ["pay", "Rent,", "3.5", "it's", "a:b", "(late)", "x_y", "é;", "class", "end.", "a|b"]
    styles = ["{}: {}", "**{}:** {}", "- {}: {}", "2. **{}**: {}", "{} 3：{}", "### {}: {}"]

    def written(keyword, value, width):
        keyword = rng.choice([str.upper, str.lower, str.title])(keyword)
        lines = textwrap.wrap(value, width, break_long_words=False)
        return rng.choice(styles).format(keyword, "\n".join(lines)) + "\n"

    text, expected = rng.choice(["", PROMPT]), []
    for number in range(rng.randint(1, 6)):
        label, fence = " ".join([*rng.sample(words, 2), str(number)]), rng.choice(["", "```\n"])
        about, *records = (" ".join([*rng.choices(words, k=12), str(n)]) for n in range(4))
        text += f"Part {number}, as asked:\n{fence}{written('class', label, 999)}"
        text += written("description", about, rng.choice([30, 999]))
        text += "".join(written("invented", record, rng.choice([30, 999])) for record in records)
        text += (fence or "\n") + "Shall I go on?\n"
        expected += [(label, None, about), *((label, record, None) for record in records)]
    content = text.replace("\n", rng.choice(["\n", "\r\n"])).encode(
        rng.choice(["utf-8-sig", "utf-16"])
    )
    assert rows(save(rng.choice(["a.txt", "a.csv", "a.md"]), content)) == expected
