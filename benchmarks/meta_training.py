"""What `masm train` gains on the test classes of episodic data sets, over the untrained encoder.

    python -m benchmarks.meta_training FOLDER NAME... [--unlabelled 100] [-- TRAINING OPTIONS]

FOLDER has `NAME.jsonl.gz` and `NAME.splits.json`.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import torch

from benchmarks.accuracy import remember_vectors
from benchmarks.speed import MASM
from benchmarks.tables import print_heading, print_row
from masm_ray.encoders.base import best_device
from masm_ray.episodes.shape import Shape
from masm_ray.evaluation.evaluate import evaluate
from masm_ray.model import Model
from masm_ray.training.preparation import Preparation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--unlabelled", type=int, nargs="+", default=[0], help="texts a class")
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--trained-only", action="store_true")
    parser.add_argument(
        "--no-ray", action="store_true", help="the default settings, in this process"
    )
    parser.add_argument("--work", type=Path, default=Path("out/models"))
    parser.add_argument("--vectors", type=Path, help="as kept by benchmarks.accuracy")
    divide = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments, options = parser.parse_args(sys.argv[1:divide]), sys.argv[divide + 1 :]

    print_heading("Set", "Model", "Unlabelled", "5-way 1-shot", "5-way 5-shot")
    for name in arguments.names:
        data, splits = (arguments.folder / f"{name}.{end}" for end in ("jsonl.gz", "splits.json"))
        out = arguments.work / name
        command = [*MASM, "train", str(data), f"--splits={splits}", f"--out={out}", "--restart"]
        start = time.perf_counter()
        if arguments.no_ray:
            trained, _ = Preparation(data, splits=splits).train_here(best_device())
        else:
            subprocess.run([*command, *options], check=True, stdout=sys.stderr)
            trained = Model.load(out)
        models = {f"trained in {time.perf_counter() - start:.0f} s": trained}
        if not arguments.trained_only:
            models = {"untrained": Model.pretrained(trained.encoder.name)} | models
        for title, model in models.items():
            kept = arguments.vectors and arguments.vectors / f"{name}.pt"
            known = model is not trained and kept and kept.exists()
            remember_vectors(model.encoder, torch.load(kept) if known else {})
            for unlabelled in arguments.unlabelled:
                results = [
                    evaluate(
                        data,
                        Shape(5, shots, 15, unlabelled),
                        model=model,
                        splits=splits,
                        episodes=arguments.episodes,
                    )
                    for shots in (1, 5)
                ]
                accuracies = (str(result.scores.accuracy) for result in results)
                print_row(name, title, str(results[-1].shape.unlabelled), *accuracies)


if __name__ == "__main__":
    main()
