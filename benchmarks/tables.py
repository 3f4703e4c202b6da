"""Figures as Markdown tables."""

from masm_ray.experiments.markdown import heading, row


def print_row(*cells: str | float) -> None:
    shown = (
        c if isinstance(c, str) else f"{c:,}" if isinstance(c, int) else f"{c:,.1f}" for c in cells
    )
    print(row(*shown), flush=True)


def print_heading(*names: str) -> None:
    print("", *heading(*names), sep="\n", flush=True)
