"""One worker's training and validation steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, distributed
from torch.nn.functional import cross_entropy

from masm_ray.encoders.base import fast_precision
from masm_ray.episodes.names import ClassNames, blend
from masm_ray.episodes.sampling import Episodes, HardSampler, Sampler
from masm_ray.episodes.shape import Shape
from masm_ray.episodes.task import Encoded
from masm_ray.evaluation.episodic import EpisodicTest
from masm_ray.model import Model
from masm_ray.training.plan import TrainConfig
from masm_ray.training.preprocessing import VARIANTS

_MAX_GRADIENT_NORM = 5.0
# Above the usual 1e-8, at which Adam would blow a gradient's rounding noise up to a full step.
_ADAM_EPSILON = 1e-6
_BATCH_SIZE = 1024


@dataclass(frozen=True)
class EpisodeSpec:
    """What a worker needs to draw and score episodes, besides the model and the tokens."""

    config: TrainConfig
    seed: int
    shape: Shape
    class_sizes: list[int]
    names: ClassNames
    name_weights: Tensor
    validation: EpisodicTest


class Learner:
    """Data-parallel training: workers divide each step's episodes, and sum their gradients."""

    def __init__(self, model: Model, spec: EpisodeSpec, tokens: Sequence[Any]) -> None:
        self.model, self.spec, self._tokens = model, spec, tokens
        self._device = model.encoder.device
        self._phrases = model.encoder.tokenize(spec.names.phrases)
        self._sampler = self._make_sampler()
        if not spec.config.learning_rate:
            model.encoder.requires_grad_(False)
        self.weights = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self._start = _copies(self.weights)
        config = spec.config
        self._rates = {"encoder": config.learning_rate, "method": config.head_learning_rate}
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
        config = self.spec.config
        rank, workers = rank_and_world_size()
        first = number * config.episodes_per_step
        mine = range(first + rank, first + config.episodes_per_step, workers)
        torch.default_generator.manual_seed(hash((self.spec.seed, number)))
        self.optimiser.zero_grad()
        loss = self.loss(mine) * len(mine) / config.episodes_per_step
        self._scaler.scale(loss).backward()
        total = self._all_reduce(loss.detach()) if workers > 1 else loss.detach()
        self._scaler.unscale_(self.optimiser)
        torch.nn.utils.clip_grad_norm_(self.weights.values(), _MAX_GRADIENT_NORM, foreach=True)
        for group, rate in zip(self.optimiser.param_groups, self._rates.values(), strict=True):
            group["lr"] = rate * min(1, (number + 1) / config.warm_up_steps)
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
        if self.spec.config.try_halfway and self.optimiser.state:
            halfway = {name: w.lerp(self._start[name], 0.5) for name, w in trained.items()}
            candidates = [halfway, trained]
        scored = []
        for weights in candidates:  # the trained ones last, so that the model keeps them
            self.model.load_state_dict(weights, strict=False)
            scored.append((self.spec.validation.run(self.model).accuracy.mean, weights))
        return max(scored, key=lambda pair: pair[0])

    def loss(self, numbers: Sequence[int]) -> Tensor:
        """The mean cross-entropy of these episodes' queries, from one pass of the encoder."""
        rows, episodes = self.draw(numbers).compact()
        phrases, places = self.spec.names.rows[episodes.classes].unique(return_inverse=True)
        tokens = [self._tokens[row] for row in rows] + [self._phrases[p] for p in phrases.tolist()]
        method = self.model.method
        outsiders = []
        if method.wants_outsiders:
            outside_rows = self._sampler.outsiders(numbers, episodes.classes)
            outsiders = [self._tokens[row * VARIANTS] for row in outside_rows]
        with torch.autocast("cuda", self._precision, self._precision != torch.float32):
            vectors = self.model.encoder(tokens + outsiders)
        texts, named, others = vectors.split([len(rows), len(phrases), len(outsiders)])
        weights = self.spec.name_weights[episodes.classes].to(self._device)
        names = Encoded.textless(blend(named, places.to(self._device), weights))
        records = Encoded.textless(texts, self.model.words_of(tokens[: len(rows)]))
        task, queries = episodes.to_task(records, names, method.transductive)
        scores = method.training_scores(task, queries)
        loss = cross_entropy(scores.flatten(0, 1), episodes.query_labels.flatten().to(self._device))
        if outsiders:
            loss = loss + method.outsider_loss(queries.vectors, others.view_as(queries.vectors))
        return loss

    def draw(self, numbers: Sequence[int]) -> Episodes:
        """Draw these episodes, with rows that index the tokens. They use each variant in turn."""
        episodes = self._sampler.draw(numbers)
        variants = torch.tensor(numbers)[:, None] % VARIANTS
        return replace(episodes, rows=episodes.rows * VARIANTS + variants)

    def _all_reduce(self, loss: Tensor) -> Tensor:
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
        spec = self.spec
        basics = (spec.class_sizes, spec.shape, spec.seed)
        if not spec.config.hard_episodes:
            return Sampler(*basics)
        prototypes = blend(self._embed(self._phrases), spec.names.rows, spec.name_weights)
        return HardSampler(*basics, prototypes, self._embed(self._tokens[::VARIANTS]))

    def _embed(self, tokens: Sequence[Any]) -> Tensor:
        batches = (tokens[at : at + _BATCH_SIZE] for at in range(0, len(tokens), _BATCH_SIZE))
        return torch.cat([self.model.encoder(batch).cpu() for batch in batches])


def _copies(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: weight.detach().to("cpu", copy=True) for name, weight in weights.items()}


def rank_and_world_size() -> tuple[int, int]:
    if not distributed.is_initialized():
        return 0, 1
    return distributed.get_rank(), distributed.get_world_size()
