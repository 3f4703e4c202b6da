"""What commands show. Progress goes to standard error, and the outcome to standard output."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from masm_ray.errors import MasmError
from masm_ray.progress import bar

if TYPE_CHECKING:
    from masm_ray.classifier import Classifier
    from masm_ray.records import Columns
    from masm_ray.records.files import Patterns
    from masm_ray.training import checkpoint_actor

_PROBLEMS_SHOWN = 5


def report(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def training_progress(max_steps: int) -> Iterator[Callable[[checkpoint_actor.Progress], None]]:
    """Yield a function that moves a bar, and prints a line for each new validation."""
    with bar("Training", "step {task.completed:,} of at most {task.total:,}") as steps:
        task, shown = steps.add_task("", total=max_steps), 0

        def show(progress: checkpoint_actor.Progress) -> None:
            nonlocal shown
            steps.update(task, completed=progress.step)
            for step, loss, accuracy in progress.curve[shown:]:
                said = "untrained" if loss is None else f"loss {loss:.3f}"
                report(f"Step {step:>5,}: {said}, validation accuracy {accuracy:.1%}")
                shown += 1

        yield show


def show_quality(classifier: Classifier, examples: Patterns | None, columns: Columns) -> None:
    from masm_ray.records.examples import label_key, places_of_examples

    quality = classifier.quality
    if (accuracy := quality.accuracy) is None:
        print("There are no examples to estimate the accuracy from.")
        return
    low, high = quality.interval
    if quality.micro_f1 is not None:
        print(f"Estimated micro-F1: {quality.micro_f1:.0%}, over all the labels of the examples")
    print(
        f"Estimated accuracy{' of the best label' * classifier.multi_label}: "
        f"{accuracy:.0%} (95% interval {low:.0%} to {high:.0%}), by "
        f"cross-validation on {quality.tested:,} examples"
        + (", weighed for the corpus" if quality.corpus_accuracy else "")
    )
    for one, other, count in quality.confused[:_PROBLEMS_SHOWN]:
        print(f"  Confused {count} times: {one} / {other}")
    if quality.suspects and examples:
        places = {}
        with suppress(MasmError):  # the fit did not need the ids, which may be unreadable
            places = places_of_examples(examples, columns)
        for number, label, looks_like in quality.suspects[:_PROBLEMS_SHOWN]:
            text = classifier.examples.texts[number - 1]
            if place := places.get((text, label_key(str(label))), places.get((text, ""))):
                print(f"  {place} is labelled {label}, but looks like {looks_like}")
