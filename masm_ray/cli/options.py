"""Options that several commands share."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from masm_ray.records.columns import Columns

if TYPE_CHECKING:
    from masm_ray.storage import Location

_FILES = "Reading files"
_FITTING = "Fitting"
_RAY = "Ray"

IdColumn = Annotated[
    str | None, Option(help="The column of record ids, if not 'id'.", rich_help_panel=_FILES)
]
TextColumns = Annotated[
    list[str] | None,
    Option(
        "--text-column",
        help="The column of text, if not 'text'. Repeat it to join several.",
        rich_help_panel=_FILES,
    ),
]
LabelColumn = Annotated[
    str | None,
    Option(help="The examples' column of classes, if not 'label'.", rich_help_panel=_FILES),
]
Encoding = Annotated[
    str | None, Option(help="The text files' encoding, such as gbk.", rich_help_panel=_FILES)
]

Labels = Annotated[
    list[str] | None,
    Option(
        help="A table of label, with optional description and synonyms; repeatable.",
        rich_help_panel=_FITTING,
    ),
]
Encoder = Annotated[
    str | None,
    Option(
        help="A sentence-transformers model, by hub name or folder. By default an English or a "
        "multilingual one, picked from the text.",
        rich_help_panel=_FITTING,
    ),
]
Model = Annotated[
    str | None,
    Option(help="A saved model, in place of a pretrained encoder.", rich_help_panel=_FITTING),
]
Seed = Annotated[
    int, Option(min=0, max=2**32 - 1, help="Seeds the corpus sample.", rich_help_panel=_FITTING)
]

Splits = Annotated[
    str | None, Option(help="A JSON file that lists the train, val and test classes.")
]

Address = Annotated[
    str | None,
    Option(
        help="A cluster to join, as HOST:PORT or 'auto'. By default RAY_ADDRESS, if set.",
        rich_help_panel=_RAY,
    ),
]
Workers = Annotated[
    int | None,
    Option(min=1, help="How many Ray workers. By default one a core.", rich_help_panel=_RAY),
]
Trainers = Annotated[
    int | None,
    Option(min=1, help="How many Ray workers. By default one, or one a GPU.", rich_help_panel=_RAY),
]
Gpu = Annotated[
    bool | None,
    Option(
        "--gpu/--no-gpu",
        help="By default GPUs are used if there are any, or an autoscaler can add them.",
        show_default=False,
        rich_help_panel=_RAY,
    ),
]
UseRay = Annotated[
    bool | None,
    Option(
        "--ray/--no-ray",
        help="By default a small input is classified without starting Ray.",
        show_default=False,
        rich_help_panel=_RAY,
    ),
]


def locations(paths: list[str] | None) -> "list[Location] | None":
    """A list of plain strings would be taken for texts or class names."""
    from masm_ray.storage import Location

    return [Location.of(path) for path in paths] if paths else None


def columns_from(
    id_column: str | None,
    text_columns: list[str] | None,
    label_column: str | None,
    encoding: str | None,
) -> Columns:
    text = tuple(text_columns or ())
    return Columns(id=id_column, text=text, label=label_column, encoding=encoding)
