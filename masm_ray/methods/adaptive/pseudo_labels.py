"""Soft labels for the corpus's rows, which follow those of the examples and the names."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from masm_ray.config import FitConfig
from masm_ray.episodes.task import Task
from masm_ray.methods.parts.label_sets import LabelSets
from masm_ray.methods.parts.spread import spread_of


def one_label_each(task: Task, log_prior: Tensor, config: FitConfig, scores: Tensor) -> Tensor:
    """`log_prior` keeps a rare class from drawing in the records of a common one."""
    logits = _of_corpus(scores, task) / spread_of(scores)
    logits += config.prior_weight_in_training * log_prior
    labels = (config.pseudo_label_inverse_temperature * logits).softmax(1)
    if (families := task.families) is None:
        return labels
    # Siblings pool their evidence to win the record for their parent, and then share it out.
    pooled = _family_sums((config.sibling_inverse_temperature * logits).softmax(1), families)
    of_parents = normalize(pooled.square(), p=1)[:, families]
    return of_parents * labels / _family_sums(labels, families)[:, families].clamp(min=1e-30)


def several_labels_each(task: Task, config: FitConfig, scores: Tensor) -> Tensor:
    """A record weighs the root of its number of labels, as an example does."""
    sets = LabelSets.fit(task, scores.numpy(), config)
    return torch.from_numpy(sets.probabilities(_of_corpus(scores, task).numpy(), size_discount=0.5))


def _family_sums(probabilities: Tensor, families: Tensor) -> Tensor:
    return torch.zeros_like(probabilities).index_add_(1, families, probabilities)


def _of_corpus(scores: Tensor, task: Task) -> Tensor:
    return scores[len(task.examples) + task.classes :]
