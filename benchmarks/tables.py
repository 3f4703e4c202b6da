"""Figures as Markdown tables."""


def print_row(*cells: str | float) -> None:
    shown = (
        c if isinstance(c, str) else f"{c:,}" if isinstance(c, int) else f"{c:,.1f}" for c in cells
    )
    print("|", " | ".join(shown), "|", flush=True)


def print_heading(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
