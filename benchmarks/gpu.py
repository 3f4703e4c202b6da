"""The CUDA paths, beside sentence-transformers in half precision. It needs no network and no Ray.

    python -m benchmarks.gpu [RECORDS ...] [--encoder FOLDER] [--history FILE]

The encoder must be on this machine already. Texts are cut to its window, so both read the same.
"""

import argparse
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import torch

from benchmarks.peers import library_encoder, rate, within_window
from benchmarks.tables import print_heading, print_row
from masm_ray import Classifier, Columns
from masm_ray.encoders.hub import ENGLISH_ENCODER
from masm_ray.records import sample_texts
from masm_ray.training.learner import Learner
from masm_ray.training.preparation import Preparation

PEER_BATCH_SIZES = (128, 512, 2048)


def compare_inference(files: list[str], encoder: str, count: int) -> None:
    peer = library_encoder(encoder, "cuda").half()
    print_heading("Records", "Characters", "Peer", "Encoder", "Ratio", "`thorough`", "Ratio")
    for file in files:
        sample = within_window(peer, sample_texts(file, Columns(), 10_000, 0))
        texts = [f"{n} {text}" for n, text in enumerate(islice(cycle(sample), count))]
        classifier = Classifier.fit("examples/en/examples.csv", sample, encoder=encoder)
        best = max(rate(partial(peer.encode, batch_size=n), texts) for n in PEER_BATCH_SIZES)
        ours = rate(classifier.teacher.model.encoder.embed, texts)
        whole = rate(partial(classifier.predict, effort="thorough"), texts)
        characters = sum(map(len, texts)) // count
        print_row(
            Path(file).name,
            characters,
            round(best),
            round(ours),
            ours / best,
            round(whole),
            whole / best,
        )


def compare_training(history: str, encoder: str) -> None:
    print_heading("Training", "Steps/s")
    preparation = Preparation(history, encoder=encoder)
    for device, steps in (("cuda", 100), ("cpu", 6)):
        print_row(device, rate(partial(take_steps, preparation.learner(device)), range(steps)))


def take_steps(learner: Learner, numbers: range) -> None:
    for number in numbers:
        learner.step(number)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", nargs="*", default=["examples/en/records.csv"])
    parser.add_argument("--encoder", default=ENGLISH_ENCODER)
    parser.add_argument("--history", default="examples/en/history.csv")
    parser.add_argument("--count", type=int, default=30_000)
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("there is no CUDA device")
    print(f"{torch.cuda.get_device_name()}, {torch.get_num_threads()} threads; records a second\n")
    compare_inference(arguments.records, arguments.encoder, arguments.count)
    compare_training(arguments.history, arguments.encoder)


if __name__ == "__main__":
    main()
