"""The `masm` command. Commands import the heavy libraries only once they run."""

import io
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from masm_ray.cli.classes import classes
from masm_ray.cli.classify import classify
from masm_ray.cli.command import Command
from masm_ray.cli.compact import compact
from masm_ray.cli.decide import decide
from masm_ray.cli.describe import describe
from masm_ray.cli.discover import discover
from masm_ray.cli.evaluate import evaluate
from masm_ray.cli.experiment import experiment
from masm_ray.cli.export import export
from masm_ray.cli.fit import fit
from masm_ray.cli.report import report
from masm_ray.cli.serve import serve
from masm_ray.cli.suggest import suggest
from masm_ray.cli.train import train
from masm_ray.errors import MasmError

# The headings of `masm --help`, in the order in which a newcomer needs them.
_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Classify records": [classify, fit],
    "Review results": [export, decide, report, classes],
    "Measure and improve a classifier": [evaluate, suggest, discover, describe],
    "Classify over HTTP": [serve, compact],
    "Train on your own labelled history": [train, experiment],
}

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # a traceback must never show locals: they hold records
)
for heading, commands in _COMMANDS.items():
    for command in commands:
        app.command(cls=Command, rich_help_panel=heading)(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        print(f"masm-ray {metadata.version('masm-ray')}")
        raise typer.Exit


@app.callback()
def _masm(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_show_version)
    ] = False,
) -> None:
    """Classify disputes and judicial records from a few labelled examples.

    To begin: masm classify records.csv --examples examples.csv --out results.csv
    """


def main(arguments: Sequence[str] | None = None) -> None:
    # A scheduler's stop then unwinds like Ctrl-C, and unfinished files are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # cron's locale may not have Chinese
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="masm")
    except MasmError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise SystemExit(error.exit_status) from error
