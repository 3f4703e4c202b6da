"""The `masm` command. Commands import the heavy libraries only once they run."""

import io
import signal
import sys
from collections.abc import Sequence

import typer

from masm_ray.cli.classify import classify
from masm_ray.cli.command import Command
from masm_ray.cli.compact import compact
from masm_ray.cli.evaluate import evaluate
from masm_ray.cli.experiment import experiment
from masm_ray.cli.fit import fit
from masm_ray.cli.serve import serve
from masm_ray.cli.suggest import suggest
from masm_ray.cli.train import train
from masm_ray.errors import MasmError

app = typer.Typer(
    help="Classify disputes and judicial records from a few labelled examples.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # a traceback must never show locals: they hold records
)
for command in (classify, fit, suggest, train, evaluate, experiment, serve, compact):
    app.command(cls=Command)(command)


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
