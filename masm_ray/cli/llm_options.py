"""The options that name a language model, which several commands share."""

from collections.abc import Collection
from functools import partial
from typing import Annotated

from typer import Context, Option

from masm_ray.errors import MasmError
from masm_ray.llm.settings import KEY_VARIABLE, LLM

option = partial(Option, rich_help_panel="A large language model (optional)")

Address = Annotated[
    str | None,
    option(
        metavar="URL",
        help="An OpenAI-compatible server, such as http://localhost:8080/v1, that will write about "
        f"the classes. Put any key in {KEY_VARIABLE}.",
    ),
]
Model = Annotated[str | None, option(help="The model's name on that server.")]
About = Annotated[
    str | None,
    option(help="A line for the model on what the records are, such as 'tenants' emails'."),
]
Language = Annotated[str | None, option(help="The language to write in. By default the corpus's.")]
Invented = Annotated[
    int | None,
    option(min=1, max=50, help=f"Records to invent for each class. Default: {LLM.invented}."),
]
Labels = Annotated[
    int | None,
    option(min=0, help="Have it label this many corpus records. This SENDS records and examples."),
]
Budget = Annotated[int | None, option(min=0, help="The most calls to make, retries included.")]
Concurrency = Annotated[
    int | None, option(min=1, help=f"The most calls at once. Default: {LLM.concurrency}.")
]
Timeout = Annotated[
    float | None, option(help=f"Seconds to wait for one reply. Default: {LLM.timeout}.")
]
Replies = Annotated[
    str | None,
    option(help="The folder or s3:// prefix that keeps replies. By default in ~/.cache/masm-ray."),
]


def chosen_llm(context: Context, without_server: Collection[str] = ()) -> LLM | None:
    """From the command's options. Those named in `without_server` need no --llm."""
    given = {
        name: value
        for name, value in context.params.items()
        if value is not None and (name.startswith("llm_") or name in ("about", "language"))
    }
    if (url := context.params["llm"]) is None:
        if needless := [name for name in given if name not in without_server]:
            raise MasmError(f"--{needless[0].replace('_', '-')} needs a server's address in --llm.")
        return None
    if "llm_model" not in given:
        raise MasmError("--llm needs the model's name in --llm-model.")
    return LLM(url, **{name.removeprefix("llm_"): value for name, value in given.items()})
