"""An experiment's accuracies and comparisons as Markdown and CSV."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from statistics import median

from masm_ray.errors import MasmError
from masm_ray.experiments.grid import COMPARISONS, TestShape, variant_names
from masm_ray.experiments.intervals import LEAST_SEEDS, Results, accuracy, compare, sets_with
from masm_ray.experiments.markdown import heading, row

_TRAINING_COLUMNS = ("validation_accuracy", "best_step", "steps", "seconds", "stopped_by")


def as_markdown(results: Results) -> str:
    shapes = sorted({(s["ways"], s["shots"]) for each in results.values() for s in each["scores"]})
    on_val = any(result["tested_on"]["split"] == "val" for result in results.values())
    lines = [f"Accuracy in % on {'validation' if on_val else 'test'} classes, with 95% intervals."]
    for shape in shapes:
        lines += _section(shape, _accuracies(results, shape))
    if compared := [line for s in shapes for line in _section(s, _comparisons(results, s))]:
        lines += [
            "",
            "## Comparisons",
            "",
            "Differences in points, with paired 95% intervals. One is inconclusive if its interval "
            f"includes zero, or if a trained method has under {LEAST_SEEDS} seeds. A row's mean is "
            "of the sets that it shows.",
            *compared,
        ]
    return "\n".join([*lines, "", "## Methods", "", *_methods(results)]) + "\n"


def _section(shape: TestShape, table: Iterable[str]) -> list[str]:
    lines = list(table)
    return ["", "### {}-way {}-shot".format(*shape), "", *lines] if len(lines) > 2 else []


def _all_sets(results: Results, shape: TestShape) -> list[str]:
    return sorted({data for name in variant_names() for data in sets_with(results, shape, name)})


def _accuracies(results: Results, shape: TestShape) -> Iterator[str]:
    sets = _all_sets(results, shape)
    columns = {data: [data] for data in sets}
    yield from heading("Method", *sets, *["Mean"] * (len(sets) > 1))
    for variant in filter(lambda name: sets_with(results, shape, name), variant_names()):
        cells = []
        for chosen in [*columns.values(), *[sets] * (len(sets) > 1)]:
            cells.append("")
            with suppress(MasmError):  # it was not run on these
                cells[-1] = str(accuracy(results, variant, shape, chosen))
        yield row(f"`{variant}`", *cells)


def _comparisons(results: Results, shape: TestShape) -> Iterator[str]:
    sets = _all_sets(results, shape)
    yield from heading("Difference", *sets, *["Mean"] * (len(sets) > 1))
    for a, b in COMPARISONS:
        if both := sets_with(results, shape, a, b):
            cells = []
            for chosen in [*([data] for data in sets), *[both] * (len(sets) > 1)]:
                cells.append("")
                with suppress(MasmError):  # they were not both run on these
                    cells[-1] = str(compare(results, a, b, shape, chosen))
            yield row(f"`{a}` - `{b}`", *cells)


def _methods(results: Results) -> Iterator[str]:
    yield from heading(
        "Method", "Encoder", "Class names", "Transductive", "Settings given", "Median steps",
        "Stopped by",
    )  # fmt: skip
    for variant in variant_names():
        if not (own := [result for run, result in results.items() if run.variant == variant]):
            continue
        shots = sorted({s["shots"] for each in own for s in each["scores"] if s["transductive"]})
        trained = [each for each in own if each["training"]]
        given = {" ".join(f"{k}={v}" for k, v in sorted(e["given"].items())) for e in trained}
        stops = Counter(each["training"]["stopped_by"] for each in trained)
        yield row(
            f"`{variant}`",
            "; ".join(sorted({each["encoder"] for each in own})),
            "yes" if own[0]["class_names"] else "no",
            f"at {', '.join(map(str, shots))} shots" if shots else "no",
            "; ".join(sorted(each or "none" for each in given)),
            f"{median(each['training']['steps'] for each in trained):,.0f}" if trained else "",
            ", ".join(f"{cause} {count}" for cause, count in sorted(stops.items())),
        )


def as_csv(results: Results) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([
        "set", "method", "seed", "ways", "shots", "queries", "accuracy", "ci95", "transductive",
        "validation_accuracy", "best_step", "steps", "training_seconds", "stopped_by",
    ])  # fmt: skip
    for run in sorted(results, key=lambda run: run.name):
        training = [(results[run]["training"] or {}).get(name) for name in _TRAINING_COLUMNS]
        for score in results[run]["scores"]:
            own = [score[k] for k in ("ways", "shots", "queries", "mean", "margin", "transductive")]
            cells = (round(cell, 4) if isinstance(cell, float) else cell for cell in own + training)
            writer.writerow([run.data, run.variant, run.seed, *cells])
    return text.getvalue()
