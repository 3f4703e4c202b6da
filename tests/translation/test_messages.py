import random
import re
import zipfile

import openpyxl
import pytest
from pydantic import BaseModel, Field, ValidationError

from masm_ray.classifier.inputs import read_example_set
from masm_ray.errors import MasmError
from masm_ray.notices import notices_sent_to
from masm_ray.records import Columns, find_record_files, read_records
from masm_ray.translation import translated
from masm_ray.translation.catalogue import CATALOGUE
from masm_ray.translation.template import Template


def english_in(chinese):
    """Two English words in a row, outside quoted names."""
    return re.findall(r"[A-Za-z]{2,} [a-z]{2,}", re.sub("“.*?”", "", chinese))


def test_english_and_unknown_messages_stay_as_they_are():
    assert translated("a.csv has no records.", "en") == "a.csv has no records."
    for unknown in ("", "Nothing like this: is in the catalogue.", "{source} {0} %s"):
        assert translated(unknown, "zh") == unknown


def test_a_message_inside_a_message_is_translated():
    inner = "Row 7 of sheet 'List of cases' in a b.xlsx cannot be read: a quote is never closed."
    assert translated(f"A file is left out of the sample: {inner}", "zh") == (
        "抽样时略过了一个文件："
        "a b.xlsx 中工作表“List of cases”的第 7 行无法读取：有一个引号没有闭合。"
    )


@pytest.mark.parametrize(
    "name", ["classes", "the text is empty", "a, b or c", "clerk's notes", "{source}", "合同\n纠纷"]
)
def test_a_users_name_is_never_translated(name):
    message = f"{name} has no column '{name}'; name one of its columns instead: '{name}', 'b'."
    assert (
        translated(message, "zh") == f"{name} 中没有“{name}”列，请从现有的列中选择：“{name}”、“b”。"
    )


def test_a_long_name_made_of_the_templates_own_words_is_no_trouble():
    """A matcher that backtracks would not finish."""
    for filler in (" '", "' of ", " has ", "A file is left out of the sample: ", "1", ": "):
        name = filler * (30_000 // len(filler))
        assert translated(f"Passed over the hidden {name} of {name}.", "zh")
    literals = [text for each in CATALOGUE["messages"] for text in Template(each).literals]
    name = "".join(random.Random(0).choices(literals, k=2_000))
    assert translated(f"There is no classifier named {name}.", "zh")


def workbook(path, hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)


def write_bad_files(folder):
    good = "text,label\nlate rent,lease\nunpaid loan,loan\n"
    for name, content in {
        "columns.csv": "id,body,label\n1,late rent,lease\n",
        "twice.csv": "text,text,label\na,b,c\n",
        "quote.csv": good + '"late,lease\nrent,lease,more\n',
        "one.csv": "text,label\nlate rent,lease\n",
        "unlabelled.csv": good + "a fence,\n",
        "repeated.csv": good + "late rent,loan\n,loan\n",
        "vague.csv": "text,label\na,x > z\nb,y > z\nc,z\n",
        "lines.jsonl": '{"text": "a", "label": "b"}\nnot json\n[1]\n',
        "cut.json": '[{"text": "a", "label": "b"},',
        "wrapped.json": '{"count": 1, "rows": [{"text": "a", "label": "b"}]}',
        **{f"damaged.{end}": "damaged" for end in ("xlsx", "parquet", "pdf", "docx", "csv.gz")},
    }.items():
        (folder / name).write_text(content)
    (folder / "bytes.csv").write_bytes((good + "é" * 50 + ",x\n").encode() + b"\xff\xfe,lease\n")
    zipfile.ZipFile(folder / "empty.xlsx", "w").close()
    cases, notes = [["text", "label"], ["a", "b"], ["c", "d"]], [["Read this first"]]
    workbook(folder / "notes.xlsx", ["Old"], Cases=cases, Old=cases, **{"List of notes": notes})
    workbook(folder / "hidden.xlsx", ["Cases"], Notes=notes, Cases=cases)


def test_no_english_is_left_in_what_is_said_of_bad_files(tmp_path):
    write_bad_files(tmp_path)

    def as_records(path):
        for block in read_records(find_record_files(path)[0], Columns()):
            said.extend(filter(None, block["problem"].to_pylist()))

    for path in tmp_path.iterdir():
        said = []
        for read in (as_records, lambda path: read_example_set(path, None, Columns(), None)):
            try:
                with notices_sent_to(said.append):
                    read(path)
            except MasmError as error:
                said.append(str(error))
        assert said, path
        for message in said:
            assert not english_in(translated(message, "zh")), message


def test_no_english_is_left_in_what_pydantic_says():
    class Request(BaseModel):
        name: str = Field(min_length=1, max_length=3, pattern="^a")
        size: int = Field(1, ge=1, le=5)
        texts: list[str] = Field(["a"], min_length=1, max_length=2)

    for request in (
        {"size": 0, "texts": []},
        {"name": "", "size": 6, "texts": ["a"] * 3},
        {"name": "aaaa", "size": "x", "texts": 1},
        {"name": "b", "size": 1.5, "texts": [1]},
    ):
        with pytest.raises(ValidationError) as raised:
            Request(**request)
        for error in raised.value.errors():
            assert not english_in(translated(f"body.name: {error['msg']}.", "zh")), error
