"""A fixed set of N-way K-shot episodes, on which any model can be scored."""

import copy
from collections.abc import Mapping

import torch
from torch import Tensor

from masm_ray.episodes.labelled import LabelledTexts
from masm_ray.episodes.names import ClassNames, blend
from masm_ray.episodes.sampling import Sampler
from masm_ray.episodes.shape import Shape
from masm_ray.episodes.task import Encoded
from masm_ray.evaluation.metrics import Scores
from masm_ray.methods.base import Method
from masm_ray.model import Model
from masm_ray.text.class_names import describe_class
from masm_ray.text.terms import as_arrow

_BATCH_SIZE = {"cpu": 4_000, "cuda": 16_000}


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

    def run(self, model: Model, embeddings: Mapping[str, Tensor] | None = None) -> Scores:
        """Score the model. Each text is encoded once, or looked up in `embeddings` if given."""
        device = model.encoder.device if model.method.batched else torch.device("cpu")
        if embeddings is None:
            vectors = model.encoder.embed(self.texts)
        else:
            vectors = torch.stack([embeddings[text] for text in self.texts])
        records = Encoded(as_arrow(self.texts), vectors.to(device))
        method, phrases = copy.deepcopy(model.method), model.encoder.embed(self.names.phrases)
        predictions = self._predict(method.to(device).eval(), model.with_words(records), phrases)
        return Scores.of(predictions, self.episodes.query_labels, self.episodes.shape.ways)

    @torch.no_grad()
    def _predict(self, method: Method, records: Encoded, phrases: Tensor) -> Tensor:
        device = records.vectors.device
        episodes_per_batch = max(1, _BATCH_SIZE[device.type] // self.episodes.rows.shape[1])
        step = episodes_per_batch if method.batched else 1
        predictions = []
        for start in range(0, len(self.episodes), step):
            which = slice(start, start + step) if method.batched else start
            episodes = self.episodes[which]
            vectors = blend(phrases, self.names.rows[episodes.classes], self.name_weights[which])
            titles = self.names.names.take(episodes.classes.flatten().numpy())
            names = Encoded(titles, vectors.to(device))
            task, queries = episodes.to_task(records, names, method.transductive)
            predictions.append(method.adapt(task).score(queries).argmax(-1))
        return torch.vstack(predictions).cpu()
