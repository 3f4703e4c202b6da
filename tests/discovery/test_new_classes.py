import pytest

from masm_ray import Classifier, discover
from tests.discovery.records import topical, topics_of
from tests.toy import TOPICS

EXAMPLES = [*topical(5, 5, 5, 5, seed=1).items()]
KNOWN, WITH_NEW = topical(60, 60, 60, 60), topical(60, 60, 60, 60, 50)


@pytest.fixture(scope="module")
def fitted(model):
    return Classifier.fit(EXAMPLES, [*KNOWN], model=model)


def test_a_class_that_the_fit_absorbed_is_the_largest_group(model):
    found = discover([*WITH_NEW], Classifier.fit(EXAMPLES, [*WITH_NEW], model=model))
    largest = topics_of(found, WITH_NEW)[0]
    assert list(largest) == [TOPICS[4]] and largest.total() >= 35
    assert found.group_numbers.count(None) > 200


def test_new_classes_since_the_fit_are_found_in_as_many_groups_as_are_asked_for(fitted):
    labels = topical(60, 60, 60, 60, 40, 20)
    found = discover([*labels], fitted, groups=2)
    assert [topics.most_common(1)[0][0] for topics in topics_of(found, labels)] == TOPICS[4:6]
    assert found.groups[0].share == found.groups[0].size / len(labels)


def test_a_rare_new_class_is_found(fitted):
    labels = topical(200, 200, 200, 200, 8)
    groups = topics_of(discover([*labels], fitted), labels)
    assert any(topics[TOPICS[4]] > max(4, topics.total() / 2) for topics in groups)


def test_with_no_class_missing_there_is_no_large_group(fitted):
    assert all(group.share < 0.07 for group in discover([*KNOWN], fitted).groups)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_few_records_of_known_classes_give_an_empty_sheet(fitted, count):
    assert len(discover([text for text, _ in EXAMPLES[:count]], fitted, groups=2).sheet()) == 0


@pytest.mark.parametrize(
    "examples",
    [
        {topic: [] for topic in TOPICS[:4]},
        [(text, f"{'xy'[label < TOPICS[2]]} > {label}") for text, label in EXAMPLES],
        [*EXAMPLES, ("topica topica0 topicb topicb0", TOPICS[:2])],
    ],
    ids=["names alone", "nested", "multi-label"],
)
def test_any_kind_of_classifier_will_do(model, examples):
    found = discover([*WITH_NEW], Classifier.fit(examples, [*KNOWN], model=model))
    assert topics_of(found, WITH_NEW)[0].most_common(1)[0][0] == TOPICS[4]
