"""Hierarchies, from paths and from a `parent` column."""

from random import Random

import pandas as pd
import pytest

from masm_ray import MasmError
from masm_ray.records import label_key
from tests.classifier.test_several_labels import read, saved

TREE = [
    ("Civil", "-"),
    ("Contract", "civil"),
    ("Lease", "Contract"),
    ("Other", "Civil>Contract"),
    ("Other", "Criminal"),
    ("Theft", "CRIMINAL"),
]
CLASSES = [
    "Civil > Contract > Lease",
    "Civil > Contract > Other",
    "Criminal > Other",
    "Criminal > Theft",
]


def table(rows):
    return pd.DataFrame(rows, columns=["label", "parent"])


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl", None])
def test_a_parent_column_names_classes_by_their_paths(tmp_path, suffix):
    labels = saved(tmp_path / f"a{suffix}", ("label", "parent"), *TREE) if suffix else table(TREE)
    assert read(None, None, labels).classes == CLASSES


@pytest.mark.parametrize("seed", range(20))
def test_any_tree_in_any_order_gives_its_leaves(seed):
    rng, paths = Random(seed), [("n0",), ("n1",)]
    for number in range(2, 25):
        paths.append((*rng.choice([(), *paths]), f"n{number}"))
    rows = [(p[-1], rng.choice([" > ", "＞"]).join(p[rng.choice([0, -2]) : -1])) for p in paths]
    rng.shuffle(rows)
    leaves = [path for path in paths if not any(other[:-1] == path for other in paths)]
    found = read([(path[-1], path[-1]) for path in leaves], None, table(rows))
    assert [row.labels for row in found.rows] == [(" > ".join(path),) for path in leaves]
    assert len(found.classes) == len(leaves)


def test_examples_may_give_a_path_its_end_or_an_inner_node():
    labels = ["lease", "Contract > Other", "Criminal＞Other", "Contract", "New"]
    found = read([(label, label) for label in labels], None, table(TREE))
    wanted = [*CLASSES[:3], "Civil > Contract", "New"]
    assert [row.labels[0] for row in found.rows] == wanted
    assert found.classes == sorted([*wanted, "Criminal > Theft"])


def test_an_ambiguous_name_lists_its_choices_unless_a_parent_settles_it(tmp_path):
    rows = [("text", "label", "parent"), ("a", "Other", "Criminal"), ("b", "Other", "Civil")]
    for given in (saved(tmp_path / "a.csv", *rows), pd.DataFrame(rows[1:], columns=rows[0])):
        assert [row.labels[0] for row in read(given, None, table(TREE)).rows] == CLASSES[2:0:-1]
    path = saved(tmp_path / "b.csv", *rows, ("secret", "Other", ""))
    with pytest.raises(MasmError, match=f"Line 4 .*'{CLASSES[1]}' or '{CLASSES[2]}'"):
        read(path, None, table(TREE))


def test_a_parent_column_of_the_examples_makes_no_hierarchy(tmp_path):
    rows = [("text", "label", "parent"), ("a", "x", "mother"), ("b", "y", "father")]
    assert read(saved(tmp_path / "a.csv", *rows), None).classes == ["x", "y"]
    assert read(saved(tmp_path / "b.csv", *rows), None, parent="product").classes == ["x", "y"]


def test_a_short_name_beside_paths_is_the_child_unless_it_is_listed():
    pairs, notices = [("a", "A > x"), ("b", "A > y"), ("c", "x"), ("d", "A")], []
    assert read(pairs, None, notices=notices).classes == ["A", "A > x", "A > y"]
    assert len(notices) == 1 and "'x' is read as 'A > x'" in notices[0]
    assert read(pairs, None, ["x"]).classes == ["A", "A > x", "A > y", "x"]


def test_a_parent_is_spelled_in_one_way():
    assert label_key("A>B") == label_key("a > b") == label_key("A＞B")
    labels = ["Debt  collection>x", "debt collection ＞ y > z", "DEBT COLLECTION > X", "over > $5"]
    assert read([(label, label) for label in labels], None).classes == [
        "Debt collection > x",
        "Debt collection > y > z",
        "over > $5",
    ]


def test_a_second_file_may_describe_classes_by_their_short_names(tmp_path):
    tree = saved(tmp_path / "a.csv", ("label", "parent"), *TREE)
    more = saved(tmp_path / "b.csv", ("label", "description"), ("theft", "Taking things"))
    assert read(None, None, [tree, more]).described_names == dict(
        zip(CLASSES, [None, None, None, "Taking things"], strict=True)
    )


def test_a_child_may_be_named_like_its_parent():
    found = read([("a", "Card")], None, table([("Card", "Card"), ("Fees", "Card")]))
    assert found.classes == ["Card > Card", "Card > Fees"]


def test_a_list_drops_a_label_that_another_implies():
    found = read([("a", ["Civil", "Lease", "Theft"]), ("b", "Theft")], None, table(TREE))
    assert found.rows[0].labels == (CLASSES[0], CLASSES[3])
    assert found.classes == CLASSES
    assert read([("a", "Lease, Theft")], True, table(TREE)).rows == found.rows[:1]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([("a", "b"), ("b", "c"), ("c", "a")], "cycle: 'a' is under 'b' is under 'c' is under 'a'"),
        ([("a", "a"), ("b", "")], "cycle: 'a' is under 'a'"),
        ([("a", "x"), ("a", "y"), ("b", "a")], "parent 'a' may mean 'x > a' or 'y > a'"),
        ([("< 500", "Claims"), ("b", "")], "read as a comparison"),
    ],
)
def test_a_faulty_tree_is_refused(rows, cause):
    with pytest.raises(MasmError, match=cause):
        read(None, None, table(rows))
