"""What `masm train` gains on the test classes of episodic data sets, over the untrained encoder.

    python -m benchmarks.meta_training FOLDER NAME... [--no-ray] [-- TRAINING OPTIONS]

FOLDER has `NAME.jsonl.gz` and `NAME.splits.json`. The first table is what `masm train` reports: a
classifier of all the classes, with a corpus. The second has 5-way episodes of the same texts.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from benchmarks.accuracy import remember_vectors
from benchmarks.speed import MASM
from benchmarks.tables import print_heading, print_row
from masm_ray.cli.display import report
from masm_ray.encoders.base import best_device
from masm_ray.episodes.labelled import LabelledTexts, read_splits
from masm_ray.episodes.shape import Shape, fit_shape
from masm_ray.evaluation.episodic import EpisodicTest
from masm_ray.model import Model
from masm_ray.records import Columns
from masm_ray.training.classifier_test import ClassifierTest, mean_of
from masm_ray.training.gain import Baseline
from masm_ray.training.preparation import Preparation

SHOTS = (1, 5)


def train(data: Path, splits: Path, out: Path, options: list[str] | None) -> None:
    """With no `options`, in this process."""
    if options is None:
        Preparation(data, splits=splits).train_here(best_device())[0].save(out)
    else:
        command = [*MASM, "train", str(data), f"--splits={splits}", f"--out={out}", "--restart"]
        subprocess.run([*command, *options], check=True, stdout=sys.stderr)


def classifier_cells(test: ClassifierTest, models: list[Model]) -> list[str | float]:
    readers, cells = [test.reader(model) for model in models], list[str | float]()
    for shots in (*SHOTS, None):
        before, after = (test.answers(reader, shots) for reader in readers)
        cells += [] if shots else [test.examples_a_class(None)]
        cells += [100 * mean_of(each).mean for each in (before, after)]
        cells += [str(mean_of(after - before))] if shots else []
    return cells


def episode_cells(
    texts: LabelledTexts, models: list[Model], episodes: int, unlabelled: int
) -> list[str]:
    cells = []
    for shots in SHOTS:
        shape, usable = fit_shape(Shape(5, shots, 15, unlabelled), texts, "The test", report)
        for model in models:
            test = EpisodicTest(usable, shape, episodes, 0, model.method.synonym_prototypes)
            cells.append(str(test.run(model).accuracy))
    return [str(shape.unlabelled), *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--texts", type=int, default=2_000, help="the most to test on")
    parser.add_argument("--bytes", type=int, default=1_000_000, help="the most to test on")
    parser.add_argument("--episodes", type=int, default=500, help="0 for none")
    parser.add_argument("--unlabelled", type=int, nargs="+", default=[0], help="texts a class")
    parser.add_argument(
        "--no-ray", action="store_true", help="the default settings, in this process"
    )
    parser.add_argument("--work", type=Path, default=Path("out/models"))
    parser.add_argument("--reuse", action="store_true", help="the models that --work has already")
    divide = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments, options = parser.parse_args(sys.argv[1:divide]), sys.argv[divide + 1 :]
    if arguments.no_ray and options:
        parser.error("--no-ray takes no training options")

    few = [title for shots in SHOTS for title in (f"{shots} a class", "Trained", "Gain")]
    print_heading("Set", "Classes", "Texts", *few, "History a class", "Fitted on it", "Trained")
    episode_rows = []
    for name in arguments.names:
        data, splits = (arguments.folder / f"{name}.{end}" for end in ("jsonl.gz", "splits.json"))
        out = arguments.work / name
        if not (arguments.reuse and (out / "model.json").exists()):
            train(data, splits, out, None if arguments.no_ray else options)
        texts = LabelledTexts.read(data, splits, Columns(), 0, report)
        texts = texts.only(read_splits(splits, texts.classes).test)
        test, model = ClassifierTest(texts, 0, arguments.texts, arguments.bytes), Model.load(out)
        baseline = Baseline.for_model(model, model.encoder.name, test.sample, report)
        models = [each.for_inference() for each in (baseline.model, model)]
        for each in models:
            remember_vectors(each.encoder, {})
        sizes = len(test.sample.classes), len(test.sample.texts)
        print_row(name, *sizes, *classifier_cells(test, models))
        episode_rows += [
            (name, *episode_cells(test.sample, models, arguments.episodes, unlabelled))
            for unlabelled in arguments.unlabelled
            if arguments.episodes
        ]
    if episode_rows:
        print_heading("Set", "Unlabelled", "5-way 1-shot", "Trained", "5-way 5-shot", "Trained")
    for row in episode_rows:
        print_row(*row)


if __name__ == "__main__":
    main()
