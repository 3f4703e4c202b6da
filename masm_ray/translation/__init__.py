"""Messages and downloads in the reader's language.

Code writes its messages in English, and they cross Ray tasks and are stored as plain strings. They
are translated only when shown, by matching them to the templates in `zh.toml`.
"""

from masm_ray.translation.messages import translated
from masm_ray.translation.tables import HEADINGS, english_headings, translated_table

__all__ = ["HEADINGS", "english_headings", "translated", "translated_table"]
