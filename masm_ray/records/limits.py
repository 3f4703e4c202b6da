"""Limits on input, all far above real use. docs/files.md states them."""

BLOCK_BYTES = 8 << 20
MAX_TEXT_CHARACTERS = 1_000_000
MAX_RECORD_BYTES = 16 << 20
MAX_NESTING = 32
MAX_COLUMNS = 2_000
MAX_TITLE_ROWS = 50
MAX_WORKBOOK_BYTES = 1 << 30
MAX_SHEET_CELLS = 50_000_000
MAX_DOCUMENT_BYTES = 256 << 20
MAX_MARKUP_BYTES = 64 << 20  # of HTML, or of a Word file's XML; parsed, it is ten times larger
MAX_MARKUP_DEPTH = 20_000  # of HTML or RTF; tags that are never closed add up
# A compressed file may unpack to whichever is more.
UNPACKED_ALLOWANCE_BYTES = 1 << 30
MAX_COMPRESSION_RATIO = 200
# A sample reads about this much of a corpus that is over twice as large, or has more files.
SAMPLED_BYTES = 128 << 20
SAMPLED_BYTES_PER_RECORD = 2 << 10  # if that is more
MAX_FILES_SAMPLED_WHOLE = 20_000

OVERSIZED = f"the record is over the limit of {MAX_RECORD_BYTES >> 20} MB"
OVERSIZED_DOCUMENT = "the document is over the limit on its size"
TOO_DEEP = f"the document is nested over the limit of {MAX_MARKUP_DEPTH:,} levels"
TOO_LONG = f"the text is over the limit of {MAX_TEXT_CHARACTERS:,} characters"
