"""The lines of a Markdown table. The benchmarks use them too, so this imports nothing."""


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def heading(*names: str) -> list[str]:
    return [row(*names), row(*["---"] * len(names))]
