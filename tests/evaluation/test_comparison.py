import numpy as np
import pytest

from masm_ray.classifier.examples import Example
from masm_ray.evaluation.comparison import Comparison, compare
from masm_ray.evaluation.counts import LabelCounts
from masm_ray.evaluation.ground_truth import LabelledRecord
from masm_ray.records import Origin
from tests.bulk.class_kinds import A, B, C, about, fitted


@pytest.mark.parametrize(("records", "gain", "loss"), [(30, 0.2, 0.05), (300, 0.02, 0.04)])
def test_the_interval_covers_the_true_difference(records, gain, loss):
    draws = np.random.default_rng(0).multinomial(records, [gain, loss, 1 - gain - loss], 2_000)
    counts = LabelCounts(records=records)
    ends = [Comparison(before=counts, fixed=up, broken=down).interval() for up, down, _ in draws]
    assert 0.94 < np.mean([low <= gain - loss <= high for low, high in ends]) < 0.98


def test_only_a_persons_labels_of_unlearned_texts_count():
    one, several = fitted(), fitted(several=True)
    records = [
        LabelledRecord(about(A, B), (B, A.upper()), id="both"),
        LabelledRecord(about(C), (C,), id="same"),
        Example(one.examples.texts[0].upper(), (A,)),
        Example(about(A), (A,), Origin.MODEL),
        Example(about(B), ()),
    ]
    found = compare(one, several, records)
    assert (found.records, found.seen_as_examples, found.left_out) == (2, 1, 2)
    assert (found.accuracies, found.difference) == ((0.5, 1), 0.5)
    assert [change[:2] for change in found.changes] == [("both", "fixed")]
    assert compare(several, one, records).as_json()["changes"][0]["outcome"] == "broken"


def test_answers_follow_a_class_that_was_renamed():
    records = [Example(about(A), ("rent",))]
    assert compare(fitted(), fitted(), records).accuracies == (0, 0)
    assert compare(fitted(), fitted(), records, renamed={A: "rent"}).accuracies == (1, 1)
