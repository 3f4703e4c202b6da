"""An experiment's accuracies as Markdown and CSV."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import stats

from masm_ray.evaluation.metrics import Estimate
from masm_ray.experiments.grid import Run, TestShape, variant_names
from masm_ray.experiments.markdown import heading, row

Cells = dict[tuple[TestShape, str, str], Estimate]


def accuracies(results: Mapping[Run, Any]) -> Cells:
    """Mean accuracy by shape, variant and data set. Intervals cover both episodes and seeds."""
    seeds = defaultdict[Any, list[tuple[float, float]]](list)
    for run, result in results.items():
        for score in result["scores"]:
            if (shape := (score["ways"], score["shots"])) in run.tests:
                seeds[shape, run.variant, run.data].append((score["mean"], score["margin"]))
    return {key: _over_seeds(*np.transpose(scores)) for key, scores in seeds.items()}


def _over_seeds(means: Any, margins: Any) -> Estimate:
    spread = stats.t.ppf(0.975, len(means) - 1) * stats.sem(means) if len(means) > 1 else 0
    return Estimate(float(means.mean()), float(np.hypot(margins.mean(), spread)))


def as_markdown(results: Mapping[Run, Any]) -> str:
    cells, lines = accuracies(results), ["Accuracy in % on test classes, with 95% intervals."]
    for shape in sorted({key[0] for key in cells}):
        sets = sorted({data for at, _, data in cells if at == shape})
        lines += ["", "### {}-way {}-shot".format(*shape), "", *heading("Method", *sets)]
        for variant in variant_names():
            estimates = [cells.get((shape, variant, data)) for data in sets]
            if any(estimates):
                lines.append(row(f"`{variant}`", *(str(cell or "") for cell in estimates)))
    lines += ["", *heading("Method", "Encoder", "Class names", "Transductive")]
    for variant in variant_names():
        if own := [result for run, result in results.items() if run.variant == variant]:
            encoders = "; ".join(sorted({result["encoder"] for result in own}))
            flags = ("yes" if own[0][flag] else "no" for flag in ("class_names", "transductive"))
            lines.append(row(f"`{variant}`", encoders, *flags))
    return "\n".join(lines) + "\n"


def as_csv(results: Mapping[Run, Any]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["set", "method", "seed", "ways", "shots", "queries", "accuracy", "ci95"])
    for run in sorted(results, key=lambda run: run.name):
        for score in results[run]["scores"]:
            figures = (round(score[k], 4) for k in ("ways", "shots", "queries", "mean", "margin"))
            writer.writerow([run.data, run.variant, run.seed, *figures])
    return text.getvalue()
