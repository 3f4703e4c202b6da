"""Active learning with a language model as the labeller."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
import torch
from torch.nn.functional import normalize

from masm_ray.classifier.agreement import TwoViews
from masm_ray.classifier.consultant import Consultant, labels_of
from masm_ray.classifier.examples import Example, ExampleSet, Label
from masm_ray.classifier.fitting import TaskEncoder
from masm_ray.classifier.origin_weights import Weigher
from masm_ray.classifier.quality import wilson_interval
from masm_ray.classifier.suggestion import margins
from masm_ray.config import FitConfig
from masm_ray.episodes.task import Task
from masm_ray.notices import give_notice
from masm_ray.records import Origin

_NEAR_COPY = 0.95
_ENOUGH_TO_JUDGE = 50
_KINDS = {Origin.INVENTED: "invented", Origin.MODEL: "model-labelled"}


@torch.no_grad()
def with_labels_and_weights(
    examples: ExampleSet,
    encoder: TaskEncoder,
    sample: list[str],
    consultant: Consultant | None,
    count: int,
    config: FitConfig,
    report: Callable[[str], None],
) -> ExampleSet:
    """With the consultant's labels of up to `count` records, and a weight for each origin."""
    if not count and len(examples.labelled_by_people) == len(examples.rows):
        return examples
    weigher = Weigher(encoder, TwoViews.fit(encoder.task(examples, sample), config), config)
    if consultant and count and (checked := _checked(consultant, examples, weigher, report)):
        weigher = checked
        examples = _Labelling(consultant, weigher, sample, report).add_labels(examples, count)
    weighed, counts = weigher.weighed(examples), Counter(row.origin for row in examples.rows)
    for origin, weight in weighed.origin_weights.items():
        texts = f"{counts[origin]:,} {_KINDS[origin]} texts"
        if kept := sum(row.origin == origin for row in weighed.rows):
            report(f"Using {kept:,} of the {texts}, each as {weight:g} of a person's example")
        else:
            give_notice(f"The {texts} do not help, so they are left out.")
    return weighed


@dataclass(frozen=True)
class _Labelling:
    consultant: Consultant
    weigher: Weigher
    sample: list[str]
    report: Callable[[str], None]

    def add_labels(self, examples: ExampleSet, count: int) -> ExampleSet:
        """Have up to `count` records labelled, in rounds. Each learns from those before it."""
        weighed, encoder = self.weigher.weighed(examples), self.weigher.encoder
        unasked, asked = encoder.task(examples, self.sample).fresh_rows().tolist(), list[int]()
        count, rounds = min(count, len(unasked)), self.weigher.config.labelling_rounds
        answers: list[tuple[Label, ...] | None] = []
        for done in range(1, rounds + 1):
            if not (size := count * done // rounds - len(asked)):
                continue
            chosen = self._least_sure(encoder.task(weighed, self.sample), unasked, asked, size)
            asked, unasked = asked + chosen, sorted({*unasked} - {*chosen})
            texts = [self.sample[row] for row in chosen]
            answers += (labels := labels_of(texts, examples, self.consultant))
            found = zip(texts, labels, strict=True)
            examples = examples.with_rows(
                Example(text, own, Origin.MODEL) for text, own in found if own
            )
            weighed = self.weigher.weighed(examples)
            if weighed.origin_weights.get(Origin.MODEL) == 0 and len(asked) >= _ENOUGH_TO_JUDGE:
                break
        self.report(
            f"The language model labelled {sum(map(bool, answers)):,} records, and said that "
            f"{answers.count(()):,} more fit none of the classes"
        )
        return examples

    def _least_sure(self, task: Task, unasked: list[int], asked: list[int], size: int) -> list[int]:
        """The narrowest margins. Near copies of a record that was asked about come last."""
        quick = replace(self.weigher.config, first_rounds=1, later_rounds=1, landmarks=(400, 600))
        scores = self.weigher.encoder.model.method.adapt_and_score(task, quick)[1].numpy()
        points = normalize(task.unlabelled.vectors - task.unlabelled.vectors.mean(0))
        order = np.array(unasked)[margins(task, scores, quick)[unasked].argsort(kind="stable")]
        nearest = (points @ points[asked].T).amax(1) if asked else torch.zeros(len(points))
        chosen, copies = list[int](), list[int]()
        for row in order.tolist():
            if nearest[row] >= _NEAR_COPY:
                copies.append(row)
                continue
            chosen.append(row)
            if len(chosen) == size:
                break
            nearest = nearest.maximum(points @ points[row])
        return (chosen + copies)[:size]


def _checked(
    consultant: Consultant, examples: ExampleSet, weigher: Weigher, report: Callable[[str], None]
) -> Weigher | None:
    """A weigher that knows how the labeller did on some people's examples.

    None if it did clearly worse than the classifier, and so has nothing to teach it.
    """
    people = np.array(examples.labelled_by_people, int)
    rows = np.random.default_rng(0).permutation(people)[: weigher.config.labeller_checks]
    if not len(rows):
        give_notice("There are no people's examples to check the language model's labels on.")
        return weigher
    texts = [examples.texts[row] for row in rows]
    given = {(examples.texts[row], label) for row in people for label in examples.rows[row].labels}
    # A list counts by the share of it that is right, so naming every class gains nothing.
    right = round(
        sum(
            fmean((text, label) in given for label in labels)
            for text, labels in zip(texts, labels_of(texts, examples, consultant), strict=True)
            if labels
        )
    )
    ours = weigher.accuracy(weigher.weighed(examples), torch.from_numpy(rows))
    result = (
        f"The language model got {right} of {len(rows)} examples right ({right / len(rows):.0%}), "
        f"where the classifier gets about {ours:.0%}"
    )
    at_worst, at_best = wilson_interval(right, len(rows))
    if at_best < ours:
        give_notice(f"{result}, so it is sent no corpus records.")
        return None
    report(result)
    return replace(weigher, labeller_errs=1 - at_worst)
