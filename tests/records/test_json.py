import json

import pytest

from masm_ray.errors import MasmError
from masm_ray.records import limits
from masm_ray.records.source import MissingColumnError

RECORDS = [
    {"ID": "007", "case": {"facts": "2024-01-01", "court": None}},
    {"ID": 12345678901234567890123, "case": {"facts": "欠薪"}, "extra": [1, {"a": 2}]},
]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(map(json.dumps, RECORDS)),
        "\r\n\r\n".join(map(json.dumps, RECORDS)),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2, ensure_ascii=False),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    ],
)
@pytest.mark.parametrize("keep", [False, True])
def test_every_layout_gives_the_same_records(save, read, any_block_size, content, keep):
    assert read(save("a.json", content), keep=keep, text="case.facts") == [
        ("007", "2024-01-01"),
        ("12345678901234567890123", "欠薪"),
    ]


@pytest.mark.parametrize(
    "broken",
    [
        b'{"text": "cut',
        b'{"text": "a"}{"text": "b"}',
        b'{"text": "bad \xff"}',
        b'"only a string"',
        b'{"text": ' + b"[" * 40 + b"]" * 40 + b"}",
        b'{"text": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
    ],
    ids=range(6),
)
def test_a_broken_line_costs_only_itself(save, read, broken):
    good = '{"text": "it’s"}\n'.encode()
    records = read(save("a.jsonl", good * 50 + broken + b"\n" + good * 50), "text line problem")
    text, line, problem = records.pop(50)
    assert (text, line) == (None, 51) and problem
    assert [record[0] for record in records] == ["it’s"] * 100


@pytest.mark.parametrize("usual", [{}, {"id": 1}, {"id": 1.5}, {"id": "a"}])
def test_one_unusual_id_among_many_is_kept_exactly(save, read, usual):
    records = [usual | {"text": "t"}] * 200
    records[101] = {"id": 9007199254740993, "text": "t"}
    path = save("a.jsonl", "\n".join(map(json.dumps, records)))
    assert read(path)[101] == ("9007199254740993", "t")


def test_a_field_on_one_line_alone_is_kept(save, read):
    lines = ['{"text": "t"}'] * 200
    lines[101] = '{"text": "t", "note": "rare"}'
    assert read(save("a.jsonl", "\n".join(lines)), "input:note", keep=True)[101] == ("rare",)


def test_paragraphs_are_joined_and_half_an_emoji_is_replaced(save, read):
    path = save("a.jsonl", '{"text": ["a", "b"]}\n{"text": "cut \\ud83d"}\n')
    assert read(path, "text") == [("a\nb",), ("cut \ufffd",)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"text": "a"},\n{"text": secret}]', "not valid JSON.* line 2"),
        ('[{"text": "a"},', "never closed"),
        ("id,text\n1,secret\n", "no JSON object"),
        ('{"fact": "secret", "meta": {"law": 1}}', "'fact', 'meta.law'"),
    ],
)
def test_an_unreadable_file_is_explained_without_its_text(save, read, content, cause):
    with pytest.raises(MasmError, match=cause) as caught:
        read(save("a.json", content))
    assert "secret" not in str(caught.value)


def case(id, *texts):
    return {"id": id, "body": {"opinions": [{"type": "x", "text": text} for text in texts]}}


@pytest.mark.parametrize("keep", [False, True])
def test_a_dotted_name_reaches_into_lists(save, read, any_block_size, keep):
    cases = [case(0), case(1, "for", "against"), case(2, "for")]
    expected = [("0", None), ("1", "for\nagainst"), ("2", "for")]
    for content, records in [
        ("\n".join(map(json.dumps, cases)), expected),
        (json.dumps(cases), expected),
        (json.dumps(cases[1], indent=1), expected[1:2]),
    ]:
        assert read(save("a.json", content), keep=keep, text="Body.opinions.text") == records
    assert read(save("a.json", json.dumps({"data": cases})), text="body.opinions.text") == expected


