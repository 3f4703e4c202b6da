import json

import pytest

from masm_ray.errors import MasmError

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
