import numpy as np
import pyarrow as pa
import pytest

from masm_ray import MasmError, discover
from masm_ray.discovery import pipeline
from masm_ray.discovery.keywords import keywords_of
from masm_ray.notices import notices_sent_to
from tests.discovery.records import topical, topics_of
from tests.toy import TOPICS, write_rows

SIZES = (80, 60, 40, 20)
LABELS = topical(*SIZES)
FOOTER = (
    " This message and any files sent with it are confidential and meant only for the person "
    "to whom they are addressed, so tell the sender if it reached you by mistake."
)


@pytest.mark.parametrize("groups", [4, None])
def test_the_groups_are_the_topics_with_the_largest_first(model, groups):
    found = discover([*LABELS], groups=groups, model=model)
    assert topics_of(found, LABELS) == [{t: n} for t, n in zip(TOPICS, SIZES, strict=False)]
    for group, topic, size in zip(found.groups, TOPICS, SIZES, strict=False):
        assert (group.size, group.share, group.keywords) == (size, size / 200, [topic])
        assert [LABELS[record.text] for record in group.typical] == [topic] * 5


def test_a_seed_gives_the_same_sample_and_the_sample_is_bounded(model, monkeypatch):
    monkeypatch.setattr(pipeline, "SAMPLE_RECORDS", 50)
    one, same, other = (discover(iter(LABELS), model=model, seed=seed) for seed in (1, 1, 2))
    assert one == same and set(one.texts) != set(other.texts)
    assert len(one.texts) == sum(group.size for group in one.groups) == 50


@pytest.mark.parametrize("count", [1, 2, 3, 7, 8, 20])
def test_a_few_records_are_enough(model, count):
    found = discover([*LABELS][:: 200 // count][:count], model=model)
    assert sum(group.size for group in found.groups) == count
    assert all(group.typical and group.keywords for group in found.groups)


@pytest.mark.parametrize("texts", [["a" + "!" * n for n in range(30)], [*map(str, range(30))]])
def test_records_that_cannot_be_told_apart_still_get_groups(model, texts):
    assert sum(group.size for group in discover(texts, model=model).groups) == 30


def test_more_groups_than_records_gives_a_notice(model):
    with notices_sent_to((notices := []).append):
        found = discover(["topica", "topicb", "topica", " ", "?"], groups=5, model=model)
    assert len(found.groups) == 2
    assert notices == ["There are only enough different records for 2 of the groups."]


def test_a_footer_makes_no_group_and_no_keyword(model):
    # Toy words share their stems, so without the numbers a whole text would count as repeated.
    labels = {
        f"{text} ".replace(" ", f" {n} ") + FOOTER * (n % 2): topic
        for n, (text, topic) in enumerate(LABELS.items())
    }
    found = discover([*labels], groups=4, model=model)
    assert [len(topics) for topics in topics_of(found, labels)] == [1] * 4
    assert [group.keywords for group in found.groups] == [[topic] for topic in TOPICS[:4]]


def test_typical_records_have_their_own_ids_or_else_their_places(model, tmp_path):
    texts = [*LABELS]
    rows = [{"id": f"r{place}", "text": text} for place, text in enumerate(texts + texts, 1)]
    file = write_rows(tmp_path / "records.jsonl", rows)
    for records, prefix in ((file, "r"), (pa.Table.from_pylist(rows), "r"), (texts, "")):
        for row in discover(records, groups=4, model=model).sheet().to_pylist():
            assert row["id"] == f"{prefix}{texts.index(row['text']) + 1}"


def test_keywords_are_whole_words_that_a_group_shares():
    texts = [
        "The landlord kept my deposits, XXXX 2019",
        "Our landlord will not return the deposit to Smith",
        "My deposit is with the landlord",
        "请问公司拖欠工资，张某怎么办",
        "请问老板拖欠工资三个月，张某怎么办",
    ]
    found = keywords_of(texts, [np.arange(3), np.arange(3, 5)])
    assert found == [["landlord", "deposit"], ["拖欠工资"]]


def test_printing_the_result_shows_no_word_of_a_record(model):
    found = discover([*LABELS], model=model)
    assert "topic" not in repr(found) + repr(found.groups) + repr(found.groups[0].typical)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"records": []}, "no record"),
        ({"records": [" ", None, "..."]}, "no record"),
        ({"groups": 0}, "number of groups"),
        ({"seed": -1}, "seed"),
        ({"classifier": "saved"}, "its own encoder"),
    ],
)
def test_bad_arguments_are_named(model, arguments, cause):
    with pytest.raises(MasmError, match=cause):
        discover(**{"records": [*LABELS], "model": model} | arguments)