ITEMS = [{"id": f"A{n}", "text": f"claim {n}"} for n in range(30)]
WRAPPED = {
    "data": {"count": 1234.5, "data": ITEMS, "next": None},
    "response.tickets": {"response": {"tags": [{"name": "x"}], "tickets": ITEMS}},
    "parts of a set": {"train": ITEMS[:20], "test": ITEMS[20:]},
    "with an id": {"id": "export", "results": ITEMS},
    "by id": {item["id"]: {"text": item["text"]} for item in ITEMS},
    "by id, inside": {"cases": {item["id"]: {"text": item["text"]} for item in ITEMS}},
}


@pytest.mark.parametrize("form", WRAPPED)
@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("is_large", [False, True])
def test_records_inside_an_object_are_read(save, read, monkeypatch, caplog, form, indent, is_large):
    if is_large:
        monkeypatch.setattr(limits, "BLOCK_BYTES", 16)
        monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 100)
    path = save("a.json", json.dumps(WRAPPED[form], indent=indent))
    records = [tuple(item.values()) for item in ITEMS]
    assert read(path) == records
    assert len(caplog.messages) == 1 and "records inside" in caplog.text
    if form in ("data", "response.tickets"):
        assert read(path, text=f"{form}.text") == records
        assert read(path, text=f"{form}.text", id=f"{form}.id") == records


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"data": ITEMS[:9]}) + '\n{"data": []}\n' + json.dumps({"data": ITEMS[9:]}),
        json.dumps([{"page": 1, "data": ITEMS[:9]}, {"page": 2, "data": ITEMS[9:]}]),
        json.dumps({name: [item[name] for item in ITEMS] for name in ("id", "text")}),
        json.dumps({name: dict(enumerate(x[name] for x in ITEMS)) for name in ("id", "text")}),
    ],
    ids=["pages", "list of pages", "columns", "data frame"],
)
def test_pages_and_columns_of_records_are_not_merged(save, read, content):
    assert read(save("a.json", content)) == [tuple(item.values()) for item in ITEMS]


def test_a_list_that_may_be_records_or_parts_needs_the_id_named(save, read):
    path = save("a.json", json.dumps({"id": 7, "notes": ITEMS[:2]}))
    with pytest.raises(MasmError, match=r"--text-column text for many.*--id-column"):
        read(path, text="notes.text")
    assert read(path, text="notes.text", id="id") == [("7", "claim 0\nclaim 1")]
    assert read(path, text="text") == [("A0", "claim 0"), ("A1", "claim 1")]


def test_records_in_lists_within_lists_are_not_merged(save, read):
    path = save("a.json", json.dumps({"data": [{"court": "x", "cases": ITEMS}]}))
    with pytest.raises(MasmError, match="holds a list of records, so save those as one list"):
        read(path, text="data.cases.text")


def test_a_cut_wrapper_is_refused(save, read):
    for indent in (None, 1):
        with pytest.raises(MasmError):
            read(save("a.json", json.dumps({"data": ITEMS}, indent=indent)[:-1]), text="data.text")


def test_a_bad_byte_in_an_array_costs_only_its_record(save, read):
    content = '[{"text": "it’s"}, {"text": "bad ?"}, {"text": "it’s"}]'.encode()
    path = save("a.json", content.replace(b"?", b"\xff"))
    assert read(path, "text") == [("it’s",), (None,), ("it’s",)]


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ({"Jo Bloggs": "late", "110101199003071234": "rent"}, "not shown"),
        ({"Jo Bloggs": {"body": "late"}, "Al Bloggs": {"body": "rent"}}, "no column 'text'"),
        ({"1101011": {"body": "late"}, "1101012": {"body": "rent"}}, ": 'body'"),
        ({"data": [{"Inhalt": "late", "Bloggs": 1}, {"Inhalt": "rent"}]}, ": 'Inhalt'"),
        (case(1, "late"), "'body.opinions.text'"),
    ],
)
def test_fields_are_listed_but_keys_that_may_be_ids_are_not(save, read, value, shown):
    with pytest.raises(MissingColumnError, match=shown) as caught:
        read(save("a.json", json.dumps(value)))
    assert "Bloggs" not in str(caught.value) and "110101" not in str(caught.value)
