"""Corpora as offices have them: lopsided, with boilerplate, and with types that have no class."""

from collections import Counter
from random import Random

import numpy as np
import pytest
import torch

from masm_ray import Classifier, Effort, FitConfig
from masm_ray.methods.adaptive.class_shares import log_prior
from masm_ray.text.terms import as_arrow
from tests.conftest import column
from tests.toy import TOPICS, toy_model, toy_pairs

RECORDS, ANSWERS = column("en/records.csv", "text"), column("en/answers.csv", "label")
EXAMPLES = list(zip(*(column("en/examples.csv", c) for c in ("text", "label")), strict=True))
FOOTER = (
    "This email is confidential and intended only for the addressee. If you received it by "
    "mistake, please tell the sender at once, and then delete every copy from your systems."
)


def right(classifier, pairs, effort="balanced"):
    texts, labels = zip(*pairs, strict=True)
    return np.mean(classifier.predict(texts, effort)["label"].to_numpy() == np.array(labels))


def statuses(classifier, texts, effort="balanced"):
    return Counter(classifier.predict(texts, effort)["status"].to_pylist())


def texts_of(pairs):
    return [text for text, _ in pairs]


@pytest.fixture(scope="module")
def on_toys():
    return Classifier.fit(toy_pairs(8), texts_of(toy_pairs(100, seed=1)), model=toy_model())


@pytest.mark.parametrize(
    ("shares", "counts"), [([0.1] * 10, False), ([0.85] + [0.15 / 9] * 9, True)]
)
def test_estimated_shares_count_only_where_they_are_clearly_uneven(shares, counts):
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((1000, 10)) + 2 * np.eye(10)[rng.choice(10, 1000, p=shares)]
    scores[:, 3] += 0.2  # a class that its examples make a little too attractive
    prior = log_prior(torch.from_numpy(scores).float(), FitConfig())
    assert prior[0] > prior[1:].max() + 1 if counts else prior.abs().max() < 0.01


@pytest.mark.parametrize("effort", Effort)
def test_a_class_that_dominates_the_corpus_is_neither_split_nor_mostly_unknown(effort):
    def lopsided(seed):
        return toy_pairs(250, 1, seed) + toy_pairs(10, seed=seed + 1)

    fitted = Classifier.fit(toy_pairs(8), texts_of(lopsided(1)), model=toy_model())
    alone, test = Classifier.fit(toy_pairs(8), model=toy_model()), lopsided(3)
    assert right(fitted, test, effort) >= max(right(alone, test), 0.9)
    # The loud fillers form clusters within the class, which look like types of their own.
    assert statuses(fitted, texts_of(test), effort)["unknown"] < 0.25 * len(test)


@pytest.mark.parametrize("effort", Effort)
def test_types_that_arrive_after_the_fit_are_not_ok(on_toys, effort):
    pairs = toy_pairs(30, 8, seed=2)
    known = [text for text, label in pairs if label in TOPICS[:4]]
    others = [text for text, label in pairs if label not in TOPICS[:4]]
    assert statuses(on_toys, others, effort)["ok"] < 0.2 * len(others)
    assert statuses(on_toys, known, effort)["ok"] > 0.6 * len(known)


def test_what_says_nothing_or_is_of_another_type_is_not_ok(classifier):
    larger, classifier = classifier, Classifier.fit(EXAMPLES, RECORDS)
    texts = [
        "My mother's apple pie: peel six apples, toss with sugar and bake for 45 minutes",
        "My sister is contesting our mother's will and claims the whole estate.",
        *("N/A", "not known", "see attached"),
    ]
    assert statuses(larger, [texts[0], *texts[2:]])["ok"] == 0
    answers = classifier.predict(texts)
    assert "ok" not in answers["status"].to_pylist()
    assert max(answers["confidence"].to_pylist()) < 0.8
    (toaster,) = classifier.predict(
        "My new toaster caught fire the first time I used it"
    ).to_pylist()
    assert toaster["label"] == "defective goods" and toaster["status"] != "unknown"


def test_a_class_just_added_is_not_unknown_though_the_corpus_lacks_it():
    new = [text for text, label in zip(RECORDS, ANSWERS, strict=True) if label == "unpaid wages"]
    fitted = Classifier.fit(EXAMPLES, [text for text in RECORDS if text not in new])
    found = [a["status"] for a in fitted.predict(new).to_pylist() if a["label"] == "unpaid wages"]
    assert len(found) > len(new) / 2 and found.count("unknown") <= 1


