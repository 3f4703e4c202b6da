"""A vocabulary with its fastText vectors: read from a file, fetched, or trained."""

import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from masm_ray.errors import MasmError
from masm_ray.storage import Location
from masm_ray.storage.drafts import scratch_folder
from masm_ray.text.terms import Array
from masm_ray.text.words import split_words

# Classes that training never saw bring words that it never saw.
_GENERAL_WORDS = 60_000
_TRAINED_DIMENSION = 100
_WORDS_TO_TRAIN_ON, _MOST_EPOCHS = 6_000_000, 30


class WordVectors(NamedTuple):
    words: list[str]
    table: Array


def word_vectors(
    source: str | None, texts: Sequence[str], names: Sequence[str], min_count: int, seed: int
) -> WordVectors:
    """Vectors for the words that `texts` have `min_count` times, and for those of `names`.

    Without a `source` they are trained on `texts`. They come centred, with a mean length of 1.
    """
    sentences = [split_words(text) for text in texts]
    counts = Counter(word for sentence in sentences for word in sentence)
    wanted = [word for word, count in counts.most_common() if count >= min_count]
    if source is None and len(wanted) < 2:
        raise MasmError(
            f"Too few words occur {min_count} times to train word vectors: give --vectors."
        )
    named = [word for name in names for word in split_words(name) if source or word in counts]
    wanted = list(dict.fromkeys(wanted + named))
    if source is None:
        words, table = _trained(sentences, wanted, min_count, seed)
    else:
        with _as_local_file(source) as path:
            words, table = (_from_bin if path.suffix == ".bin" else _from_vec)(path, wanted, source)
        if not counts.keys() & words:
            raise MasmError(f"The vectors in {source} are for none of the words in the texts.")
    if not np.isfinite(table).all():
        raise MasmError(f"The word vectors in {source} hold values that are not numbers.")
    table = table - table.mean(0)
    return WordVectors(words, table / max(np.linalg.norm(table, axis=1).mean(), 1e-9))


@contextmanager
def _as_local_file(source: str) -> Iterator[Path]:
    location = Location.of(source)
    if location.is_local and location.as_file():
        yield location.path
    elif not location.is_local or source.endswith((".bin", ".vec")):
        with TemporaryDirectory() as folder, location.open_input() as stream:
            with Path(folder, location.name).open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            yield Path(folder, location.name)
    else:
        from huggingface_hub import hf_hub_download

        try:
            fetched = hf_hub_download(source, "model.bin")
        except (OSError, ValueError) as error:
            raise MasmError(
                f"The vectors {source} are not a .bin or .vec file, and could not be downloaded "
                "from huggingface.co."
            ) from error
        yield Path(fetched)


def _from_bin(path: Path, wanted: list[str], source: str) -> WordVectors:
    import fasttext

    try:
        model = fasttext.load_model(str(path))
    except ValueError, MemoryError:
        raise MasmError(f"{source} is not a fastText model.") from None
    general = model.get_words(on_unicode_error="replace")[:_GENERAL_WORDS]
    words = list(dict.fromkeys(wanted + [word.lower() for word in general if word.isalnum()]))
    return WordVectors(words, np.stack([model.get_word_vector(word) for word in words]))


def _from_vec(path: Path, wanted: Collection[str], source: str) -> WordVectors:
    """Such files list common words first. The line of counts that opens them is optional."""
    wanted, found = set(wanted), dict[str, str]()
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines):
            spelling, _, values = line.strip().partition(" ")
            word = spelling.lower()
            if " " not in values or not (word in wanted or number < _GENERAL_WORDS):
                continue
            if word.isalnum() and (word not in found or word == spelling):
                found[word] = values
    try:
        if not found:
            raise ValueError
        return WordVectors(list(found), np.loadtxt(list(found.values()), np.float32, ndmin=2))
    except ValueError:
        raise MasmError(
            f"{source} is not a .vec file, which has a word and equally many numbers on each line."
        ) from None


def _trained(
    sentences: list[list[str]], words: list[str], min_count: int, seed: int
) -> WordVectors:
    """Skip-gram vectors that are the same on every run.

    That takes one thread, on which fastText leaves most weights uninitialised. So every row is
    given its starting value, which rules out subwords.
    """
    import fasttext

    rng = np.random.default_rng(seed)
    start = rng.uniform(-1, 1, (len(words) + 1, _TRAINED_DIMENSION)) / _TRAINED_DIMENSION
    epochs = np.clip(_WORDS_TO_TRAIN_ON // sum(map(len, sentences)), 1, _MOST_EPOCHS)
    with scratch_folder() as folder:
        corpus, first = Path(folder, "corpus.txt"), Path(folder, "start.vec")
        with corpus.open("w", encoding="utf-8") as file:
            for row in rng.permutation(len(sentences)):
                print(*sentences[row], file=file)
        with first.open("w", encoding="utf-8") as file:
            print(*start.shape, file=file)
            for word, vector in zip(["</s>", *words], start.round(6).tolist(), strict=True):
                print(word, *vector, file=file)
        model = fasttext.train_unsupervised(
            str(corpus),
            dim=_TRAINED_DIMENSION,
            epoch=int(epochs),
            minCount=min_count,
            t=1e-3,
            maxn=0,
            pretrainedVectors=str(first),
            thread=1,
            verbose=0,
        )
    return WordVectors(words, np.stack([model.get_word_vector(word) for word in words]))
