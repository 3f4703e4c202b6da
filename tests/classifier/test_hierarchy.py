import numpy as np
import pyarrow as pa
import pytest

from masm_ray import Classifier, Effort, MasmError
from masm_ray.classifier.hierarchy import Hierarchy, restricted
from masm_ray.text.class_names import ancestors, class_path
from tests.toy import TOPICS, toy_model, toy_pairs

NAMES = [
    "civil > contract > sale",
    "civil > contract > other",
    "civil > tort",
    "criminal > theft",
    "criminal > other",
    "tax",
]
NAME_OF = dict(zip(TOPICS, NAMES, strict=False))
EXAMPLES = [(text, NAME_OF[topic]) for text, topic in toy_pairs(5, 6)]
CORPUS = [text for text, _ in toy_pairs(30, 6, seed=1)]
TEXTS, TRUTH = zip(*((t, NAME_OF[topic]) for t, topic in toy_pairs(10, 6, seed=2)), strict=True)


@pytest.fixture(scope="module")
def classifier():
    return Classifier.fit(EXAMPLES, CORPUS, model=toy_model())


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("a > b > c", ("a", "b", "c")),
        ("合同纠纷＞买卖", ("合同纠纷", "买卖")),
        ("a>b", ("a", "b")),
        *((name, (name,)) for name in ["a -> b", "age >= 18", "loss > $500", "<none> x", "> a"]),
    ],
)
def test_only_a_separator_parts_levels(name, path):
    assert class_path(name) == path


@pytest.mark.parametrize("effort", Effort)
def test_the_parent_is_that_of_the_label_and_at_least_as_sure(classifier, effort):
    assert classifier.parents == ["civil", "civil > contract", "criminal"]
    answers = classifier.predict([*TEXTS, ""], effort).to_pylist()
    assert answers.pop()["parent_confidence"] is None
    assert np.mean([row["label"] == true for row, true in zip(answers, TRUTH, strict=True)]) > 0.9
    for row, shares in zip(answers, classifier.predict_proba(TEXTS, effort), strict=True):
        assert row["parent"] == (ancestors(row["label"]) or [None])[-1]
        if row["parent"] is None:
            assert row["parent_confidence"] is None
        else:
            assert row["confidence"] <= row["parent_confidence"] <= 1
        assert row["confidence"] == shares[classifier.classes.index(row["label"])]


def test_a_record_between_two_siblings_is_sure_of_their_parent_only(classifier):
    (row,) = classifier.predict("topicd0 topice0 topicd1 topice1 filler1", "thorough").to_pylist()
    assert (row["parent"], row["status"]) == ("criminal", "review")
    assert row["parent_confidence"] > row["confidence"] + 0.2


def test_a_class_is_no_sibling_of_its_siblings_children():
    assert Hierarchy(NAMES).families.tolist() == [0, 0, 2, 3, 3, 5]


def test_siblings_together_outweigh_a_likelier_class():
    shares = np.array([[0.25, 0.2, 0.2, 0.3, 0.02, 0.03], [0, 0, 0.3, 0.1, 0.2, 0.4]], np.float32)
    assert Hierarchy(NAMES).best_classes(shares).tolist() == [0, 5]


@pytest.mark.parametrize("effort", Effort)
@pytest.mark.parametrize(
    ("parent", "allowed"),
    [
        ("criminal", NAMES[3:5]),
        (" CIVIL ", NAMES[:3]),
        ("civil>contract", NAMES[:2]),
        ("contract", NAMES[:2]),
        ("tax", NAMES[5:]),
    ],
)
def test_a_known_parent_restricts_the_answer(classifier, effort, parent, allowed):
    rows = classifier.predict(TEXTS, effort, 4, parents=[parent] * len(TEXTS)).to_pylist()
    for row in rows:
        ranked = [row["label"], row["label_2"], row["label_3"], row["label_4"]]
        assert sorted(filter(None, ranked)) == sorted(allowed)
    right = [row["label"] == true for row, true in zip(rows, TRUTH, strict=True) if true in allowed]
    assert np.mean(right) > 0.85


def test_a_record_forced_under_a_parent_that_it_is_unlike_is_not_ok(classifier):
    texts = [text for text, true in zip(TEXTS, TRUTH, strict=True) if true.startswith("civil")]
    statuses = classifier.predict(texts, parents=["tax"] * len(texts))["status"].to_pylist()
    assert "ok" not in statuses


def test_a_blank_parent_changes_nothing_and_a_strange_one_is_unknown(classifier):
    parents, free = [None, " ", "maritime"], classifier.predict(TEXTS[:3]).to_pylist()
    rows = classifier.predict(pa.table({"text": TEXTS[:3], "parent": parents})).to_pylist()
    assert rows[:2] == free[:2]
    assert (rows[2]["label"], rows[2]["status"]) == (free[2]["label"], "unknown")
    assert classifier.unknown_parents(parents).tolist() == [False, False, True]
    with pytest.raises(MasmError, match="3 texts, but 1 parents"):
        classifier.predict(TEXTS[:3], parents=["tax"])


def test_parents_follow_their_records_to_the_teacher(classifier):
    parents = ["criminal", "civil", "tax"] * 1_000
    texts = ["topica0 filler1", "", "topicd1"] * 1_000
    labels = classifier.predict(texts, "thorough", parents=parents)["label"].to_pylist()
    assert all(x is None or x.startswith(p) for x, p in zip(labels, parents, strict=True))


def test_several_labels_may_be_nested():
    both = [(f"topica{n} topica0 topicd{n} topicd0", [NAMES[0], NAMES[3]]) for n in range(3)]
    fitted = Classifier.fit(EXAMPLES + both, CORPUS, model=toy_model())
    texts = ["topica1 topica2 topicd1 topicd2"] * 2
    free, bound = fitted.predict(texts, parents=[None, "criminal"]).to_pylist()
    assert sorted(free["labels"]) == [NAMES[0], NAMES[3]]
    assert (bound["labels"], bound["parent"]) == ([NAMES[3]], "criminal")


@pytest.mark.parametrize("seed", range(10))
def test_in_any_tree_the_answer_is_right_at_the_most_levels(seed):
    rng = np.random.default_rng(seed)
    paths = {tuple(rng.choice([*"abc"], rng.integers(1, 5)).tolist()) for _ in range(15)}
    paths = sorted(paths)
    tree = Hierarchy([" > ".join(path) for path in paths])
    shares = rng.dirichlet(np.ones(len(paths)), 20).astype(np.float32)
    allowed = rng.random(shares.shape) < 0.5
    allowed[:, 0] = True
    shares = restricted(shares, allowed)
    assert shares.sum(1) == pytest.approx(1, abs=1e-5)
    for row, best in zip(shares, tree.best_classes(shares), strict=True):
        levels = [
            [sum(a[:n] == b[:n] for n in range(1, max(map(len, paths)) + 1)) for a in paths]
            for b in paths
        ]
        expected = np.array(levels) @ row * (row > 0)
        assert row[best] > 0 and expected[best] == pytest.approx(expected.max(), abs=1e-5)
