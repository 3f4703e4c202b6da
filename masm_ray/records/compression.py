"""Compressed text files."""

SUFFIXES = (".gz",)


def unpacked_name(name: str) -> str:
    """`march.csv` for `march.csv.gz`, and for `march.csv`."""
    return name.rpartition(".")[0] if name.lower().endswith(SUFFIXES) else name
