from itertools import combinations
from random import Random

import numpy as np
import pyarrow as pa
import pytest
import torch

from masm_ray import LLM, Classifier, Effort, FitConfig
from masm_ray.classifier.examples import Example
from masm_ray.classifier.multi_label import label_columns
from masm_ray.episodes.task import Task
from masm_ray.methods.parts.label_sets import LabelSets
from masm_ray.model import Model
from masm_ray.records import Origin
from tests.llm.stand_in import expert, fields_of, stand_in, subject_of
from tests.toy import FILLERS, TOPICS, points, toy_model

CLASSES = TOPICS[:6]
A, B, C, D, E, F = CLASSES
SETS = [*([name] for name in CLASSES), [A, B], [A, C], [D, E, F]]


def text_about(labels, rng):
    words = [f"{label}{rng.randrange(3)}" for label in labels for _ in range(3)]
    words += rng.choices(FILLERS, k=3)
    rng.shuffle(words)
    return " ".join(words)


def cases(each, seed, sets=SETS):
    rng = Random(seed)
    return [(text_about(labels, rng), labels) for labels in sets for _ in range(each)]


EXAMPLES, CORPUS, TEST = cases(4, 0), [text for text, _ in cases(30, 1)], cases(10, 2)
TEXTS = [text for text, _ in TEST]


def exact_share(classifier, records, effort=Effort.BALANCED):
    given = classifier.predict([text for text, _ in records], effort)["labels"].to_pylist()
    return np.mean([{*own} == {*true} for own, (_, true) in zip(given, records, strict=True)])


@pytest.fixture(scope="module")
def classifier():
    return Classifier.fit(EXAMPLES, CORPUS, model=toy_model())


def test_lists_of_labels_make_a_multi_label_classifier_and_fit_says_so():
    said = []
    fitted = Classifier.fit(EXAMPLES, model=toy_model(), report=said.append)
    assert fitted.multi_label and any("multi-label" in line for line in said)
    assert fitted.quality.micro_f1 > 0.85
    assert "ok" not in fitted.predict(TEXTS, "fast")["status"].to_pylist()
    assert exact_share(fitted, TEST) > 0.8


def test_one_label_each_gives_none_of_the_new_columns():
    fitted = Classifier.fit(cases(4, 0, SETS[:6]), model=toy_model())
    assert not fitted.multi_label
    columns = ["label", "confidence", "status", "novelty", "answered_by"]
    assert fitted.predict(TEXTS).column_names == columns


@pytest.mark.parametrize("effort", Effort)
def test_a_record_gets_all_its_labels_and_no_other(classifier, effort):
    assert exact_share(classifier, TEST, effort) > 0.9


@pytest.mark.parametrize("effort", ["fast", "thorough"])
def test_labels_that_no_example_has_together_are_found(classifier, effort):
    assert exact_share(classifier, cases(10, 3, [[B, D], [C, F]]), effort) > 0.5


@pytest.mark.parametrize("effort", ["fast", "thorough"])
def test_the_columns_agree_with_each_other_on_any_text(classifier, effort):
    rng, words = Random(4), [f"{name}{n}" for name in TOPICS[:8] for n in range(3)] + FILLERS
    texts = [" ".join(rng.choices(words, k=rng.randint(1, 12))) for _ in range(300)]
    answers = classifier.predict([*texts, "?"], effort, top_k=2).to_pylist()
    shares = classifier.predict_proba(texts, effort)
    assert answers.pop()["labels"] is None
    assert {"ok", "review", "unknown"} == {row["status"] for row in answers}
    for row, own in zip(answers, shares, strict=True):
        ranked = np.sort(own)[::-1]
        count = max((own >= np.float32(0.4)).sum(), 1)
        assert row["label_confidences"] == ranked[:count].tolist()
        assert [own[CLASSES.index(name)] for name in row["labels"]] == row["label_confidences"]
        assert (row["label"], row["confidence"]) == (row["labels"][0], ranked[0])
        assert row["confidence_2"] == ranked[1]
        if ((own > 0.3) & (own < 0.7)).any():
            assert row["status"] != "ok"
        if row["status"] == "unknown":
            assert row["confidence"] <= 0.5


def test_a_doubtful_second_label_calls_for_review_whether_it_is_given_or_not():
    shares = np.array([[0.9, 0.1], [0.9, 0.35], [0.5, 0.9], [0.9, 0.8]], np.float32)
    columns, doubtful = label_columns(shares, pa.array([A, B]), np.zeros(4, bool), FitConfig())
    assert columns["labels"].to_pylist() == [[A], [A], [B, A], [A, B]]
    assert doubtful.tolist() == [False, True, True, False]


def test_it_answers_alike_after_saving_and_in_any_batch(classifier, tmp_path):
    classifier.save(tmp_path / "saved")
    loaded = Classifier.load(tmp_path / "saved")
    assert loaded.examples == classifier.examples and loaded.examples.multi_label
    for effort in Effort:
        assert loaded.predict(TEXTS, effort) == classifier.predict(TEXTS, effort)
    assert loaded.predict(TEXTS[-1], "fast") == classifier.predict(TEXTS, "fast")[-1:]
    assert len(loaded.predict([])) == 0