@pytest.mark.parametrize("examples_too", [False, True])
def test_a_footer_on_every_record_changes_no_answer(tmp_path, examples_too):
    signed = [f"{text}\n\n{FOOTER}" for text in RECORDS]
    examples = [(f"{text} {FOOTER}" if examples_too else text, label) for text, label in EXAMPLES]
    plain = Classifier.fit(EXAMPLES, RECORDS)
    Classifier.fit(examples, signed).save(tmp_path / "classifier")
    fitted = Classifier.load(tmp_path / "classifier")
    for effort in Effort:
        wanted, got = plain.predict(RECORDS, effort), fitted.predict(signed, effort)
        assert got.select(["label", "status"]) == wanted.select(["label", "status"])
    words = fitted.predict(signed, reasons=True)["words"].to_pylist()
    assert words == plain.predict(RECORDS, reasons=True)["words"].to_pylist()
    assert set(fitted.suggest(signed, 5)) < set(signed)
    if not examples_too:
        files = (file for file in tmp_path.rglob("*") if file.is_file())
        assert not any(b"only for the addressee" in file.read_bytes() for file in files)


def test_the_standard_wording_of_a_common_class_is_not_boilerplate():
    form = (
        "The landlord has not returned the deposit although the tenant left the flat in good order."
    )
    letters = [f"{form} Case {number}." for number in range(200)]
    fitted = Classifier.fit(EXAMPLES, RECORDS + letters)
    assert right(fitted, [(f"{form} Case 999.", "tenancy deposit")]) == 1
    assert fitted.student.repeated_passages is None


@pytest.mark.parametrize("effort", Effort)
def test_a_footer_that_is_new_since_the_fit_is_read_past_in_each_record_alone(effort):
    def record(rng, topic):
        return f"filler{rng.randrange(3)} {topic}{rng.randrange(3)} {topic}{rng.randrange(3)}."

    rng = Random(0)
    pairs = [(f"{record(rng, topic)} {record(rng, topic)}", topic) for topic in TOPICS[:4] * 100]
    fitted = Classifier.fit(pairs[:20], texts_of(pairs[20:360]), model=toy_model())
    plain = texts_of(pairs[360:])
    signed = [f"{text} {FOOTER}" for text in plain]
    assert fitted.predict(signed, effort) == fitted.predict(plain, effort)
    assert fitted.predict(as_arrow(signed)[3:], effort, reasons=True) == fitted.predict(
        plain[3:], effort, reasons=True
    )
    assert fitted.predict(signed[0], effort)["label"] == fitted.predict(signed, effort)["label"][:1]


def test_a_language_that_the_encoder_cannot_read_is_unknown_even_if_the_corpus_has_it():
    spanish = [
        "Mi casero no quiere devolverme el depósito del apartamento que dejé hace tres meses.",
        "Tuve un accidente con mi automóvil y el otro conductor no tiene seguro.",
    ]
    fitted = Classifier.fit(EXAMPLES, RECORDS + spanish)
    assert "all-MiniLM" in fitted.encoder_name
    assert statuses(fitted, spanish) == {"unknown": 2}
    mixed = Classifier.fit(EXAMPLES, RECORDS[:20] + spanish)
    assert mixed.predict(spanish)["label"].to_pylist() == ["tenancy deposit", "traffic accident"]


def test_the_estimate_allows_for_examples_that_were_chosen_as_hard():
    corpus, test = dict(toy_pairs(150, seed=1)), toy_pairs(100, seed=2)
    rng = Random(0)
    # These have the words of two classes, so no classifier can get more than half of them right.
    hard = [
        (f"{a}{rng.randrange(3)} {b}{rng.randrange(3)} filler{rng.randrange(40)}", a)
        for a, b in (rng.sample(TOPICS[:4], 2) for _ in range(40))
    ]
    fitted = Classifier.fit(toy_pairs(10) + hard, list(corpus), model=toy_model())
    quality, accuracy = fitted.quality, right(fitted, test)
    plain_miss = accuracy - quality.right / quality.tested
    assert plain_miss > 0.2 and abs(accuracy - quality.accuracy) < 0.7 * plain_miss


def test_a_student_that_falls_short_is_taught_on_more_of_a_large_corpus():
    corpus, lines = texts_of(toy_pairs(75, 8, seed=1)), []
    config = FitConfig(sample_records=120, student_records=500, more_records_from_loss=0)
    options = {"model": toy_model(), "report": lines.append}
    more = Classifier.fit(toy_pairs(5), iter(corpus), config=config, **options)
    assert "The teacher is labelling 380 more records for the student" in lines
    lines.clear()
    config = FitConfig(sample_records=120, student_records=500, more_records_from_loss=1)
    fewer = Classifier.fit(toy_pairs(5), corpus, config=config, **options)
    assert not any("more records" in line for line in lines)
    # A term's IDF grows with the log of the records that the student was taught on.
    assert more.student.lexicon.idf.max() > fewer.student.lexicon.idf.max() + 1


def test_batches_that_are_cut_by_size_keep_every_answer_in_its_place(on_toys, monkeypatch):
    texts = ["", *texts_of(toy_pairs(20, seed=3)), "topica0 " * 500, ""]
    whole = on_toys.predict(texts, "fast")
    monkeypatch.setattr("masm_ray.classifier.classifier._BYTES_AT_ONCE", 300)
    assert on_toys.predict(texts, "fast").to_pylist() == whole.to_pylist()
