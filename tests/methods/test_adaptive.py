from dataclasses import replace

import torch
from torch.nn.functional import normalize

from masm_ray import FitConfig
from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.adaptive import Adaptive
from masm_ray.text.terms import as_arrow

CLASSES, WIDTH = 6, 48


def draw(seed):
    generator = torch.Generator().manual_seed(seed)
    centres = torch.randn(CLASSES, WIDTH, generator=generator)

    def records(each, noise=2.0, text=lambda label: "same words"):
        labels = torch.arange(CLASSES).repeat(each)
        vectors = centres[labels] + noise * torch.randn(len(labels), WIDTH, generator=generator)
        return Encoded(as_arrow([text(int(c)) for c in labels]), normalize(vectors)), labels

    return records


def accuracy(task, records, labels):
    method = Adaptive(WIDTH)
    return (method.adapt(task).score(records).argmax(1) == labels).float().mean()


def test_the_unlabelled_corpus_raises_accuracy():
    records = draw(0)
    examples, names, test = records(1), records(1)[0], records(100)
    without = accuracy(Task.of(*examples, names, records(0)[0]), *test)
    assert accuracy(Task.of(*examples, names, records(100)[0]), *test) > without + 0.08


def test_names_that_say_nothing_are_ignored_and_good_ones_help():
    records = draw(1)
    examples, none, test = records(4), records(0)[0], records(200)
    good = records(1, noise=0.3)[0]
    misleading = good.take(torch.arange(CLASSES).roll(1))
    blank = Encoded(good.texts, torch.zeros(CLASSES, WIDTH))
    plain = accuracy(Task.of(*examples, blank, none), *test)
    assert accuracy(Task.of(*examples, misleading, none), *test) > plain - 0.02
    assert accuracy(Task.of(*examples, good, none), *test) > plain + 0.03


def test_the_view_that_separates_the_examples_gets_the_weight():
    records = draw(2)
    worded = {"noise": 50, "text": lambda label: f"topic{label} dispute"}
    by_words = Task.of(*records(5, **worded), records(1, **worded)[0], records(20, **worded)[0])
    mixed = iter(torch.randint(6, (999,), generator=torch.Generator().manual_seed(0)).tolist())
    noisy = {"noise": 1, "text": lambda label: f"topic{next(mixed)} dispute"}
    by_vectors = Task.of(*records(5, **noisy), records(1, **noisy)[0], records(20, **noisy)[0])
    assert Adaptive(WIDTH).adapt(by_vectors).lsa_share < 0.3
    assert Adaptive(WIDTH).adapt(by_words).lsa_share > 0.5


def test_an_example_counts_by_its_weight():
    records = draw(4)
    (examples, labels), blank, test = records(4, noise=1), records(1, noise=50)[0], records(100, 1)
    wrong = torch.arange(len(labels)) >= CLASSES
    task = Task.of(examples, (labels + wrong) % CLASSES, blank, records(0)[0])
    assert accuracy(task, *test) < 0.3
    assert accuracy(replace(task, weights=torch.where(wrong, 0.01, 1)), *test) > 0.7


def test_corpus_scores_are_held_out_and_so_less_sure_than_the_fitted_scorer():
    records = draw(5)
    task = Task.of(*records(2), records(1)[0], records(30)[0])
    scorer, held_out = Adaptive(WIDTH).adapt_and_score(task, FitConfig())
    fitted = scorer.score(task.unlabelled)
    assert (held_out.argmax(1) == fitted.argmax(1)).float().mean() > 0.8
    assert held_out.amax(1).mean() < fitted.amax(1).mean()
