"""Where a record starts in the middle of a CSV file, whose quoted cells may hold line breaks.

A quote with a delimiter on one side and text on the other either opens a cell or closes one. The
quotes before it then show whether the first line is inside a cell.
"""

import re

_REST_OF_RECORD = re.compile(rb'[^"]*+"(?:[^"\n]++|"[^"]*+")*+\n')


def record_start(lines: bytes, delimiter: str, more_follows: bool) -> int | None:
    """The position of the first record that starts in these lines, or None if nothing shows it."""
    edge = re.escape(delimiter).encode() + rb"\r\n"
    odd_quotes = rb'"(?:"")*+'
    opening = rb'(?<=[%s])%s(?=[^%s"])' % (edge, odd_quotes, edge)
    closing = rb'(?<=[^%s"\\ ])%s(?=[%s])' % (edge, odd_quotes, edge)
    found = b'"' in lines and re.search(rb"(%s)|%s" % (opening, closing), b"\n" + lines)
    if not found and more_follows:
        return None
    known, is_inside = (found.end() - 1, bool(found[1])) if found else (len(lines), False)
    if lines.count(b'"', 0, known) % 2 == is_inside:
        return 0
    rest = _REST_OF_RECORD.match(lines)
    return rest.end() if rest else len(lines)


def has_quoted_line_break(rows: bytes) -> bool:
    return any(b"\n" in cell for cell in rows.split(b'"')[1::2])


def are_plain_rows(lines: bytes, delimiter: str, width: int) -> bool:
    """Whether nearly every line has a row's delimiters, as the lines of one long text would not."""
    counts = [line.count(delimiter.encode()) for line in lines.splitlines()]
    return width > 1 and b'"' not in lines and counts.count(width - 1) >= 0.9 * len(counts)
