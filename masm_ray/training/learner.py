"""One worker's part in each step of meta-training."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, distributed
from torch.nn.functional import cross_entropy

from masm_ray.encoders.base import fast_precision
from masm_ray.episodes.names import blend
from masm_ray.episodes.sampling import Episodes, HardSampler, Sampler
from masm_ray.episodes.task import Encoded
from masm_ray.model import Model
from masm_ray.training.preprocessing import VARIANTS
from masm_ray.training.syllabus import Syllabus

_LONGEST_GRADIENT = 5.0
# Above the usual 1e-8, at which Adam would blow a gradient's rounding noise up to a full step.
_ADAM_EPSILON = 1e-6
_TEXTS_AT_ONCE = 1024


class Learner:
    """A step has a fixed list of episodes. Workers share it out, and add up their gradients."""

    def __init__(self, model: Model, syllabus: Syllabus, tokens: Sequence[Any]) -> None:
        self.model, self.syllabus, self._tokens = model, syllabus, tokens
        self._device = model.encoder.device
        self._phrases = model.encoder.tokenize(syllabus.names.phrases)
        self._sampler = self._make_sampler()
        self.weights = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self._start = _copies(self.weights)
        recipe = syllabus.recipe
        self._rates = {"encoder": recipe.learning_rate, "method": recipe.head_learning_rate}
        groups = [
            {"params": [p for name, p in self.weights.items() if name.startswith(part)]}
            for part in self._rates
        ]
        self.optimiser = torch.optim.Adam(groups, eps=_ADAM_EPSILON, fused=True)
        on_cuda = self._device.type == "cuda"
        self._precision = fast_precision(self._device) if on_cuda else torch.float32
        self._scaler = torch.amp.GradScaler(enabled=self._precision == torch.float16)

    def step(self, number: int) -> float:
        """Take step `number`, counted from 0, and return its mean loss over all workers."""
        recipe = self.syllabus.recipe
        rank, workers = rank_and_workers()
        first = number * recipe.episodes_per_step
        mine = range(first + rank, first + recipe.episodes_per_step, workers)
        torch.default_generator.manual_seed(hash((self.syllabus.seed, number)))
        self.optimiser.zero_grad()
        loss = self.loss(mine) * len(mine) / recipe.episodes_per_step
        self._scaler.scale(loss).backward()
        total = self._add_up(loss.detach()) if workers > 1 else loss.detach()
        self._scaler.unscale_(self.optimiser)
        torch.nn.utils.clip_grad_norm_(self.weights.values(), _LONGEST_GRADIENT, foreach=True)
        for group, rate in zip(self.optimiser.param_groups, self._rates.values(), strict=True):
            group["lr"] = rate * min(1, (number + 1) / recipe.warm_up_steps)
        self._scaler.step(self.optimiser)
        self._scaler.update()
        return float(total)

    def validate(self) -> tuple[float, dict[str, Tensor]]:
        """The accuracy on the validation classes, and a copy of the weights that reach it.

        Fine-tuning can make an encoder forget how to tell apart classes that training never had.
        So the weights halfway back to the start are tried too (Wortsman et al., 2022).
        """
        trained = _copies(self.weights)
        candidates = [trained]
        if self.syllabus.recipe.try_halfway and self.optimiser.state:
            candidates.insert(
                0, {name: w.lerp(self._start[name], 0.5) for name, w in trained.items()}
            )
        scored = []
        for weights in candidates:  # the trained ones last, so that the model keeps them
            self.model.load_state_dict(weights, strict=False)
            scored.append((self.syllabus.validation.run(self.model).accuracy.mean, weights))
        return max(scored, key=lambda pair: pair[0])

    def loss(self, numbers: Sequence[int]) -> Tensor:
        """The mean cross-entropy of these episodes' queries, from one pass of the encoder."""
        rows, episodes = self.draw(numbers).compact()
        phrases, places = self.syllabus.names.rows[episodes.classes].unique(return_inverse=True)
        tokens = [self._tokens[row] for row in rows] + [self._phrases[p] for p in phrases.tolist()]
        method = self.model.method
        outsiders = self._outsiders(numbers, episodes) if method.wants_outsiders else []
        with torch.autocast("cuda", self._precision, self._precision != torch.float32):
            vectors = self.model.encoder(tokens + outsiders)
        texts, named, others = vectors.split([len(rows), len(phrases), len(outsiders)])
        weights = self.syllabus.name_weights[episodes.classes].to(self._device)
        names = Encoded.textless(blend(named, places.to(self._device), weights))
        records = Encoded.textless(texts, self.model.words_of(tokens[: len(rows)]))
        task, queries = episodes.pose(records, names, method.transductive)
        scores = method.training_scores(task, queries)
        loss = cross_entropy(scores.flatten(0, 1), episodes.answers.flatten().to(self._device))
        if outsiders:
            loss = loss + method.outsider_loss(queries.vectors, others.view_as(queries.vectors))
        return loss

    def _outsiders(self, numbers: Sequence[int], episodes: Episodes) -> list[Any]:
        rows = self._sampler.outsiders(numbers, episodes.classes)
        return [self._tokens[row * VARIANTS] for row in rows]

    def draw(self, numbers: Sequence[int]) -> Episodes:
        """These episodes, with rows that number the tokens. They take the variants in turn."""
        episodes = self._sampler.draw(numbers)
        variants = torch.tensor(numbers)[:, None] % VARIANTS
        return replace(episodes, rows=episodes.rows * VARIANTS + variants)

    def _add_up(self, loss: Tensor) -> Tensor:
        """Sum the gradients and the loss over the workers, in one exchange."""
        used = [weight.grad for weight in self.weights.values() if weight.grad is not None]
        flat = torch.cat([*(gradient.flatten() for gradient in used), loss[None]])
        distributed.all_reduce(flat)
        for gradient, total in zip(used, flat[:-1].split([g.numel() for g in used]), strict=True):
            gradient.copy_(total.view(gradient.shape))
        return flat[-1]

    @torch.no_grad()
    def _make_sampler(self) -> Sampler:
        """Hardness is judged by the untrained encoder, so a resumed run draws the same episodes."""
        syllabus = self.syllabus
        basics = (syllabus.class_sizes, syllabus.shape, syllabus.seed)
        if not syllabus.recipe.hard_episodes:
            return Sampler(*basics)
        prototypes = blend(self._embed(self._phrases), syllabus.names.rows, syllabus.name_weights)
        return HardSampler(*basics, prototypes, self._embed(self._tokens[::VARIANTS]))

    def _embed(self, tokens: Sequence[Any]) -> Tensor:
        starts = range(0, len(tokens), _TEXTS_AT_ONCE)
        return torch.cat(
            [self.model.encoder(tokens[at : at + _TEXTS_AT_ONCE]).cpu() for at in starts]
        )


def _copies(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: weight.detach().to("cpu", copy=True) for name, weight in weights.items()}


def rank_and_workers() -> tuple[int, int]:
    if not distributed.is_initialized():
        return 0, 1
    return distributed.get_rank(), distributed.get_world_size()
