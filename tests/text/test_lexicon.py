import re
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from masm_ray.text.class_names import describe_class
from masm_ray.text.lexicon import Lexicon
from masm_ray.text.terms import as_arrow, document_frequencies

quick = settings(max_examples=60, deadline=None, derandomize=True)
PIECES = [*"abAé1 .\n租金，𠮷😀", "rent", "lease"]


def terms_of(text):
    return document_frequencies(as_arrow([text]))[0].tolist()


def reference_terms(text):
    tokens = re.findall(r"[a-zé0-9]+|[租金𠮷]", text.lower())
    stems = [token[:5] for token in tokens]
    pairs = [f"{left} {right}" for left, right in pairwise(stems)]
    return stems + pairs + [token for token in tokens if len(token) > 5]


@quick
@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join), min_size=1, max_size=8))
def test_vectors_have_the_dot_products_of_scikit_learns_tf_idf(texts):
    texts = [*texts, "a"]
    ours = Lexicon.fit(as_arrow(texts), 1000, min_texts=1).vectors(as_arrow(texts))
    theirs = TfidfVectorizer(analyzer=reference_terms, sublinear_tf=True).fit_transform(texts)
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


@quick
@given(st.lists(st.text(), min_size=2, max_size=8), st.integers(1, 150))
@example(["late rent, late pay", "rent is late"], 3)
@example(["late rent, late pay", "rent is late"], 7)
@example(["late rent, late pay", "rent is late"], 38)
@example(["late rent, late pay", "rent is late"], 130)
def test_projecting_a_slice_equals_multiplying_its_vectors(texts, width):
    lexicon = Lexicon.fit(as_arrow(texts), 1000, min_texts=1)
    weights = np.random.default_rng(0).standard_normal((len(lexicon), width), np.float32)
    projected, _ = lexicon.project(as_arrow(texts)[1:], weights)
    np.testing.assert_allclose(projected, lexicon.vectors(as_arrow(texts[1:])) @ weights, atol=1e-5)


@pytest.mark.parametrize(
    ("typed", "plain"),
    [("ＲＥＮＴ　１２", "rent 12"), ("Didn’t PAY!", "didn't pay"), ("拖欠，工资。", "拖欠工资")],
)
def test_case_width_and_punctuation_change_no_term(typed, plain):
    assert terms_of(typed) == terms_of(plain)


def test_hashes_stay_those_that_saved_classifiers_hold():
    assert terms_of("rent 租") == [3750162617413935972, 7519895994699075873, 14591930844114846539]


def test_coverage_is_the_share_of_known_terms_and_nan_without_words():
    lexicon = Lexicon.fit(as_arrow(["late rent"]), 10, min_texts=1)
    texts = as_arrow(pa.chunked_array([["late rent", "late pay"], ["?!", None]]))
    _, coverage = lexicon.project(texts, np.ones((3, 1), np.float32))
    np.testing.assert_allclose(coverage, [1, 1 / 3, np.nan, np.nan])


def test_joined_class_names_are_read_as_words():
    assert describe_class("unpaid_wages") == "unpaid wages"
    assert describe_class("UnpaidWages", "Pay is owed.") == "Unpaid Wages: Pay is owed."
