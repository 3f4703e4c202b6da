"""The field's usual files, as they are published."""

import json

import pytest

from masm_ray import Columns, MasmError
from masm_ray.episodes.labelled import LabelledTexts, read_splits
from tests.toy import write_rows

TOKENS = ["Ann", "Lee", "sued", "Acme", "."]
MARKED = "[object] Ann Lee [end] sued [subject] Acme [end] ."
SENTENCE = {"tokens": TOKENS, "h": ["acme", "Q1", [[3]]], "t": ["ann lee", "Q2", [[0, 1]]]}
OFFSETS = {"head": {"text": "Acme", "start": 13, "end": 17}, "tail": {"start": 0, "end": 7}}


def read(path, splits=None):
    return LabelledTexts.read(path, splits, Columns(), 0, lambda message: None)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"7": [SENTENCE]}),
        "\ufeff" + json.dumps({"7": [SENTENCE]}, indent=2, sort_keys=True).replace("\n", "\r\n"),
        json.dumps({"text": TOKENS, "label": 7, "head": [3, 3], "tail": [0, 1]}) + "\n",
        json.dumps({"text": " ".join(TOKENS), "label": "7"} | OFFSETS) + "\n",
    ],
    ids=["fewrel", "fewrel-laid-out", "bao", "offsets"],
)
def test_each_form_of_entity_positions_gives_the_same_marked_text(tmp_path, content):
    (tmp_path / "data.json").write_bytes(content.encode())
    assert read(tmp_path / "data.json").by_class == {"7": [MARKED]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps({"P1": [SENTENCE]})[:-9], "not valid JSON"),
        (
            json.dumps({"text": TOKENS, "label": 7, "head": [3, 9], "tail": [0, 1]}),
            "Line 1 .* outside",
        ),
        (json.dumps({"text": "short", "label": 7} | OFFSETS), "Line 1 .* outside"),
    ],
)
def test_broken_relation_data_is_refused(tmp_path, content, cause):
    (tmp_path / "data.json").write_text(content)
    with pytest.raises(MasmError, match=cause):
        read(tmp_path / "data.json")


def test_token_lists_are_read_and_the_splits_name_numbered_classes(tmp_path):
    rows = [{"text": ["story", str(n)], "label": n} for n in range(3)]
    data, splits = write_rows(tmp_path / "data.json", rows), tmp_path / "splits.json"
    names = {"0": "politics", "2": ["travel", "a description, as in pid2name.json"]}
    splits.write_text(json.dumps({"train": [0, 1], "test": [2], "names": names}))
    texts = read(data, splits)
    assert texts.by_class["travel"][0].split() == ["story", "2"]
    assert read_splits(splits, texts.classes) == (["politics", "1"], [], ["travel"])
    splits.write_text(json.dumps({"train": [0], "names": {"0": "news", "1": "news"}}))
    with pytest.raises(MasmError, match="two classes the same name"):
        read(data, splits)
