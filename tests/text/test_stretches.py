from random import Random

import numpy as np
import pytest

from masm_ray.text.lexicon import Lexicon
from masm_ray.text.stretches import SHINGLE_TOKENS, repeated_stretches, unfamiliar_edges
from masm_ray.text.terms import as_arrow, hash_table
from masm_ray.text.tokens import Tokens

FOOTER = "This message is confidential and meant for the addressee alone, so please delete it now."
CHINESE = "本邮件及其附件含有保密信息，仅供指定收件人使用，请勿转发或复制。"


def without_passage(passage, texts):
    shingles = Tokens.of(as_arrow([passage])).shingles(SHINGLE_TOKENS)[: 1 - SHINGLE_TOKENS]
    tokens = Tokens.of(as_arrow(["skipped", *texts])[1:])
    return tokens.without(repeated_stretches(tokens, hash_table(shingles))).to_pylist()


@pytest.mark.parametrize("passage", [FOOTER, CHINESE])
def test_a_known_passage_is_cut_wherever_it_stands_but_never_the_whole_text(passage):
    texts = {
        f"Où est mon café? {passage}": "Où est mon café?",
        f"{passage}\n\n房东不退押金": "房东不退押金",
        f"one {passage} two {passage.upper().replace(' ', chr(10))}": "one two",
        f"rent {passage[:22]}": f"rent {passage[:22]}",
        passage: passage,
        "": "",
        "?!": "?!",
    }
    assert without_passage(passage, list(texts)) == list(texts.values())


def test_a_passage_split_between_two_records_is_in_neither():
    texts = [f"rent {FOOTER[:46]}", f"{FOOTER[46:]} wages"]
    assert without_passage(FOOTER, texts) == texts


def test_cutting_any_stretches_leaves_exactly_the_other_tokens():
    rng = Random(0)
    for _ in range(200):
        texts = ["".join(rng.choices("ab é租😀.\n𠀀", k=rng.randrange(30))) for _ in range(5)]
        tokens = Tokens.of(as_arrow(texts))
        cuts = [
            (row, *sorted(rng.sample(range(first, end + 1), 2)))
            for row, (first, end) in enumerate(zip(tokens.starts, tokens.starts[1:], strict=False))
            if end > first and rng.random() < 0.7
        ]
        left = tokens.without(np.array(cuts, np.int64).reshape(-1, 3))
        left.validate(full=True)
        gone = [at for _, first, end in cuts for at in range(first, end)]
        assert Tokens.of(left).stems.tolist() == np.delete(tokens.stems, gone).tolist()


def test_an_unfamiliar_edge_is_cut_at_its_sentence_if_the_rest_is_familiar():
    own = "My landlord kept the deposit."
    lexicon = Lexicon.fit(as_arrow([own, "this message"]), 100, min_texts=1)
    kept = [f"{own} Sent from my phone.", FOOTER, f"{own * 12} {FOOTER}", "a b", ""]
    tokens = Tokens.of(as_arrow([f"{own} {CHINESE}", f"{FOOTER} {own}", *kept]))
    trimmed = tokens.without(unfamiliar_edges(tokens, lexicon, 0.4))
    assert trimmed.to_pylist() == [own, own, *kept]
