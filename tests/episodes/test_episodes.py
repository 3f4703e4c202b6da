import json
import math
from collections import Counter
from random import Random
from statistics import pstdev

import pytest
import torch

from masm_ray import MasmError
from masm_ray.encoders.hub import ENGLISH_ENCODER
from masm_ray.encoders.loading import pretrained_encoder
from masm_ray.episodes import names as names_module
from masm_ray.episodes.labelled import LabelledTexts, read_splits
from masm_ray.episodes.names import ClassNames
from masm_ray.episodes.sampling import HardSampler, Sampler
from masm_ray.episodes.shape import Shape, fit_shape
from masm_ray.records import Columns


def data_of(*sizes):
    return LabelledTexts(
        {f"c{c}": [f"{c} {n}" for n in range(size)] for c, size in enumerate(sizes)}
    )


@pytest.mark.parametrize("hard", [False, True])
def test_no_text_is_drawn_twice_and_every_target_is_the_querys_class(hard):
    rng = Random(0)
    for seed in range(20):
        shape = Shape(*(rng.randint(least, 4) for least in (2, 1, 1, 0)))
        data = data_of(*(shape.texts_per_class + rng.randrange(4) for _ in range(6)))
        geometry = (torch.randn(6, 3), torch.randn(len(data.texts), 3)) if hard else ()
        drawn = (HardSampler if hard else Sampler)(data.sizes, shape, seed, *geometry).draw(
            range(9)
        )
        examples, queries, unlabelled = (data.labels[rows] for rows in drawn.parts())
        assert all(
            len(set(row)) == len(row) for row in drawn.rows.tolist() + drawn.classes.tolist()
        )
        assert torch.equal(examples, drawn.classes.repeat_interleave(shape.shots, 1))
        assert torch.equal(queries, drawn.classes.gather(1, drawn.query_labels))
        assert (unlabelled[:, :, None] == drawn.classes[:, None]).any(2).all()


def test_the_order_of_queries_and_unlabelled_texts_says_nothing_of_their_classes():
    data = data_of(9, 9)
    drawn = Sampler(data.sizes, Shape(2, 1, 3, 3), 0).draw(range(2000))
    for rows in drawn.parts()[1:]:
        of_first_class = (data.labels[rows] == drawn.classes[:, :1]).float().mean(0)
        assert ((of_first_class - 0.5).abs() < 0.05).all()


def test_an_episode_depends_on_its_number_and_not_on_the_unlabelled_texts():
    plain, richer = (Sampler([20] * 7, Shape(3, 2, 4, extra), 5) for extra in (0, 6))
    assert torch.equal(plain.draw([7, 3]).rows[1], plain.draw(range(9)).rows[3])
    assert torch.equal(plain.draw([3]).rows, richer.draw([3]).rows[:, :18])
    assert not torch.equal(plain.draw([3]).rows, plain.draw([4]).rows)


def test_hard_episodes_follow_the_papers_two_softmaxes_of_standardised_distances():
    prototypes = torch.tensor([[0.0], [1], [3]])
    vectors = torch.tensor([[0.0], [0], [7], [1], [1], [3], [3]])
    drawn = HardSampler([3, 2, 2], Shape(2, 1, 1), 0, prototypes, vectors).draw(range(6000))
    after_first = drawn[drawn.classes[:, 0] == 0]
    near = 1 / (1 + math.exp((1 - 3) / pstdev([1, 3, 2])))
    assert (after_first.classes[:, 1] == 1).float().mean() == pytest.approx(near, abs=0.03)
    far = math.exp(7 / pstdev([0, 0, 7]))  # its odds, where the other two texts have 1
    far_drawn = (after_first.rows == 2).any(1).float().mean()
    assert far_drawn == pytest.approx(1 - 2 / (2 + far) / (1 + far), abs=0.01)


def test_hard_episodes_are_harder_than_uniform_ones_on_a_sentence_encoders_vectors():
    data = LabelledTexts.read("examples/en/history.csv", None, Columns(), 0, print)
    data = LabelledTexts({name: texts[:12] for name, texts in data.by_class.items()})
    encoder = pretrained_encoder(ENGLISH_ENCODER).for_inference()
    prototypes, vectors = encoder.embed(data.classes), encoder.embed(data.texts)
    to_own = (vectors - prototypes[data.labels]).norm(dim=1)
    basics = data.sizes, Shape(2, 1, 1), 0

    def hardness(sampler):
        drawn = sampler.draw(range(500))
        apart = (prototypes[drawn.classes[:, 0]] - prototypes[drawn.classes[:, 1]]).norm(dim=1)
        return torch.stack([-apart.mean(), to_own[drawn.rows].mean()])

    gain = hardness(HardSampler(*basics, prototypes, vectors)) - hardness(Sampler(*basics))
    # Unscaled distances gain under a tenth of a standard deviation.
    assert (gain / torch.stack([torch.pdist(prototypes).std(), to_own.std()]) > 0.4).all()


def test_queries_shrink_for_small_classes_and_ways_only_where_allowed():
    notes = []
    shape, kept = fit_shape(Shape(5, 5, 25), data_of(*[20] * 9, 6), "It", notes.append)
    assert (shape, len(kept.classes)) == (Shape(5, 5, 15), 9) and "'c9'" in notes[0]
    assert fit_shape(Shape(5, 1, 2), data_of(9, 9, 9), "It", print, min_ways=2)[0].ways == 3
    with pytest.raises(MasmError, match="needs 5 classes with at least 2 distinct texts each"):
        fit_shape(Shape(5, 1, 2), data_of(9, 9, 9, 9, 1), "It", print)


@pytest.mark.parametrize(
    ("splits", "cause"),
    [
        ({"train": ["Rent"], "test": [" rent"]}, "both train and test"),
        ({"train": ["rent", "tax"]}, "'tax', which has no texts"),
        ({"train": "rent"}, "must be a JSON object"),
        (["rent"], "must be a JSON object"),
    ],
)
def test_splits_that_would_leak_or_mislead_are_refused(tmp_path, splits, cause):
    (tmp_path / "s.json").write_text(json.dumps(splits))
    with pytest.raises(MasmError, match=cause):
        read_splits(tmp_path / "s.json", ["rent", "pay"])


def test_a_synonym_scores_six_tenths_similarity_and_four_tenths_frequency(monkeypatch):
    known = {"wages": {"wages": 1.0, "pay": 0.5, "take home": 0.25}}
    monkeypatch.setattr(names_module.wordnet, "synonyms", lambda w: known.get(w, {w: 1.0}))
    names = ClassNames(["the unpaid wages", "rent"], synonyms=True)
    texts = ["Pay pay, payroll: pay or pay", "my take-home", "wages wages of another class"]
    weights = names.weights_from(texts, torch.tensor([0, 0, 1]))
    found = Counter()
    for row, weight in zip(names.rows[0].flatten(), weights[0].flatten(), strict=True):
        found[names.phrases[row]] += float(weight)
    scores = {"wages": 0.6, "pay": 0.3 + 0.4, "take home": 0.15 + 0.4 / 4}
    expected = {word: score / sum(scores.values()) / 2 for word, score in scores.items()}
    assert dict(+found) == pytest.approx(expected | {"unpaid": 0.5})