def test_the_corpus_counts_count_every_label(classifier):
    assert classifier.corpus_counts[A] == pytest.approx(90, abs=10)


def test_integer_labels_stay_integers():
    numbered = [(text, [CLASSES.index(name) for name in own]) for text, own in EXAMPLES]
    answers = Classifier.fit(numbered, model=toy_model()).predict(TEXTS[-1]).to_pylist()
    assert sorted(answers[0]["labels"]) == [3, 4, 5]
    assert all(0 < confidence < 1 for confidence in answers[0]["label_confidences"])


def test_names_alone_can_be_multi_label():
    fitted = Classifier.fit(None, CORPUS, CLASSES, multi_label=True, model=toy_model())
    assert fitted.quality.micro_f1 is None
    assert exact_share(fitted, cases(10, 5, [[A], [D], [A, B]])) > 0.6


def test_two_classes_may_both_apply():
    sets = [[A], [B], [A, B]]
    corpus = [text for text, _ in cases(50, 1, sets)]
    fitted = Classifier.fit(cases(5, 0, sets), corpus, model=toy_model())
    assert exact_share(fitted, cases(10, 2, sets)) > 0.85


def test_another_method_gives_several_labels_too():
    model = Model(toy_model().encoder, "avg")
    answers = Classifier.fit(EXAMPLES, CORPUS, model=model).predict(TEXTS, "thorough")
    assert max(map(len, answers["labels"].to_pylist())) > 1


def test_the_nearest_example_is_shown_under_the_records_label(classifier):
    for row in classifier.predict(TEXTS, reasons=True).to_pylist():
        assert row["nearest_examples"][0]["label"] == row["label"]


def test_suggest_prefers_a_doubtful_label_to_two_clear_ones(classifier):
    rng = Random(6)
    doubtful = [f"{text_about([B], rng)} {D}{n % 3} {D}{n // 3 % 3}" for n in range(20)]
    chosen = classifier.suggest(CORPUS + doubtful, 10)
    assert len(set(chosen) & set(doubtful)) >= 2  # they are 7% of the corpus


def listing(request):
    if "classes" not in fields_of(request):
        return expert(request)
    return {"classes": [name for name in CLASSES if name in subject_of(request)]}


def test_a_language_model_gives_each_record_all_its_labels(tmp_path):
    with stand_in(listing) as server:
        llm = LLM(server.url, "m", labels=40, replies=tmp_path)
        fitted = Classifier.fit(EXAMPLES, CORPUS, model=toy_model(), llm=llm)
    rows = [row for row in fitted.examples.rows if row.origin == Origin.MODEL]
    assert len(rows) > 30 and max(len(row.labels) for row in rows) > 1
    assert all(set(row.labels) == {n for n in CLASSES if n in row.text} for row in rows)


def test_a_language_model_that_names_every_class_is_sent_no_records(tmp_path):
    def careless(request):
        return {"classes": CLASSES} if "classes" in fields_of(request) else expert(request)

    with stand_in(careless) as server:
        llm = LLM(server.url, "m", labels=40, replies=tmp_path)
        Classifier.fit(EXAMPLES, CORPUS, model=toy_model(), llm=llm)
    sent = {subject_of(request) for request in server.requests if "classes" in fields_of(request)}
    assert sent and sent <= {text for text, _ in EXAMPLES}


def test_invented_texts_do_not_make_several_labels_seem_rare():
    invented = [Example(t, tuple(own), Origin.INVENTED) for t, own in cases(20, 7, SETS[:6])]
    with_them, without = (
        Classifier.fit([*EXAMPLES, *more], model=toy_model()) for more in (invented, [])
    )
    assert len(with_them.examples.rows) > len(EXAMPLES)
    counts = [each.teacher.label_calibrator.sets.log_counts for each in (with_them, without)]
    assert np.array_equal(*counts)


@pytest.mark.parametrize("seed", range(10))
def test_the_probabilities_are_those_of_a_softmax_over_sets(seed):
    rng = np.random.default_rng(seed)
    classes = int(rng.integers(2, 9))
    has_label = (rng.random((12, classes)) < 0.3) | np.eye(classes, dtype=bool)[[0] * 12]
    names = points(classes, 3)
    task = Task(points(12, 3), torch.tensor(has_label).float(), torch.ones(12), names, names)
    scores = rng.standard_normal((40, classes), np.float32)
    sets = LabelSets.fit(task, scores, FitConfig())
    listed = list(zip(np.split(sets.classes, sets.starts[1:-1]), sets.log_counts, strict=True))
    for row, found in zip(scores, sets.probabilities(scores), strict=True):
        pairs = [[*pair] for pair in combinations(np.argsort(-row)[:4], 2)]
        wanted, total = np.zeros(classes), 0
        for own, log_count in listed + [(pair, sets.log_shares[pair].sum()) for pair in pairs]:
            length = sets.correlations[np.ix_(own, own)].sum() ** 0.5
            score = sets.inverse_temperature * (row - row.mean())[own].sum() / length
            wanted[own] += np.exp(score + log_count)
            total += np.exp(score + log_count)
        assert found == pytest.approx(wanted / total, abs=1e-3)
