"""`masm classes`."""

import getpass
from typing import Annotated

from typer import Option

from masm_ray.cli import options
from masm_ray.errors import MasmError


def classes(
    results: options.Results,
    rename: Annotated[
        tuple[str, str] | None,
        Option(metavar="OLD NEW", help="Rename a class or parent. If NEW exists, they are merged."),
    ] = None,
    retire: Annotated[
        str | None, Option(metavar="CLASS", help="Send a class's records back for review.")
    ] = None,
    restore: Annotated[
        str | None, Option(metavar="CLASS", help="Undo the renaming, merging or retiring of one.")
    ] = None,
    by: options.By = None,
) -> None:
    """List the classes of a folder of results, or rename, merge or retire one."""
    if sum(each is not None for each in (rename, retire, restore)) > 1:
        raise MasmError("Give only one of --rename, --retire and --restore.")

    from masm_ray.results.classes import classes_of, rename_classes, restore_class
    from masm_ray.results.decisions import DecisionLog
    from masm_ray.results.settling import settle
    from masm_ray.storage import Location

    log = DecisionLog(folder := Location.of(results))
    names = classes_of(folder, history := log.read())
    if restore is not None:
        print(f"'{restore_class(log, restore, by or getpass.getuser())}' is a class again.")
    elif rename or retire is not None:
        old, new = rename or (retire or "", None)
        for name, today in rename_classes(log, names, old, new, by or getpass.getuser()).items():
            print(_change(name, today))
    else:
        print(*names, *(_change(*each) for each in history.rules.renamed.items()), sep="\n")
        return
    settle(folder)


def _change(name: str, today: str | None) -> str:
    return f"'{name}' is now '{today}'." if today else f"'{name}' is retired."
