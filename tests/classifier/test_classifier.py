import pickle
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from masm_ray import Classifier, Effort, MasmError
from masm_ray.encoders.hub import MULTILINGUAL_ENCODER
from tests.conftest import EXAMPLES, column

RECORDS = column("en/records.csv", "text")
TWO_CLASSES = {"rent": ["My landlord kept the deposit."], "wages": ["I was not paid in May."]}


def labels(classifier, texts, effort="balanced"):
    return classifier.predict(texts, effort)["label"].to_pylist()


def share_right(classifier, language, effort):
    predicted = labels(classifier, column(f"{language}/records.csv", "text"), effort)
    return np.mean(np.array(predicted) == column(f"{language}/answers.csv", "label"))


@pytest.mark.parametrize("effort", Effort)
def test_it_sorts_the_english_sample(classifier, effort):
    assert share_right(classifier, "en", effort) > 0.8


def test_it_picks_the_multilingual_encoder_for_chinese_and_says_so():
    said = []
    files = (EXAMPLES / "zh" / name for name in ("examples.csv", "records.csv", "labels.csv"))
    classifier = Classifier.fit(*files, report=said.append)
    assert MULTILINGUAL_ENCODER in said[0]
    assert min(share_right(classifier, "zh", effort) for effort in Effort) > 0.8


def test_balanced_defers_only_uncertain_records_to_the_teacher(classifier):
    texts = [*column("en/examples.csv", "text"), "Proprietor withholds surety"]
    answerers = {e: classifier.predict(texts, e)["answered_by"].to_pylist() for e in Effort}
    assert set(answerers["fast"]) == {"student"}
    assert set(answerers["thorough"]) == {"teacher"}
    assert answerers["balanced"][-1] == "teacher"
    assert answerers["balanced"].count("student") > 18


def test_without_a_corpus_the_untested_student_is_not_relied_on():
    classifier = Classifier.fit(TWO_CLASSES, labels=["traffic accident"])
    answers = classifier.predict(["A van hit my bicycle.", "My boss owes me a month's salary."])
    assert answers["label"].to_pylist() == ["traffic accident", "wages"]
    assert set(answers["answered_by"].to_pylist()) == {"teacher"}


def test_names_and_descriptions_alone_are_enough():
    described = {"A": "The landlord keeps the rent deposit", "B": "The employer pays no wages"}
    classifier = Classifier.fit({}, labels=described)
    assert labels(classifier, ["My salary is late.", "The letting agent kept my bond."]) == [
        "B",
        "A",
    ]


@pytest.mark.parametrize("effort", Effort)
def test_a_record_gets_the_same_answer_alone_and_in_any_batch(classifier, effort):
    together = classifier.predict(RECORDS, effort)
    alone = pa.concat_tables(classifier.predict([text], effort) for text in RECORDS)
    backwards = classifier.predict(RECORDS[::-1], effort)[::-1]
    # Rounding may carry a figure across a threshold that it all but touches.
    margins = [
        together["confidence"].to_numpy() - classifier.config.review_below_confidence,
        together["novelty"].to_numpy() - classifier.config.review_from_novelty,
        together["novelty"].to_numpy() - classifier.config.unknown_from_novelty,
    ]
    clear = np.abs(margins).min(0) > 0.02
    for other in (alone, backwards):
        assert other["status"].filter(clear) == together["status"].filter(clear)
        for name in ("label", "answered_by"):
            assert other[name] == together[name]
        for name in ("confidence", "novelty"):
            np.testing.assert_allclose(other[name], together[name], atol=0.02)


@pytest.mark.parametrize("effort", Effort)
def test_the_end_of_a_long_judgment_decides(classifier, effort):
    opening = "The hearing was opened and those present were identified. " * 40
    examples = list(zip(*(column("en/examples.csv", c) for c in ("text", "label")), strict=True))
    for wanted in ("unpaid wages", "traffic accident"):
        facts = " ".join(text for text, label in examples if label == wanted)
        assert labels(classifier, [opening + facts * 3], effort) == [wanted]


@pytest.mark.parametrize("effort", Effort)
def test_a_text_without_words_or_past_the_limit_gets_no_label(classifier, effort):
    texts = ["", None, " \n", "?!", "rent " * 200_001, RECORDS[0]]
    *refused, last = classifier.predict(texts, effort).to_pylist()
    nothing = dict.fromkeys(["label", "confidence", "novelty", "answered_by"]) | {
        "status": "rejected"
    }
    assert refused == [nothing] * 5
    assert last["status"] == "ok"
    assert 1 / 6 <= last["confidence"] <= 1
    assert classifier.predict([], effort).num_rows == 0


def test_the_same_inputs_and_seed_give_the_same_classifier():
    versions = [Classifier.fit(TWO_CLASSES, RECORDS, seed=seed).version for seed in (0, 0, 1)]
    assert versions[0] == versions[1] != versions[2]


def test_loading_or_pickling_changes_no_answer(classifier, classifier_path):
    for copy in (Classifier.load(classifier_path), pickle.loads(pickle.dumps(classifier))):
        assert copy.version == classifier.version
        for effort in Effort:
            assert copy.predict(RECORDS, effort) == classifier.predict(RECORDS, effort)


def test_the_saved_folder_holds_no_pickle_and_no_corpus_text(classifier_path):
    files = [file for file in classifier_path.rglob("[!.]*") if file.is_file()]
    assert {file.suffix for file in files} == {".json", ".safetensors"}
    secrets = [text[:30].encode() for text in RECORDS]
    assert not [file for file in files if any(secret in file.read_bytes() for secret in secrets)]


def test_it_loads_without_the_hub_and_fast_effort_without_torch(classifier_path, tmp_path):
    program = f"""
import os, sys
os.environ.update(HF_HOME={str(tmp_path)!r}, HF_HUB_OFFLINE="1")
from masm_ray import Classifier
classifier = Classifier.load({str(classifier_path)!r})
classifier.predict(["My employer has not paid my wages"], "fast")
assert "torch" not in sys.modules
print(classifier.predict(["My employer has not paid my wages"], "thorough")["label"][0])
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.strip() == "unpaid wages"


def test_a_loaded_classifier_outlives_the_replacement_of_its_folder(classifier, tmp_path):
    classifier.save(tmp_path)
    loaded = Classifier.load(tmp_path)
    for extra in ("noise", "debt"):
        Classifier.fit(TWO_CLASSES, labels=[extra]).save(tmp_path)
    assert Classifier.load(tmp_path).classes == ["debt", "rent", "wages"]
    assert labels(loaded, RECORDS, "thorough") == labels(classifier, RECORDS, "thorough")


def test_examples_that_share_no_word_still_fit():
    classifier = Classifier.fit([("landlord", "home"), ("employer", "job")])
    assert labels(classifier, ["tenant", "salary"]) == ["home", "job"]


@pytest.mark.parametrize(
    ("examples", "cause"),
    [
        ([("a", "Rent"), ("b", " rent ")], "only one class, 'Rent'"),
        ([], "have none"),
        ([("a", "rent"), ("b", " ")], "empty label"),
        (["just a text"], r"\(text, label\) pairs"),
        ({f"class {n}": [] for n in range(2001)}, "2,001 classes, and the limit is 2,000"),
    ],
)
def test_unusable_examples_are_refused_with_the_cause(examples, cause):
    with pytest.raises(MasmError, match=cause):
        Classifier.fit(examples)


def test_an_unknown_effort_is_refused(classifier):
    with pytest.raises(MasmError, match="fast, balanced, thorough"):
        classifier.predict(["text"], "quick")
