"""`masm describe`."""

from typing import Annotated

from typer import Argument, Context, Option

from masm_ray.cli import llm_options, options
from masm_ray.cli.display import report
from masm_ray.errors import MasmError


def describe(
    context: Context,
    classes: Annotated[
        str, Argument(help="A table with a label column, and optional descriptions.")
    ],
    out: Annotated[str, Option(help="The folder to write in.")],
    corpus: Annotated[
        list[str] | None,
        Option(help="Records to tell the language from. They are not sent; repeatable."),
    ] = None,
    llm: llm_options.Address = None,
    llm_model: llm_options.Model = None,
    about: llm_options.About = None,
    language: llm_options.Language = None,
    llm_invented: llm_options.Invented = None,
    llm_budget: llm_options.Budget = None,
    llm_concurrency: llm_options.Concurrency = None,
    llm_timeout: llm_options.Timeout = None,
    llm_replies: llm_options.Replies = None,
    text_columns: options.TextColumns = None,
    encoding: options.Encoding = None,
) -> None:
    """Have a language model describe each class and invent examples of it, for 'masm fit'.

    Without --llm, write a prompt to paste into any chat model.
    """
    from masm_ray.classifier.inputs import read_example_set
    from masm_ray.llm import described
    from masm_ray.records import read_labels, sample_texts
    from masm_ray.storage import Location
    from masm_ray.text.language import TEXTS_TO_TELL, main_language

    without_server = ("about", "language", "llm_invented")
    chosen, folder = llm_options.chosen_llm(context, without_server), Location.of(out)
    columns = options.columns_from(None, text_columns, None, encoding)
    # Descriptions are sent, and an examples file may keep its records in a column of that name.
    known = read_example_set(None, read_labels(classes, encoding, merge=False), columns)
    if (files := options.locations(corpus)) and not language:
        language = main_language(sample_texts(files, columns, TEXTS_TO_TELL, 0))
        if language is None:
            raise MasmError("The language of the corpus cannot be told: name it with --language.")
    if chosen:
        descriptions, invented = described.write_files(known, folder, chosen, language, report)
        print(f"Wrote {descriptions} and {invented}. Edit them as you like, then run:")
        print(f"  masm fit [EXAMPLES] {invented} --labels {descriptions} --corpus ... --out ...")
    else:
        prompt = described.write_prompt(known, folder, about, language, llm_invented)
        print(f"Paste {prompt} into a chat model, save its reply as reply.txt, then run:")
        print(f"  masm fit [EXAMPLES] reply.txt --labels {classes} --corpus ... --out ...")
