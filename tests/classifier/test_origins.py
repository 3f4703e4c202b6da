"""Invented and model-labelled texts among the examples."""

from collections import Counter
from random import Random

import numpy as np
import pandas as pd
import pytest

from masm_ray import Classifier, MasmError
from masm_ray.records import Origin
from tests.toy import FILLERS, TOPICS, toy_model, toy_pairs

CLASSES = TOPICS[:6]
PEOPLE, CORPUS, TEST = toy_pairs(3, 6), toy_pairs(60, 6, seed=1), toy_pairs(100, 6, seed=2)
INVENTED = [(f"{name}{n % 3} {name}{n // 3} imagined", name) for name in CLASSES for n in range(9)]


def fit(people=PEOPLE, corpus=CORPUS, **others):
    rows = [(*pair, "A clerk") for pair in people]
    rows += [(*pair, origin) for origin, pairs in others.items() for pair in pairs]
    table = pd.DataFrame(rows, columns=["text", "label", "labelled_by"])
    return Classifier.fit(table, [text for text, _ in corpus], CLASSES, model=toy_model())


def answers(classifier):
    """Whether each is right, and its confidence."""
    table = classifier.predict([text for text, _ in TEST])
    right = np.array(table["label"].to_pylist()) == [label for _, label in TEST]
    return right, table["confidence"].to_numpy()


def rows_of(classifier, origin):
    return [(row.text, row.labels[0]) for row in classifier.examples.rows if row.origin == origin]


def test_only_peoples_examples_measure_accuracy_and_the_rest_is_saved(tmp_path):
    fitted = fit(invented=INVENTED, model=CORPUS[::3])
    assert fitted.quality.tested == len(PEOPLE)
    assert fit([], invented=INVENTED, model=CORPUS[::3]).quality.accuracy is None
    fitted.save(tmp_path / "classifier")
    loaded = Classifier.load(tmp_path / "classifier").examples
    assert loaded == fitted.examples and {*loaded.origin_weights} == {"invented", "model"}


def test_a_persons_label_wins():
    text = PEOPLE[0][0]
    fitted = fit(model=[(f" {text.upper()}", "topicb"), *CORPUS[::3]], invented=[(text, "topicc")])
    same = [row for row in fitted.examples.rows if row.text.strip().lower() == text]
    assert [(row.labels, row.origin) for row in same] == [(("topica",), Origin.PERSON)]


def test_reasons_mark_what_no_person_labelled():
    fitted = fit(invented=INVENTED, model=CORPUS[::3])
    texts = [INVENTED[0][0], CORPUS[0][0], PEOPLE[0][0]]
    nearest = fitted.predict(texts, reasons=True)["nearest_examples"].to_pylist()
    marked = [f"[invented] {texts[0]}", f"[model-labelled] {texts[1]}", texts[2]]
    assert [row[0]["text"] for row in nearest] == marked


@pytest.mark.parametrize("people", [PEOPLE, []])
@pytest.mark.parametrize("seed", range(3))
def test_nonsense_and_guesses_change_nothing(people, seed):
    rng = Random(seed)
    nonsense = [(" ".join(rng.choices(FILLERS, k=6)), name) for name in CLASSES * 10]
    guesses = [(text, rng.choice(CLASSES)) for text, _ in CORPUS[::2]]
    fitted = fit(people, invented=nonsense, model=guesses)
    assert fitted.examples.origin_weights == {Origin.INVENTED: 0, Origin.MODEL: 0}
    assert (answers(fitted)[0] == answers(fit(people, invented=[("", "topica")]))[0]).all()


def test_a_careless_labeller_loses_its_wrong_labels():
    rng = Random(0)
    labels = [(text, rng.choice(CLASSES) if n % 2 else c) for n, (text, c) in enumerate(CORPUS)]
    kept = Counter(pair in CORPUS for pair in rows_of(fit(model=labels), Origin.MODEL))
    assert kept[True] > 160 and kept[False] < 30


def test_peoples_examples_set_the_weight():
    next_class = dict(zip(CLASSES, CLASSES[1:] + CLASSES[:1], strict=True))
    vague = [(f"{text} {next_class[name]}0 {next_class[name]}1", name) for text, name in INVENTED]
    good, poor = (fit(invented=each).examples.origin_weights for each in (INVENTED, vague))
    assert 0 < poor[Origin.INVENTED] < good[Origin.INVENTED]


def test_peoples_examples_overrule_a_model_that_mistakes_what_a_class_means():
    swapped = {"topica": "topicb", "topicb": "topica"}
    misleading = [(text, swapped.get(label, label)) for text, label in INVENTED]
    fitted = fit(invented=misleading)
    assert rows_of(fitted, Origin.INVENTED) == INVENTED[18:]
    assert answers(fitted)[0].mean() > 0.95


def test_invented_texts_for_one_new_class_are_kept():
    people = [pair for pair in PEOPLE if pair[1] != "topica"]
    assert rows_of(fit(people, invented=INVENTED[:9]), Origin.INVENTED) == INVENTED[:9]


def test_labels_of_the_hard_records_do_not_make_the_rest_look_strange():
    confidence = fit().predict([text for text, _ in CORPUS])["confidence"].to_numpy()
    fitted = fit(toy_pairs(12, 6), model=[CORPUS[row] for row in confidence.argsort()[:240]])
    right, confidence = answers(fitted)
    assert abs(confidence.mean() - right.mean()) < 0.1
    assert abs(fitted.quality.accuracy - right.mean()) < 0.1


def test_a_class_that_a_model_misspelt_is_not_added():
    with pytest.raises(MasmError, match=r"'unpaid wage', which is not a class.*'unpaid wages'"):
        rows = {"text": ["No pay"], "label": ["unpaid wage"], "labelled_by": ["invented"]}
        Classifier.fit(pd.DataFrame(rows), labels=["unpaid wages", "rent"], model=toy_model())
