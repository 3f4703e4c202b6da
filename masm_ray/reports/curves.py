"""The loss and accuracy curves of a training run."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from masm_ray.storage import Location
from masm_ray.training.checkpoint import Point, best_of


def write_curves(curve: Sequence[Point], folder: Location) -> None:
    """`curves.csv` and `curves.png`."""
    rows = [f"{step},{'' if loss is None else loss},{accuracy}\n" for step, loss, accuracy in curve]
    (folder / "curves.csv").write_bytes("".join(["step,loss,accuracy\n", *rows]).encode())

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2, sharex=True)
    left.plot([point.step for point in curve[1:]], [point.loss for point in curve[1:]], ".-")
    left.set(title="Training loss", xlabel="step")
    right.plot([point.step for point in curve], [100 * point.accuracy for point in curve], ".-")
    best = best_of(list(curve))
    right.plot(best.step, 100 * best.accuracy, "o", label="saved")
    right.set(title="Accuracy on validation classes (%)", xlabel="step")
    right.legend(frameon=False)
    with (folder / "curves.png").open_output() as stream:
        figure.savefig(stream, format="png", dpi=130)
