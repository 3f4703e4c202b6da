"""`masm train`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from masm_ray.cli import options
from masm_ray.cli.display import report, training_progress
from masm_ray.cli.settings import chosen_settings, load_defaults
from masm_ray.methods import DEFAULT_METHOD, method_names

if TYPE_CHECKING:
    from masm_ray.training.checkpoint import Point
    from masm_ray.training.class_split import ClassSplit


def train(
    context: Context,
    data: Annotated[str, Argument(help="Labelled history: a file, folder, glob or s3://.")],
    out: Annotated[str, Option(help="The folder for the model and its checkpoint.")],
    method: Annotated[str, Option(help=f"One of {', '.join(method_names())}.")] = DEFAULT_METHOD,
    encoder: Annotated[
        str | None,
        Option(
            help="A sentence-transformers model, or a network over word vectors: attention, cnn, "
            "lstm, lstm-mean or mean. By default the method's own."
        ),
    ] = None,
    vectors: Annotated[
        str | None,
        Option(help="fastText vectors: a .bin or .vec file or a hub name. Else trained on DATA."),
    ] = None,
    splits: options.Splits = None,
    ways: Annotated[int | None, Option(min=2, help="Classes in an episode.")] = None,
    shots: Annotated[int | None, Option(min=1, help="Examples of each class.")] = None,
    max_steps: Annotated[int | None, Option(min=0, help="The most training steps.")] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="The random seed.")] = 0,
    pairs: Annotated[
        list[str] | None,
        Option("--set", help="Any other setting, as NAME=VALUE, such as hard_episodes=false."),
    ] = None,
    settings: Annotated[
        str | None,
        Option(help="A TOML file of option defaults.", callback=load_defaults, is_eager=True),
    ] = None,
    restart: Annotated[
        bool, Option("--restart", help="Discard an unfinished run, rather than resume it.")
    ] = False,
    id_column: options.IdColumn = None,
    text_columns: options.TextColumns = None,
    label_column: options.LabelColumn = None,
    encoding: options.Encoding = None,
    address: options.Address = None,
    workers: options.Trainers = None,
    gpu: options.Gpu = None,
) -> None:
    """Meta-train a model on labelled history, to do better on classes it has never seen."""
    from masm_ray.reports.curves import write_curves
    from masm_ray.training.checkpoint import best_of, training_folder
    from masm_ray.training.job import TrainingJob

    job = TrainingJob(
        data,
        out,
        method=method,
        encoder=encoder,
        vectors=vectors,
        splits=splits,
        settings=chosen_settings(context, pairs or [], ways=ways, shots=shots, max_steps=max_steps),
        seed=seed,
        columns=options.columns_from(id_column, text_columns, label_column, encoding),
        report=report,
    )
    with training_progress(job.plan.config.max_steps) as watch:
        curve = job.run(workers=workers, gpu=gpu, address=address, restart=restart, watch=watch)
    write_curves(curve, training_folder(job.out))
    print(_summary(curve[0], best_of(curve), job.split))
    print(f"The model is in {job.out}, and its curves in {training_folder(job.out)}")


def _summary(start: Point, best: Point, split: ClassSplit) -> str:
    shape, classes = split.val_shape, len(split.val.classes)
    test = f"{shape.ways}-way {shape.shots}-shot episodes of {classes} validation classes"
    if best.step == 0:
        return (
            f"No step did better than the untrained encoder's {start.accuracy:.1%} on {test}, "
            "so that is what was saved."
        )
    return (
        f"The model of step {best.step:,} is {100 * (best.accuracy - start.accuracy):.1f} points "
        f"better than the untrained encoder: {best.accuracy:.1%} against {start.accuracy:.1%} on "
        f"{test}."
    )
