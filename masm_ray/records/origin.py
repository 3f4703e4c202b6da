"""Where a label came from."""

from enum import StrEnum

# The column of an examples file that holds each label's origin.
LABELLED_BY = "labelled_by"
# A column that went unnoticed would pass a model's labels off as people's.
ORIGIN_COLUMNS = (LABELLED_BY, "labelled by", "labeled_by", "labeled by")


class Origin(StrEnum):
    """Where a label came from. Only a person's counts as evidence of accuracy."""

    PERSON = "person"
    MODEL = "model"
    INVENTED = "invented"

    @classmethod
    def of(cls, cell: object) -> Origin:
        """What a `labelled_by` cell means. Any other value, such as a name or none, is a person."""
        return _BY_VALUE.get(cell.strip().casefold() if isinstance(cell, str) else "", cls.PERSON)


_BY_VALUE = {origin.value: origin for origin in Origin}
