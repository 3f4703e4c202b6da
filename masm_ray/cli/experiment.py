"""`masm experiment`."""

from itertools import product
from typing import Annotated, Literal

from typer import Argument, Context, Option

from masm_ray.cli import options
from masm_ray.cli.display import report
from masm_ray.cli.settings import chosen_settings

Names = list[str] | None


def experiment(
    context: Context,
    data: Annotated[str, Argument(help="A folder of NAME.splits.json and NAME.* records.")],
    out: Annotated[str, Option(help="The folder for results, tables and plots.")],
    vectors: Annotated[
        str | None, Option(help="English word vectors for all methods. Else trained on each set.")
    ] = None,
    methods: Annotated[
        Names, Option("--method", help="A method or ablation; repeatable. By default all.")
    ] = None,
    sets: Annotated[Names, Option("--only", help="A data set; repeatable. By default all.")] = None,
    in_depth: Annotated[
        Names, Option(help="Run every method on this set, and only the main ones on the rest.")
    ] = None,
    ways: Annotated[
        list[int] | None, Option(min=2, help="Classes in an episode. By default the papers'.")
    ] = None,
    shots: Annotated[
        list[int] | None, Option(min=1, help="Examples of each class. By default the papers'.")
    ] = None,
    seeds: Annotated[int, Option(min=1, help="Runs of each setting, with new seeds.")] = 1,
    episodes: Annotated[int, Option(min=2, max=100_000, help="Test episodes.")] = 1000,
    split: Annotated[
        Literal["test", "val"], Option(help="The classes to score. Choose settings on val.")
    ] = "test",
    pairs: Annotated[
        Names, Option("--set", help="A training setting for all runs, such as max_steps=500.")
    ] = None,
    address: options.Address = None,
    workers: options.Workers = None,
    use_ray: Annotated[bool, Option("--ray/--no-ray", help="Without Ray, one at a time.")] = True,
) -> None:
    """Train and test a grid of methods, data sets and episode shapes. Repeat it to resume."""
    from masm_ray.experiments import plots, tables
    from masm_ray.experiments.experiment import Experiment, find_data_sets
    from masm_ray.experiments.grid import Conditions, plan_runs

    found = find_data_sets(data, sets or ())
    shapes = list(product(ways or [5], shots or [1, 5])) if ways or shots else []
    runs = plan_runs(list(found), methods or (), shapes, seeds, in_depth or ())
    conditions = Conditions(vectors, episodes, chosen_settings(context, pairs or []), split)
    grid = Experiment(runs, found, conditions, out)
    results = grid.run(use_ray=use_ray, address=address, workers=workers, report=report)
    folder = grid.folder.out
    (folder / "tables.md").write_bytes(tables.as_markdown(results).encode())
    (folder / "results.csv").write_bytes(tables.as_csv(results).encode())
    for name, figure in plots.figures(results):
        with (folder / name).open_output() as stream:
            figure.savefig(stream, format="png", dpi=100)
    print(f"The tables and plots are in {folder}")
