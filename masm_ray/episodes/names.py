"""Embedding class names. MASM embeds a name as a weighted mean of its words' WordNet synonyms."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from masm_ray.encoders.base import Encoder
from masm_ray.episodes.task import Encoded
from masm_ray.text import wordnet
from masm_ray.text.terms import as_arrow
from masm_ray.text.words import FUNCTION_WORDS, split_words

_SIMILARITY_WEIGHT, _FREQUENCY_WEIGHT = 0.6, 0.4
_MAX_WORDS = 12  # of a name with its description


class ClassNames:
    """`rows[c, w, s]` is the index in `phrases` of synonym `s` of word `w` of class `c`."""

    def __init__(self, names: Sequence[str], synonyms: bool) -> None:
        self.names = as_arrow(names)
        self._expanded = [_expand(name) if synonyms else [{name: 1.0}] for name in names]
        self._counted = synonyms
        self.phrases = sorted({p for words in self._expanded for word in words for p in word})
        index = {phrase: at for at, phrase in enumerate(self.phrases)}
        self.rows = _padded([[[index[p] for p in w] for w in words] for words in self._expanded], 0)
        self._similarity = _padded([[[*w.values()] for w in words] for words in self._expanded], -1)

    def mentions(self, texts: Sequence[str], labels: Tensor) -> Tensor:
        """Count, in each text, the occurrences of each synonym of its own class's name."""
        counts = torch.zeros(len(texts), *self.rows.shape[1:]).numpy()
        if self._counted:
            patterns = [[list(map(_spaced, word)) for word in words] for words in self._expanded]
            for row, (text, label) in enumerate(zip(texts, labels.tolist(), strict=True)):
                spaced = _spaced(text)
                for at, word in enumerate(patterns[label]):
                    counts[row, at, : len(word)] = [spaced.count(phrase) for phrase in word]
        return torch.from_numpy(counts)

    def weights(self, classes: Tensor, mentions: Tensor) -> Tensor:
        """Weigh a synonym by 0.6 similarity + 0.4 frequency. Each word has the same total."""
        similarity = self._similarity[classes]
        frequency = mentions / mentions.amax(-1, keepdim=True).clamp(min=1)
        scores = _SIMILARITY_WEIGHT * similarity + _FREQUENCY_WEIGHT * frequency
        scores = scores * (similarity >= 0)
        shares = scores / scores.sum(-1, keepdim=True).clamp(min=1e-9)
        return shares / shares.sum((-2, -1), keepdim=True)

    def weights_from(self, texts: Sequence[str], labels: Tensor) -> Tensor:
        """Every class's synonym weights, with frequencies counted in these texts."""
        totals = torch.zeros(self.rows.shape).index_add(0, labels, self.mentions(texts, labels))
        return self.weights(torch.arange(len(totals)), totals)

    def encode(self, encoder: Encoder, weights: Tensor) -> Encoded:
        return Encoded(self.names, blend(encoder.embed(self.phrases), self.rows, weights))


def blend(phrase_vectors: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """The weighted mean of the phrases of each class."""
    means = torch.nn.functional.embedding_bag(
        rows.flatten(-2).flatten(0, -2),
        phrase_vectors,
        per_sample_weights=weights.flatten(-2).flatten(0, -2),
        mode="sum",
    )
    return means.unflatten(0, rows.shape[:-2])


def _expand(name: str) -> list[dict[str, float]]:
    words = [word for word in dict.fromkeys(split_words(name)) if word not in FUNCTION_WORDS]
    return [wordnet.synonyms(word) for word in words[:_MAX_WORDS]] or [{name: 1.0}]


def _spaced(text: str) -> str:
    """Put two spaces between words, so that `str.count` finds whole words, even adjacent ones."""
    return f" {'  '.join(split_words(text))} "


def _padded(classes: Sequence[Sequence[Sequence[float]]], filler: int) -> Tensor:
    words = [torch.tensor(word) for words in classes for word in words]
    by_class = pad_sequence(words, True, filler).split([len(words) for words in classes])
    return pad_sequence(list(by_class), True, filler)
