"""Text as words, for word vectors and WordNet. Chinese is segmented by jieba-rs."""

import re
import unicodedata

_WORD = re.compile(r"[^\W_]+")
_AROUND_WORDS = re.compile(f"({_WORD.pattern})")
_CHINESE = re.compile("[\u3400-\u9fff]")

FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after all am an and any are as at be been before being between but by can could
        did do does for from had has have he her him his how i if in into is it its may me my no
        nor not of on or our s shall she should so t than that the their them then there these they
        this those to under us was we were what when which who will with would you your
        的 了 和 与 及 或 在 是 我 你 他 她 被 把 对 等 之 其 不 也 就 都 而 吗 呢""",
    )
)


def has_chinese(text: str) -> bool:
    return not text.isascii() and _CHINESE.search(text) is not None


def pieces_of(text: str) -> list[str]:
    """Words and what stands between them, which joined give the text back."""
    if not has_chinese(text):
        return _AROUND_WORDS.split(text)
    import rjieba  # loads its dictionary

    pieces: list[str] = rjieba.cut(text)
    return pieces


def split_words(text: str) -> list[str]:
    """The words, in lower case and normal width."""
    text = unicodedata.normalize("NFKC", text).lower()
    return _WORD.findall(" ".join(pieces_of(text)) if has_chinese(text) else text)
