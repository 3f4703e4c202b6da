import re
from dataclasses import asdict, fields, replace
from pathlib import Path

import numpy as np
import pytest

from masm_ray import LLM, Classifier, FitConfig, MasmError
from masm_ray.cli import main
from masm_ray.llm.prompts import NONE_OF_THESE
from tests.llm.stand_in import expert, stand_in
from tests.toy import toy_model, toy_pairs, write_rows

ROOT = Path(__file__).parents[2]
EXAMPLES, CORPUS = toy_pairs(6), [text for text, _ in toy_pairs(30, 5, seed=1)]
# A third of the records have a footer, and some that are asked about have a new one.
CORPUS[::3] = [
    f"{text} {n}. {' '.join(['sent from the portal'] * 5)}" for n, text in enumerate(CORPUS[::3])
]
ASKED = CORPUS + [f"{text}. {' '.join(['never seen before'] * 5)}" for text in CORPUS[1::9]]
# These take effect only in a fit unlike the toy one, unless they move far.
OTHER_VALUES = {
    "sample_records": 110,
    "sample_bytes": 2_000,
    "min_corpus_records": 200,
    "lsa_terms": 50,
    "lsa_dimensions": 8,
    "lsa_full_coverage": 2,
    "few_and_many": (2, 8),
    "landmarks": (20, 50),
    "ridge_penalty": (1, 1),
    "held_out_examples": 5,
    "reference_records": 50,
    "reference_examples": 21,
    "max_neighbours": 2,
    "min_neighbours": 15,
    "unrelated_similarity": 0.99,
    "student_terms": 50,
    "student_epochs": 50,
    "held_out_records": 40,
    "tolerated_loss": 1,
    "min_deferral_cost": 1,
    "max_deferral_cost": 0,
    "min_sample_records": 1,
    "review_below_confidence": 1,
    "boilerplate_share": 1,
    "new_edge_familiarity": 0,
    "more_records_from_loss": 1,
    "student_records": 130,
    "weak_match_share": 0,
    "labeller_checks": 5,
    "tolerated_loss_with_llm": 1,
}
# A base at which each of these limits binds.
MORE_RECORDS = {"sample_records": 120, "more_records_from_loss": 0}
BASES = {
    "more_records_from_loss": MORE_RECORDS,
    "student_records": MORE_RECORDS,
    **{
        key: {"skew_threshold": 0.01}
        for key in ("skew_threshold", "prior_weight_in_training", "prior_weight_in_answers")
    },
    "min_sample_records": {"sample_bytes": 2_000},
    "regret_discount": {"student_terms": 45},
    "tolerated_loss": {"student_terms": 45, "tolerated_loss": 0},
    "tolerated_loss_with_llm": {"student_terms": 45, "tolerated_loss_with_llm": 0},
    "min_deferral_cost": {"student_terms": 45, "max_deferral_cost": 1, "min_deferral_cost": 0},
    "max_deferral_cost": {"student_terms": 45, "min_deferral_cost": 1, "max_deferral_cost": 1},
}
SEVERAL = [*EXAMPLES, ("topica0 topicb0 topica1 topicb1", ["topica", "topicb"])]
NESTED = [(text, f"{label < 'topicc'} > {label}") for text, label in EXAMPLES]
OTHER_EXAMPLES = {
    "accuracy_per_agreement": {label: [] for _, label in EXAMPLES},
    "label_set_inverse_temperature": SEVERAL,
    "label_from_confidence": SEVERAL,
    "sibling_inverse_temperature": NESTED,
    "parent_sharpening": NESTED,
}

WITH_A_LANGUAGE_MODEL = {
    "invented_weight",
    "model_label_weight",
    "model_label_prior_weight",
    "labeller_checks",
    "labelling_rounds",
    "tolerated_loss_with_llm",
}


def never_declining(request):
    """The records that a fit asks about are mostly of the topic that has no class."""
    return (
        {"class": "topica"} if (reply := expert(request)).get("class") == NONE_OF_THESE else reply
    )


def outcome(config, examples=EXAMPLES, llm=None):
    fitted = Classifier.fit(examples, CORPUS, model=toy_model(), config=config, llm=llm)
    return [
        fitted.predict(ASKED, effort, 2) for effort in ("balanced", "thorough")
    ], fitted.deferral


@pytest.fixture(scope="module")
def by_default():
    return outcome(FitConfig())


@pytest.mark.parametrize("name", [field.name for field in fields(FitConfig)])
def test_every_setting_changes_the_classifier(name, by_default, tmp_path):
    base = FitConfig(**BASES.get(name, {}))
    halved = np.multiply(getattr(base, name), 0.5)
    other = OTHER_VALUES.get(name, halved.astype(np.asarray(getattr(base, name)).dtype).tolist())
    configs = base, replace(base, **{name: other})
    if name in WITH_A_LANGUAGE_MODEL:
        outcomes = []
        for config in configs:
            with stand_in(never_declining) as server:
                llm = LLM(server.url, "m", labels=30, replies=tmp_path / str(len(outcomes)))
                outcomes.append((outcome(config, llm=llm), len(server.requests)))
    elif name in OTHER_EXAMPLES:
        outcomes = [outcome(config, OTHER_EXAMPLES[name]) for config in configs]
    else:
        outcomes = [outcome(base) if name in BASES else by_default, outcome(configs[1])]
    assert outcomes[0] != outcomes[1]


def test_the_manual_lists_every_setting_with_its_default():
    rows = re.findall(r"^\| `(\w+)` \| ([^|]+) \|", (ROOT / "docs/config.md").read_text(), re.M)
    listed = {name: [float(n.replace(",", "")) for n in value.split(", ")] for name, value in rows}
    assert listed == {name: np.ravel(value).tolist() for name, value in asdict(FitConfig()).items()}


def test_settings_given_to_masm_fit_are_saved_and_decide_the_status(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy_model().save("model")
    write_rows(Path("examples.jsonl"), [{"text": text, "label": label} for text, label in EXAMPLES])
    settings = ["--set", "review_below_confidence=1", "--set", "landmarks=[10,20]"]
    with pytest.raises(SystemExit, match="0"):
        main(["fit", "examples.jsonl", "--model", "model", "--out", "classifier", *settings])
    loaded = Classifier.load("classifier")
    assert loaded.config == FitConfig(review_below_confidence=1, landmarks=(10, 20))
    assert len(loaded.teacher.scorer.head.landmarks) < 20
    assert "ok" not in loaded.predict(CORPUS)["status"].to_pylist()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"folds": 1}, "folds is wrong.*greater than or equal to 2"),
        ({"student_epochs": 2.5}, "student_epochs is wrong.*integer"),
        ({"name_weight": float("nan")}, "name_weight is wrong"),
        ({"landmarks": 600}, "landmarks is wrong.*tuple"),
        ({"few_and_many": (5, 5)}, "smaller number first"),
    ],
)
def test_a_bad_setting_is_named_before_anything_is_read(settings, cause):
    with pytest.raises(MasmError, match=cause):
        Classifier.fit("no such file.csv", config=FitConfig(**settings))
    with pytest.raises(MasmError, match="no setting epochs"):
        FitConfig.checked({"epochs": 3})
