"""Where MASM's attention should go, as judged on validation classes.

    python -m benchmarks.attention_readings FOLDER NAME... --vectors FILE [--set NAME=VALUE ...]

The paper's equations apply the attention to words, before the Siamese network, as `masm` does. Its
overview applies it after that network, which is built here. FOLDER is as for `masm experiment`.
"""

import argparse
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from benchmarks.tables import print_heading, print_row
from masm_ray.episodes.shape import Shape, fit_shape
from masm_ray.evaluation.episodic import EpisodicTest
from masm_ray.experiments.experiment import find_data_sets
from masm_ray.experiments.intervals import LEAST_SEEDS, estimate
from masm_ray.experiments.sharing import OpenSet, SharedPreparation
from masm_ray.methods.masm import Masm
from masm_ray.methods.parts.text_cnn import WIDTHS, Sequences
from masm_ray.model import Model

HEADS, EPISODES, QUERIES = 4, 300, 15


class AttentionAfter(Masm):
    """The convolutions read the words, and the heads pool their responses in place of a maximum."""

    def __init__(self, dimension: int, **options: Any) -> None:
        super().__init__(dimension, 1, True, **options)
        filters, outputs = options["filters"], options["outputs"]
        self.probes = nn.Parameter(torch.randn(len(WIDTHS), filters, HEADS) / filters**0.5)
        joined = torch.empty(len(WIDTHS) * filters * HEADS, outputs)
        self.layer = nn.Parameter(nn.init.orthogonal_(joined))

    def pool(self, texts: Sequences, filters: Tensor) -> Tensor:
        products, sums = texts.products(filters), []
        for (windows, starts), probes in zip(texts.windows, self.probes, strict=True):
            responses = embedding_bag(windows, products, mode="sum")
            # The gain is that of `masm`'s probes. The bound stands in for the softmax's shift.
            odds = (self.dimension**0.5 * responses @ probes).clamp(-30, 30).exp()
            weighted = (odds[:, :, None] * responses[:, None]).flatten(1)
            every = torch.arange(len(windows))
            above, below = (embedding_bag(every, x, starts, mode="sum") for x in (weighted, odds))
            sums.append(above / below.repeat_interleave(responses.shape[1], 1))
        return torch.cat(sums, 1).unflatten(0, (len(texts.table), -1))


class AfterPreparation(SharedPreparation):
    def _untrained(self, names: Sequence[str]) -> Model:
        model = super()._untrained(names)
        torch.manual_seed(self.plan.seed)
        model.method = AttentionAfter(model.encoder.dimension, **self.plan.method_options)
        return model


def accuracies(preparation: SharedPreparation) -> list[Any]:
    """Each episode's accuracy on the validation classes, at 1 and at 5 shots."""
    model, _ = preparation.train_here()
    found = []
    for shots in (1, 5):
        wanted = Shape(5, shots, QUERIES)
        shape, texts = fit_shape(wanted, preparation.split.val, "Validation", print, min_ways=2)
        correct = EpisodicTest(texts, shape, EPISODES, 0, synonyms=True).run(model).correct
        found.append(np.divide(correct, shape.ways * shape.queries))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("names", nargs="+")
    parser.add_argument("--vectors")
    parser.add_argument("--set", action="append", default=[], dest="pairs")
    arguments = parser.parse_args()
    pairs = (pair.split("=") for pair in arguments.pairs)
    settings = {name: json.loads(value) for name, value in pairs}

    print_heading("Set", "Shots", "On words", "After the network", "Difference")
    for name, data in find_data_sets(arguments.folder, arguments.names).items():
        opened, found = OpenSet(data), []
        options = {"method": "masm", "vectors": opened.word_vectors(arguments.vectors)}
        for kind, own in ((SharedPreparation, {}), (AfterPreparation, {"attention": False})):
            runs = (
                kind(opened, settings=settings | own, seed=seed, **options)
                for seed in range(LEAST_SEEDS)
            )
            found.append(np.stack([accuracies(run) for run in runs], 1))
        for shots, on_words, after in zip((1, 5), *found, strict=True):
            cells = (str(estimate(each)) for each in (on_words, after, on_words - after))
            print_row(name, str(shots), *cells)


if __name__ == "__main__":
    main()
