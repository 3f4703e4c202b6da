"""Episodes a second for the word-vector methods, beside a plain PyTorch loop in the same run.

python -m benchmarks.episodes DATA --vectors FILE
"""

import argparse
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from benchmarks.plain_episodes import PlainMapn, PlainMasm, PlainProto
from masm_ray.encoders.base import Encoder
from masm_ray.episodes.names import ClassNames
from masm_ray.episodes.sampling import Episodes
from masm_ray.evaluation.episodic import EpisodicTest
from masm_ray.training.job import TrainingJob
from masm_ray.training.learner import Learner

STEPS, WARM_UP_STEPS, TEST_EPISODES, PLAIN_TEST_EPISODES = 20, 2, 1000, 100


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def padded(tokens: Sequence[Any]) -> Tensor:
    return pad_sequence([torch.from_numpy(text).long() for text in tokens], batch_first=True)


def plain_inputs(
    episodes: Episodes, tokens: Sequence[Any], names: ClassNames, encoder: Encoder
) -> list[tuple[Any, ...]]:
    """Each episode padded to its own longest text, with its answers last."""
    phrases, shape = encoder.tokenize(names.phrases), episodes.shape
    inputs = []
    for rows, classes, answers in zip(
        episodes.rows, episodes.classes, episodes.query_labels, strict=True
    ):
        used = names.rows[classes].unique().tolist()
        texts, named = padded([tokens[row] for row in rows]), padded([phrases[p] for p in used])
        weights = torch.rand(shape.ways, len(used))
        inputs.append((texts, shape.ways, shape.shots, named, weights, answers))
    return inputs


def compare(job: TrainingJob) -> tuple[float, float, float, float]:
    """Episodes a second: ours and the plain loop's, in training and then in evaluation."""
    model, spec, preprocessor = job.prepare()
    texts, encoder = job.split.train.texts, model.encoder
    tokens = preprocessor.tokens(encoder, range(len(texts)), texts)
    learner, each_step = Learner(model, spec, tokens), spec.config.episodes_per_step
    table = encoder.get_parameter("table")
    plain: nn.Module = (
        PlainMasm(table, job.plan.method_options["inner_steps"])
        if job.plan.method == "masm"
        else {"proto": PlainProto, "mapn": PlainMapn}[job.plan.method](table)
    )
    optimiser = torch.optim.Adam(plain.parameters(), fused=True)
    lessons = plain_inputs(learner.draw(range(STEPS * each_step)), tokens, spec.names, encoder)

    def train_plainly(steps: int) -> None:
        for step in range(steps):
            optimiser.zero_grad()
            for *inputs, answers in lessons[step * each_step : (step + 1) * each_step]:
                cross_entropy(plain(*inputs), answers).backward()
            optimiser.step()

    def train(steps: int) -> None:
        for step in range(steps):
            learner.step(step)

    def make_test(episodes: int) -> EpisodicTest:
        data, shape = job.split.val, job.split.val_shape
        return EpisodicTest(data, shape, episodes, 0, model.method.synonym_prototypes)

    test = make_test(PLAIN_TEST_EPISODES)
    questions = plain_inputs(test.episodes, encoder.tokenize(test.texts), test.names, encoder)

    @torch.no_grad()
    def test_plainly() -> None:
        for *inputs, _ in questions:
            plain.eval()(*inputs).argmax(1)

    train(WARM_UP_STEPS)
    train_plainly(WARM_UP_STEPS)
    return (
        STEPS * each_step / seconds(lambda: train(STEPS)),
        STEPS * each_step / seconds(lambda: train_plainly(STEPS)),
        TEST_EPISODES / seconds(lambda: make_test(TEST_EPISODES).run(model)),
        PLAIN_TEST_EPISODES / seconds(test_plainly),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--vectors")
    parser.add_argument("--shots", type=int, default=1)
    arguments = parser.parse_args()
    print("| Method | Training | Plain loop | Ratio | Evaluation | Plain loop | Ratio |")
    print("|---|---|---|---|---|---|---|")
    for method in ("proto", "mapn", "masm"):
        job = TrainingJob(
            arguments.data,
            "out/unused",
            method=method,
            vectors=arguments.vectors,
            settings={"shots": arguments.shots},
        )
        ours, plain, ours_tested, plain_tested = compare(job)
        print(
            f"| {method} | {ours:.0f} | {plain:.0f} | {ours / plain:.1f} "
            f"| {ours_tested:.0f} | {plain_tested:.0f} | {ours_tested / plain_tested:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
