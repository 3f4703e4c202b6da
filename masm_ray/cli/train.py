"""`masm train`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from masm_ray.cli import options
from masm_ray.cli.display import report, training_progress
from masm_ray.cli.settings import chosen_settings, load_defaults
from masm_ray.errors import MasmError
from masm_ray.methods import DEFAULT_METHOD, method_names

if TYPE_CHECKING:
    from masm_ray.training.job import TrainingJob

_FIT_ON_HISTORY = (
    "If the history has the classes that you want, fitting on it usually gains more than a model:\n"
    "  masm fit HISTORY --corpus RECORDS --out CLASSIFIER"
)


def train(
    context: Context,
    data: Annotated[str, Argument(help="Labelled history: a file, folder, glob or s3://.")],
    out: Annotated[str, Option(help="The folder for the model and its checkpoint.")],
    method: Annotated[str, Option(help=f"One of {', '.join(method_names())}.")] = DEFAULT_METHOD,
    encoder: Annotated[
        str | None,
        Option(
            help="A sentence-transformers model, or a network over word vectors: attention, cnn, "
            "heads, lstm, lstm-mean or mean. By default the method's own."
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
    """Meta-train a model on labelled history, to do better on classes it has never seen.

    For the classes that the history has, `masm fit` on it usually gains more.
    """
    from masm_ray.cluster import cluster_address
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
    print(f"The model is in {job.out}, and its curves in {training_folder(job.out)}")
    step = best_of(curve).step
    print(
        f"It has the weights of step {step:,}, which did best in validation."
        if step
        else "It has the untrained weights, since no step did better in validation."
    )
    # A cluster's GPUs are Ray's to share out, even those of this node.
    show_gain(job, gpu=gpu is not False and not cluster_address(address))


def show_gain(job: TrainingJob, gpu: bool) -> None:
    """The model is saved by now, so no failure here may make the run look lost."""
    try:
        gain = job.gain(gpu=gpu)
    except Exception as error:
        # A library's message might quote a record.
        cause = error if isinstance(error, MasmError) else f"{type(error).__name__}."
        print(_FIT_ON_HISTORY, f"The model's gain could not be measured: {cause}", sep="\n")
        return
    print(
        f"\nAccuracy of a classifier of {gain.classes:,} classes that training never saw, with a "
        f"corpus, on {gain.texts:,} texts:",
        *gain.table(),
        "These classes also chose the weights, which flatters the model a little.\n",
        _FIT_ON_HISTORY,
        gain.conclusion(),
        sep="\n",
    )
