"""An experiment's curves and t-SNE plots, from each set's first seed."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from masm_ray.experiments.grid import ABLATIONS, Run
from masm_ray.experiments.trial import TSNE_VARIANTS


def figures(results: Mapping[Run, Any]) -> Iterator[tuple[str, Figure]]:
    for data in sorted({run.data for run in results}):
        # Sorted, so that the run with the most shots is the one kept for each variant.
        runs = sorted((r for r in results if r.data == data and r.seed == 0), key=lambda r: r.shots)
        own = {run.variant: results[run] for run in runs if run.variant not in ABLATIONS}
        if curves := {name: r["curve"] for name, r in sorted(own.items()) if len(r["curve"]) > 1}:
            yield f"{data}-curves.png", _curves(curves)
        if maps := {
            name: own[name]["map"] for name in TSNE_VARIANTS if own.get(name, {}).get("map")
        }:
            yield f"{data}-tsne.png", _tsne_plots(maps)


def _curves(curves: Mapping[str, Any]) -> Figure:
    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = figure.subplots(1, 2, sharex=True)
    for number, (name, curve) in enumerate(curves.items()):
        steps, losses, accuracies = np.array(curve, float).T
        colour = colormaps["tab20"](number % 20)
        left.plot(steps, losses, ".-", color=colour)
        right.plot(steps, 100 * accuracies, ".-", color=colour, label=name)
    left.set(title="Training loss", xlabel="step")
    right.set(title="Accuracy on validation classes (%)", xlabel="step")
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _tsne_plots(maps: Mapping[str, Mapping[str, Any]]) -> Figure:
    figure = Figure(figsize=(3.4 * len(maps), 3.8), layout="constrained")
    panels = figure.subplots(1, len(maps), squeeze=False)[0]
    for axes, (name, classes) in zip(panels, maps.items(), strict=True):
        dots = [axes.scatter(*np.transpose(points), s=7) for points in classes.values()]
        axes.set(title=name, xticks=[], yticks=[])
    # The bundled font has no Chinese.
    titles = [name[:28] if name.isascii() else f"class {n}" for n, name in enumerate(classes, 1)]
    columns = 2 * len(maps) - 1
    legend = figure.legend(dots, titles, loc="outside lower center", ncols=columns, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
