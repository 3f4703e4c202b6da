"""Cross-validation, the novelty detector, and the teacher's saved form."""

import numpy as np
import pytest
import torch

from masm_ray import Classifier, FitConfig
from masm_ray.classifier.cross_validation import cross_validate
from masm_ray.classifier.novelty import NoveltyDetector
from masm_ray.classifier.teacher import Teacher
from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.adaptive import Adaptive
from masm_ray.methods.avg import Avg
from tests.methods.test_adaptive import CLASSES, WIDTH, draw
from tests.toy import toy_model, toy_pairs


def test_held_out_scores_do_not_know_the_examples_own_label():
    records, method = draw(3), Adaptive(WIDTH)
    task = Task.of(*records(10, noise=1000), records(1, noise=1000)[0], records(5, noise=1000)[0])
    scorer, everyone = method.adapt(task), list(range(len(task.labels)))
    assert (scorer.score(task.examples).argmax(1) == task.labels).float().mean() > 0.7
    held_out = cross_validate(method, scorer, task, everyone, FitConfig())
    assert sorted(held_out.rows) == everyone
    assert held_out.is_right.mean() < 0.35


def test_only_testable_examples_are_held_out_and_no_more_than_needed():
    records, method = draw(3), Avg(WIDTH)
    task = Task.of(*records(10), records(1)[0], records(0)[0])
    config = FitConfig(held_out_examples=10)
    held_out = cross_validate(method, method.adapt(task), task, list(range(30)), config)
    assert len(held_out) == 12 and held_out.rows.max() < 30
    assert held_out.targets.sum(0).tolist() == [2] * CLASSES


@pytest.mark.parametrize("corpus_per_class", [0, 2, 40])
def test_the_detector_finds_a_class_without_examples_and_what_is_like_nothing(corpus_per_class):
    records = draw(6)
    (examples, labels), (test, truth) = records(8, noise=0.7), records(50, noise=0.7)
    known, names = (labels < CLASSES - 1).nonzero()[:, 0], records(1, noise=0.7)[0]
    corpus = records(corpus_per_class, noise=0.7)[0]
    task = Task.of(examples.take(known), labels[known], names.take(torch.arange(5)), corpus)
    scorer = Avg(WIDTH).adapt(task)
    detector = NoveltyDetector.fit(scorer, task, FitConfig())
    (novel_class, out_of_domain, _), is_new = (
        detector.score(scorer, test),
        truth.numpy() == CLASSES - 1,
    )
    assert np.mean(novel_class[is_new] > 0) > 0.9 > 0.1 > np.mean(novel_class[~is_new] > 0)
    assert np.mean(out_of_domain[~is_new] > 0) < 0.02
    assert np.mean(detector.score(scorer, draw(7)(50)[0])[1] > 0) > 0.8


@pytest.mark.parametrize("corpus", [None, [text for text, _ in toy_pairs(10, seed=1)]])
def test_a_teacher_comes_back_from_its_arrays(corpus):
    teacher = Classifier.fit(toy_pairs(3), corpus, model=toy_model()).teacher
    copy = Teacher.from_arrays(teacher.model, teacher.to_arrays())
    assert (copy.scorer.class_axes is None) == (corpus is None)
    assert copy.calibrator == teacher.calibrator
    records = Encoded.by(teacher.model.encoder, [text for text, _ in toy_pairs(5, 6, seed=2)])
    for name in ("scores", "novel_class", "out_of_domain"):
        np.testing.assert_array_equal(
            *(getattr(t.evidence(records), name) for t in (copy, teacher))
        )
