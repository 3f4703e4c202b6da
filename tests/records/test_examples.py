import pytest

from masm_ray.errors import MasmError
from masm_ray.records import Columns, read_examples, read_labels


def pairs(table):
    return [(row["text"], row["label"]) for row in table.to_pylist()]


def test_labels_that_differ_in_case_or_outer_spaces_are_one_class(save):
    path = save("a.csv", "text,label\na, Rent\nb,RENT \nc,NA\n,wages\n")
    expected = [("a", "Rent"), ("b", "Rent"), ("c", "NA"), (None, "wages")]
    assert pairs(read_examples(path, Columns())) == expected


def test_a_record_with_a_list_of_labels_is_an_example_of_each(save):
    path = save("a.json", '{"fact": "a", "meta": {"accusation": ["盗窃", "诈骗"]}}')
    examples = read_examples(path, Columns(text=("fact",), label="meta.accusation"))
    assert pairs(examples) == [("a", "盗窃"), ("a", "诈骗")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("text,label\na,x\nb,\n", "Line 3 .* no label"),
        ('text,label\n"a,x\nb,y\n', "Line 2 .* quote is never closed"),
        ("text,kind\na,x\n", "no column 'label'.*'kind'"),
        ("text,label\n", "has no examples"),
    ],
)
def test_no_example_is_dropped_without_a_word(save, content, cause):
    with pytest.raises(MasmError, match=cause):
        read_examples(save("a.csv", content), Columns())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.csv",
            "Label,Description,Synonyms\nrent,Unpaid.,lease; 租金\nNA,,\nRent,,欠租、lease\n",
        ),
        (
            "a.jsonl",
            '{"label": "rent", "description": "Unpaid.", "synonyms": ["lease", "租金", "欠租"]}\n'
            '{"label": "NA"}',
        ),
    ],
)
def test_a_table_of_labels_has_one_row_a_class(save, name, content):
    assert read_labels(save(name, content)).drop_columns("labelled_by").to_pylist() == [
        {"label": "rent", "description": "Unpaid.", "synonyms": ["lease", "租金", "欠租"]},
        {"label": "NA", "description": None, "synonyms": []},
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "label\nrent\nwages"), ("a.json", '[{"label": "rent"},\n{"label": "wages"}]')],
)
def test_a_code_fence_around_a_pasted_file_is_no_class(save, name, content):
    path = save(name, f"```{name[2:]}\n{content}\n```\n")
    assert read_labels(path)["label"].to_pylist() == ["rent", "wages"]
