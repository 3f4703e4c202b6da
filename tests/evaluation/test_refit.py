from random import Random

import pytest

from masm_ray import Classifier, Columns
from masm_ray.classifier.examples import Example
from masm_ray.classifier.inputs import read_example_set
from masm_ray.evaluation.comparison import Comparison
from masm_ray.evaluation.counts import LabelCounts
from masm_ray.evaluation.refit import Feedback, Judgement, refit
from masm_ray.records import Origin
from tests.bulk.class_kinds import A, B, C, D, fitted, labelled

CORPUS = [text for text, _ in labelled(40, False, False, seed=1)]


def decisions(count, seed, **wrongly):
    rows = labelled(count, False, False, seed)
    return [Example(text, (wrongly.get(label, label),)) for text, (label,) in rows]


def example_set(rows, labels=None, multi_label=False):
    return read_example_set(rows, labels, Columns(), multi_label)


def test_a_decision_overrules_an_example_but_a_models_does_not_overrule_a_persons():
    given = example_set([("one", "a"), ("two", "b"), ("three", "b"), ("four", "bb"), ("five", "a")])
    by_model = [Example(text, ("b",), Origin.MODEL) for text in ("one", "four", "six")]
    decided = [Example(" FOUR", ("B",)), Example("three", ()), Example("audited", ("c",))]
    feedback = Feedback([*decided, *by_model], audit=[Example("Audited", ("c",))])
    taught = feedback.applied_to(given)
    assert taught.classes == ["a", "b"]
    assert [(text, *labels, origin) for text, labels, origin, _ in taught.rows] == [
        ("one", "a", "person"),
        ("two", "b", "person"),
        ("five", "a", "person"),
        (" FOUR", "b", "person"),
        ("six", "b", "model"),
    ]


def test_of_too_many_decisions_peoples_latest_are_learned(monkeypatch):
    monkeypatch.setattr("masm_ray.evaluation.feedback.MOST_LEARNED", 2)
    decided = [*(Example(text, ("a",)) for text in "xyz"), Example("w", ("a",), Origin.MODEL)]
    taught = Feedback(decided).applied_to(example_set([("one", "a"), ("two", "b")]))
    assert taught.texts == ["one", "two", "y", "z"]


@pytest.mark.parametrize("seed", range(5))
def test_examples_follow_renames_merges_and_retirements(seed):
    rng, names = Random(seed), list("abcdef")
    rows = [(f"text {n}", rng.sample(names, rng.randint(1, 3))) for n in range(30)]
    renamed = {name: rng.choice([None, "a", "new"]) for name in names[2:]}
    given = example_set(rows, {"a": "first", "c": "third"}, multi_label=True)
    taught = Feedback(renamed=renamed).applied_to(given)
    expected = ((text, {renamed.get(name, name) for name in own} - {None}) for text, own in rows)
    assert [(r.text, set(r.labels)) for r in taught.rows] == [each for each in expected if each[1]]
    assert set(taught.classes) == {"a", "b", *renamed.values()} - {None}
    assert renamed["c"] is None or "third" in taught.described_names[renamed["c"]]


def test_a_refit_keeps_no_decided_text_and_a_withdrawn_decision_leaves_no_trace(tmp_path):
    live = refit(fitted(), Feedback(), CORPUS).classifier
    mistyped = [Example("topica0 sealed", ("topcia",)), Example(live.examples.texts[0], (B,))]
    refit(live, Feedback(mistyped), CORPUS).classifier.save(tmp_path)
    taught = Classifier.load(tmp_path)
    assert "topcia" in taught.classes and taught.has_learned("topica0 sealed")
    assert not any(b"sealed" in file.read_bytes() for file in tmp_path.rglob("*.*"))
    assert taught.predict(["topica0 sealed"], reasons=True)["nearest_examples"][0].is_valid
    assert refit(taught, Feedback(), CORPUS).classifier.version == live.version


def test_an_audit_shows_that_bad_decisions_make_it_worse_and_good_ones_better():
    audit = decisions(10, seed=5)
    bad, judgement = refit(fitted(), Feedback(decisions(20, 6, **{A: B, B: A}), audit), CORPUS)
    assert judgement.on_audit and judgement.is_worse
    assert not any(bad.has_learned(x.text) for x in audit if not fitted().has_learned(x.text))
    assert refit(bad, Feedback(audit=audit), CORPUS).judgement.verdict == "better"


def test_a_small_audit_is_not_outvoted_by_many_wrong_decisions():
    feedback = Feedback(decisions(20, 6, **{A: B, B: A}), audit=decisions(4, seed=5))
    judgement = refit(fitted(), feedback, CORPUS).judgement
    assert (judgement.on_audit, judgement.verdict) == (True, "worse")


def test_held_out_decisions_judge_stand_ins_that_never_saw_them():
    fits, decided = [], decisions(4, seed=7)

    def fit(examples, *others, **settings):
        fits.append(examples.texts)
        return Classifier.fit(examples, *others, **settings)

    swapped = [(r.text, {C: D, D: C}.get(*r.labels, *r.labels)) for r in fitted().examples.rows]
    _, judgement = refit(
        fitted(), Feedback(decided), CORPUS, examples=example_set(swapped), fit=fit
    )
    fresh = {each.text for each in decided if not fitted().has_learned(each.text)}
    assert [sum(text in texts for texts in fits) for text in fresh] == [2] * len(fresh)
    assert judgement.comparison.records == len(fresh)
    assert not judgement.on_audit and judgement.verdict == "worse"


def test_decisions_never_prove_a_gain_and_no_labels_prove_nothing():
    gain = Comparison(before=LabelCounts(records=50), fixed=30)
    assert [Judgement(gain, audit).verdict for audit in (True, False)] == ["better", "unclear"]
    assert "flatter" in Judgement(gain, False).sentences()[-1]
    judgement = refit(fitted(), Feedback(), None).judgement
    assert judgement.verdict == "unclear" and "too little evidence" in judgement.sentences()[0]
    assert judgement.loses_student and judgement.is_worse


def test_without_an_audit_changing_many_sure_answers_holds_it_back_but_a_new_class_does_not():
    def judged(**labels):
        rows = [(r.text, labels.get(*r.labels, *r.labels)) for r in fitted().examples.rows]
        return refit(fitted(), Feedback(), CORPUS, examples=example_set(rows)).judgement

    swapped = judged(**{C: D, D: C})
    assert swapped.is_worse and "sure of" in swapped.sentences()[-1]
    assert judged(**{C: "new", D: "newer"}).overturned == 0
    slight, large = (Comparison(before=LabelCounts(records=100), fixed=n) for n in (10, 40))
    assert [Judgement(c, False, overturned=0.15).is_worse for c in (slight, large)] == [True, False]
