import torch
from torch.nn.functional import normalize

from masm_ray.classifier.cross_validation import held_out_scores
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
    return (method.score(method.adapt(task), records).argmax(1) == labels).float().mean()


def test_the_unlabelled_corpus_raises_accuracy():
    records = draw(0)
    examples, names, test = records(1), records(1)[0], records(100)
    without = accuracy(Task(*examples, names, records(0)[0]), *test)
    assert accuracy(Task(*examples, names, records(100)[0]), *test) > without + 0.08


def test_names_that_say_nothing_are_ignored_and_good_ones_help():
    records = draw(1)
    examples, none, test = records(4), records(0)[0], records(200)
    good = records(1, noise=0.3)[0]
    misleading = good.take(torch.arange(CLASSES).roll(1))
    blank = Encoded(good.texts, torch.zeros(CLASSES, WIDTH))
    plain = accuracy(Task(*examples, blank, none), *test)
    assert accuracy(Task(*examples, misleading, none), *test) > plain - 0.02
    assert accuracy(Task(*examples, good, none), *test) > plain + 0.03


def test_the_view_that_separates_the_examples_gets_the_weight():
    records = draw(2)
    worded = {"noise": 50, "text": lambda label: f"topic{label} dispute"}
    by_wording = Task(*records(5, **worded), records(1, **worded)[0], records(20, **worded)[0])
    mixed = iter(torch.randint(6, (999,), generator=torch.Generator().manual_seed(0)).tolist())
    noisy = {"noise": 1, "text": lambda label: f"topic{next(mixed)} dispute"}
    by_meaning = Task(*records(5, **noisy), records(1, **noisy)[0], records(20, **noisy)[0])
    assert Adaptive(WIDTH).adapt(by_meaning)["share"] < 0.3
    assert Adaptive(WIDTH).adapt(by_wording)["share"] > 0.5


def test_held_out_scores_do_not_know_the_examples_own_label():
    records = draw(3)
    task = Task(*records(10, noise=1000), records(1, noise=1000)[0], records(5, noise=1000)[0])
    method = Adaptive(WIDTH)
    state = method.adapt(task)
    assert (method.score(state, task.examples).argmax(1) == task.labels).float().mean() > 0.7
    scores, rows = held_out_scores(method, task, state)
    assert sorted(rows.tolist()) == list(range(len(task.labels)))
    assert (scores.argmax(1) == task.labels[rows]).float().mean() < 0.35
