"""Confidence, status, reasons, the estimate of quality, and adding examples."""

import numpy as np
import pytest

from masm_ray import Classifier, Effort, MasmError
from masm_ray.classifier.quality import wilson_interval
from tests.conftest import column

RECORDS = column("en/records.csv", "text")
EXAMPLES = list(zip(*(column("en/examples.csv", c) for c in ("text", "label")), strict=True))
NO_DISPUTES = [
    "asdf qwer zxcv uiop hjkl vbnm",
    "Preheat the oven to 180 degrees. Whisk the eggs with the sugar, fold in the flour and bake.",
    "Chop two onions and fry them in butter with a pinch of salt, then add the rice.",
    "Mon propriétaire refuse de me rendre la caution depuis trois mois.",
    "房东拒绝退还押金，我该怎么办？",
]


@pytest.fixture(scope="module")
def without_corpus():
    return Classifier.fit(EXAMPLES)


@pytest.mark.parametrize("effort", Effort)
def test_what_is_no_dispute_is_never_confident(classifier, without_corpus, effort):
    for fitted in (classifier, without_corpus):
        answers = fitted.predict(NO_DISPUTES, effort).to_pylist()
        assert [a for a in answers if a["status"] == "ok" or a["confidence"] >= 0.7] == []
        assert all(answer["label"] for answer in answers)
    assert classifier.predict(RECORDS, effort)["status"].to_pylist().count("ok") > len(RECORDS) / 2


@pytest.mark.parametrize("effort", ["fast", "thorough"])
def test_records_of_a_class_without_examples_are_the_most_novel(effort):
    fitted = Classifier.fit([pair for pair in EXAMPLES if pair[1] != "traffic accident"], RECORDS)
    novelty = fitted.predict(RECORDS, effort)["novelty"].to_numpy()
    new = np.array(column("en/answers.csv", "label")) == "traffic accident"
    assert (novelty[new, None] > novelty[~new]).mean() > 0.8


def test_one_example_a_class_is_more_cautious_than_four(without_corpus):
    one_each = Classifier.fit({label: [text] for text, label in EXAMPLES})
    surest = [max(c.predict(RECORDS)["confidence"].to_pylist()) for c in (one_each, without_corpus)]
    assert surest[0] < min(surest[1], 0.95)


@pytest.mark.parametrize("effort", Effort)
def test_runners_up_are_all_other_classes_in_order_and_the_confidences_add_up(classifier, effort):
    plain = classifier.predict(RECORDS, effort)
    ranked = classifier.predict(RECORDS, effort, top_k=20)
    assert ranked.select(plain.column_names) == plain
    endings = ["", *(f"_{rank}" for rank in range(2, 7))]
    for row in ranked.to_pylist():
        assert sorted(row[f"label{end}"] for end in endings) == classifier.classes
        confidences = [row[f"confidence{end}"] for end in endings]
        assert confidences == sorted(confidences, reverse=True)
        assert sum(confidences) == pytest.approx(1, abs=1e-5)
    with pytest.raises(MasmError, match="from 1 to 20"):
        classifier.predict(RECORDS, top_k=0)


@pytest.mark.parametrize("effort", Effort)
def test_predict_proba_has_the_confidences_that_predict_gives(classifier, effort):
    texts = [*RECORDS, *NO_DISPUTES, "Proprietor withholds surety"]
    shares, answers = (
        classifier.predict_proba([*texts, "?"], effort),
        classifier.predict(texts, effort, 2),
    )
    assert np.isnan(shares[-1]).all()
    np.testing.assert_allclose(shares[:-1].sum(1), 1, atol=1e-5)
    assert [classifier.classes[n] for n in shares[:-1].argmax(1)] == answers["label"].to_pylist()
    top_two = np.column_stack([answers["confidence_2"], answers["confidence"]])
    np.testing.assert_allclose(np.sort(shares[:-1])[:, -2:], top_two, atol=1e-5)
    assert classifier.predict_proba([], effort).shape == (0, 6)


@pytest.mark.parametrize("effort", ["fast", "thorough"])
def test_reasons_are_the_records_own_words_and_real_examples(classifier, effort):
    text, label = next(pair for pair in EXAMPLES if pair[1] == "tenancy deposit")
    texts = ["Last Tuesday the landlord kept my deposit", text, ""]
    first, example, empty = classifier.predict(texts, effort, reasons=True).to_pylist()
    assert set(first["words"][:2]) == {"deposit", "landlord"}
    assert example["nearest_examples"][0] == {"label": label, "text": text[:300]}
    assert empty["words"] is None
    assert (
        classifier.predict([], effort, 3, True).schema
        == classifier.predict("a", effort, 3, True).schema
    )


def test_fit_points_at_a_mislabelled_example_and_at_classes_that_overlap():
    history = list(zip(*(column("en/history.csv", c) for c in ("text", "label")), strict=True))
    (text, true_label), wrong_label = history[1], history[-1][1]
    history[1] = (text, wrong_label)
    twin = history[20][1]
    history[20:25] = [(text, f"{twin}s") for text, _ in history[20:25]]
    quality = Classifier.fit(history).quality
    assert [2, wrong_label, true_label] in map(list, quality.suspects[:3])
    assert [twin, f"{twin}s"] in [[one, other] for one, other, _ in quality.confused]
    assert quality.tested == len(history) > quality.right > len(history) / 2


def test_the_interval_is_wilsons():
    assert wilson_interval(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_a_refit_encodes_only_what_is_new_and_equals_a_fresh_fit(monkeypatch):
    earlier = Classifier.fit(EXAMPLES, RECORDS)
    more, model, read = (
        [*EXAMPLES, ("The fence is on my land.", "boundary")],
        earlier.teacher.model,
        [],
    )
    monkeypatch.setattr(
        model.encoder, "embed", lambda t, embed=model.encoder.embed: read.extend(t) or embed(t)
    )
    refitted = Classifier.fit(more, RECORDS, model=model, reuse=earlier)
    assert sorted(read) == sorted(["The fence is on my land.", *refitted.classes])
    labels = [each.predict(RECORDS)["label"] for each in (refitted, Classifier.fit(more, RECORDS))]
    assert labels[0] == labels[1]


def test_suggestions_are_distinct_and_find_the_class_that_has_no_examples():
    fitted = Classifier.fit([pair for pair in EXAMPLES if pair[1] != "traffic accident"], RECORDS)
    chosen = fitted.suggest([*RECORDS, EXAMPLES[0][0]], 1000)
    assert sorted(chosen) == sorted(RECORDS)
    label_of = dict(zip(RECORDS, column("en/answers.csv", "label"), strict=True))
    assert "traffic accident" in [label_of[text] for text in chosen[:3]]
