"""Options that several commands share."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from masm_ray.records.columns import Columns

if TYPE_CHECKING:
    from masm_ray.storage import Location

_files = partial(Option, rich_help_panel="Reading files")
_fitting = partial(Option, rich_help_panel="Fitting")
_ray = partial(Option, rich_help_panel="Ray")

EFFORT_HELP = (
    "fast uses a small, quick model (the student), and thorough a slower, more accurate one (the "
    "teacher). balanced asks the teacher only when the student is unsure."
)

Results = Annotated[str, Argument(help="A folder of results from 'masm classify', local or on S3.")]
By = Annotated[str | None, Option(metavar="NAME", help="Who decided, for the history.")]

IdColumn = Annotated[str | None, _files(help="The column of record ids, if not 'id'.")]
TextColumns = Annotated[
    list[str] | None,
    _files("--text-column", help="The column of text, if not 'text'. Repeat it to join several."),
]
LabelColumn = Annotated[str | None, _files(help="The examples' column of classes, if not 'label'.")]
ParentColumn = Annotated[
    str | None,
    _files(
        help="The column that restricts a record to the classes under a parent, if not 'parent'."
    ),
]
Encoding = Annotated[
    str | None, _files(help="The text files' encoding, such as gbk. By default it is detected.")
]

Labels = Annotated[
    list[str] | None,
    _fitting(help="A table of classes: label, and optional description and synonyms; repeatable."),
]
MultiLabel = Annotated[
    bool | None,
    _fitting(
        "--multi-label/--single-label",
        help="Whether a record may have several labels. By default it may if the examples have "
        "lists of several. --multi-label also reads them from repeated texts, from several label "
        "columns, and from separators in a cell.",
        show_default=False,
    ),
]
Encoder = Annotated[
    str | None,
    _fitting(
        help="A sentence-transformers model, by hub name or folder. By default an English or a "
        "multilingual one, picked from the text."
    ),
]
Model = Annotated[
    str | None, _fitting(help="A model saved by 'masm train', in place of a pretrained encoder.")
]
Seed = Annotated[int, _fitting(min=0, max=2**32 - 1, help="The random seed for sampling records.")]

Splits = Annotated[
    str | None, Option(help="A JSON file that lists the train, val and test classes.")
]

Address = Annotated[
    str | None,
    _ray(help="A cluster to join, as HOST:PORT or 'auto'. By default RAY_ADDRESS, if set."),
]
Workers = Annotated[int | None, _ray(min=1, help="How many workers. By default one for each core.")]
Trainers = Annotated[
    int | None, _ray(min=1, help="How many workers. By default one, or one for each free GPU.")
]
Gpu = Annotated[
    bool | None,
    _ray(
        "--gpu/--no-gpu",
        help="By default GPUs are used if there are any, or an autoscaler can add them.",
        show_default=False,
    ),
]
UseRay = Annotated[
    bool | None,
    _ray(
        "--ray/--no-ray",
        help="Run in parallel on Ray, or in one process. By default, whichever is quicker.",
        show_default=False,
    ),
]


def locations(paths: list[str] | None) -> list[Location] | None:
    """A list of plain strings would be taken for texts or class names."""
    from masm_ray.storage import Location

    return [Location.of(path) for path in paths] if paths else None


def columns_from(
    id_column: str | None,
    text_columns: list[str] | None,
    label_column: str | None,
    encoding: str | None,
    parent_column: str | None = None,
) -> Columns:
    text = tuple(text_columns or ())
    return Columns(
        id=id_column, text=text, label=label_column, encoding=encoding, parent=parent_column
    )
