"""A fixed set of N-way K-shot episodes, on which any model can be scored."""

import copy
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor

from masm_ray.episodes.labelled import LabelledTexts
from masm_ray.episodes.names import ClassNames, blend
from masm_ray.episodes.sampling import Sampler
from masm_ray.episodes.shape import Shape
from masm_ray.episodes.task import Encoded
from masm_ray.evaluation.metrics import Scores
from masm_ray.methods.base import Method, Scorer
from masm_ray.model import Model
from masm_ray.text.class_names import describe_class
from masm_ray.text.terms import as_arrow

_BATCH_SIZE = {"cpu": 4_000, "cuda": 16_000}


def is_transductive(method: Method, shape: Shape) -> bool:
    """Whether a query's answer may depend on other unlabelled texts in episodes of this shape.

    A method that reads the queries does so to weigh a class's examples against each other. A lone
    example weighs 1 whatever they are.
    """
    return shape.shots > 1 if method.transductive else shape.unlabelled > 0


class EpisodicTest:
    """The episodes depend on the data, shape and seed alone, so all models face the same ones."""

    def __init__(
        self, data: LabelledTexts, shape: Shape, episodes: int, seed: int, synonyms: bool
    ) -> None:
        used, self.episodes = Sampler(data.sizes, shape, seed).draw(range(episodes)).compact()
        self.texts = [data.texts[row] for row in used]
        self.names = ClassNames(list(map(describe_class, data.classes)), synonyms)
        # Synonyms are counted in an episode's examples only, or its queries' labels would leak.
        shown, places = self.episodes.parts()[0].unique(return_inverse=True)
        labels = data.labels[used][shown]
        mentions = self.names.mentions([self.texts[row] for row in shown.tolist()], labels)
        by_class = mentions[places.view(episodes, shape.ways, shape.shots)].sum(2)
        self.name_weights = self.names.weights(self.episodes.classes, by_class)

    @torch.no_grad()
    def run(self, model: Model, embeddings: Mapping[str, Tensor] | None = None) -> Scores:
        """Score the model. Each text is encoded once, or looked up in `embeddings` if given."""
        adapted = self._adapted(model, embeddings, model.method.batched)
        predictions = torch.vstack([scorer.score(each).argmax(-1) for scorer, each in adapted])
        return Scores.of(predictions.cpu(), self.episodes.query_labels, self.episodes.shape.ways)

    @torch.no_grad()
    def embed_first(self, model: Model) -> Tensor:
        """The first episode's queries, as the model sees them once it has adapted to it."""
        scorer, queries = next(self._adapted(model, None, batched=False))
        return scorer.points(queries).cpu()

    def _adapted(
        self, model: Model, embeddings: Mapping[str, Tensor] | None, batched: bool
    ) -> Iterator[tuple[Scorer, Encoded]]:
        """The scorer and the queries of each episode, or of each batch of episodes."""
        device = model.encoder.device if model.method.batched else torch.device("cpu")
        if embeddings is None:
            vectors = model.encoder.embed(self.texts)
        else:
            vectors = torch.stack([embeddings[text] for text in self.texts])
        records = model.with_words(Encoded(as_arrow(self.texts), vectors.to(device)))
        method = copy.deepcopy(model.method).to(device).eval()
        phrases = model.encoder.embed(self.names.phrases)
        step = max(1, _BATCH_SIZE[device.type] // self.episodes.rows.shape[1]) if batched else 1
        for start in range(0, len(self.episodes), step):
            which = slice(start, start + step) if batched else start
            episodes = self.episodes[which]
            vectors = blend(phrases, self.names.rows[episodes.classes], self.name_weights[which])
            titles = self.names.names.take(episodes.classes.flatten().numpy())
            names = Encoded(titles, vectors.to(device))
            task, queries = episodes.to_task(records, names, method.transductive)
            yield method.adapt(task), queries
